//! Whatever is killed or lost on the way, every entry is stored once and in order.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::support::*;

#[test]
fn with_every_other_acknowledgement_lost() {
    on_both_databases(|hub| {
        let (job, token, gateway) = (
            Machine::new(),
            hub.run_ok("workspace add shop --push"),
            hub.gateway(&[]),
        );
        let long: Vec<_> = (0..700)
            .map(|n| format!("{n} {}", "filler ".repeat(1500)))
            .collect();
        let (proxy, transcript) = (LossyProxy::to(gateway.address(), 2), job.transcript(&long));
        stdout(job.push(&proxy.url, &token));
        assert!(proxy.responses.load(Ordering::Relaxed) > 4);
        assert!(
            contents(
                &gateway
                    .with_token(&token)
                    .read_all_pages(&shop_lines(&transcript.id), 0)
            ) == long
        );
        assert_eq!(gateway.with_token(&token).get(FEED).ok()["total"], 700);
    });
}

fn kill_at_random(hub: &Machine, postgres: Option<&Postgres>) {
    let (token, listen) = (
        hub.run_ok("workspace add shop --push"),
        format!("127.0.0.1:{}", free_port()),
    );
    let (proxy, jobs) = (LossyProxy::to(&listen, 5), [(); 2].map(|()| Machine::new()));
    let start_gateway = || hub.gateway(&["--listen", &listen]);
    let start_node = |n: usize| jobs[n].serve_and_push(&proxy.url, &token);
    let mut transcripts = jobs.each_ref().map(|job| job.transcript(NO_PROMPTS));
    let (mut gateway, mut nodes) = (Some(start_gateway()), [0, 1].map(|n| Some(start_node(n))));
    let is_over = AtomicBool::new(false);
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut written = 0;
            while !is_over.load(Ordering::Relaxed) {
                transcripts
                    .iter_mut()
                    .for_each(|each| each.write_prompts(&numbered(written..written + 2)));
                written += 2;
                thread::sleep(Duration::from_millis(20));
            }
            written
        });
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        for round in 0..12 {
            thread::sleep(Duration::from_millis(random.next_u64() % 600));
            match (round % 4, postgres) {
                (n @ (0 | 2), _) => {
                    nodes[n / 2].take();
                    nodes[n / 2] = Some(start_node(n / 2));
                }
                (1, Some(postgres)) => {
                    postgres.crash();
                    postgres.start_server();
                }
                _ => {
                    gateway.take();
                    gateway = Some(start_gateway());
                }
            }
        }
        is_over.store(true, Ordering::Relaxed);
        writer.join().unwrap()
    });
    let gateway = gateway.unwrap();
    let viewer = gateway.with_token(&token);
    eventually(|| {
        (viewer.get(&format!("{FEED}?limit=1")).ok()["total"] == written * 2).then_some(())
    });
    let feed = viewer.read_all_pages(&format!("{FEED}?"), 0);
    for transcript in &transcripts {
        let own: Value = feed
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["session"] == transcript.id)
            .cloned()
            .collect();
        assert_eq!(contents(&own), numbered(0..written));
        assert_eq!(viewer.read_all_pages(&shop_lines(&transcript.id), 0), own);
    }
    for n in (0..written).step_by(written / 10) {
        assert_eq!(
            search_hits(&viewer, &format!("{SHOP}/search?q=prompt+{n}")).len(),
            2,
            "{n}"
        );
    }
}

#[test]
fn with_nodes_and_a_gateway_on_sqlite_killed() {
    kill_at_random(&Machine::new(), None);
}

#[test]
fn with_postgresql_killed_too() {
    if let Some(postgres) = Postgres::start() {
        kill_at_random(&Machine::with_postgres(&postgres), Some(&postgres));
    }
}

#[test]
fn a_follower_on_one_replica_gets_what_is_pushed_to_another() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let (hub, job) = (Machine::with_postgres(&postgres), Machine::new());
    let (token, replicas) = (
        hub.run_ok("workspace add shop --push"),
        [(); 2].map(|()| hub.gateway(&[])),
    );
    let (mut transcript, _node) = (
        job.transcript(&["before"]),
        job.serve_and_push(&replicas[0].url, &token),
    );
    let (viewer, path) = (
        replicas[1].with_token(&token),
        format!("{FEED}/stream?since=0"),
    );
    let mut feed = viewer.stream(&path);
    assert_eq!(feed.next_contents(1), ["before"]);
    postgres.crash();
    transcript.write_prompts(&["meanwhile"]);
    postgres.start_server();
    let mut feed = eventually(|| Events::try_open(viewer.resume_request(&path, &feed.last_id)));
    assert_eq!(feed.next_contents(1), ["meanwhile"]);
    transcript.write_prompts(&["after"]);
    assert_eq!(feed.next_contents(1), ["after"]);
}
