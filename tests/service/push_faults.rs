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

use crate::{
    pushed::{SHOP, lines},
    search::hits,
    support::*,
};

#[test]
fn with_every_other_acknowledgement_lost() {
    on_both_databases(|hub| {
        let (job, token, gateway) = (
            Machine::new(),
            hub.ask("workspace add shop --push"),
            hub.gateway(&[]),
        );
        let long: Vec<_> = (0..700)
            .map(|n| format!("{n} {}", "filler ".repeat(1500)))
            .collect();
        let (relay, transcript) = (
            ForgetfulRelay::to(gateway.address(), 2),
            job.transcript(&long),
        );
        stdout(job.push(&relay.url, &token));
        assert!(relay.answers.load(Ordering::Relaxed) > 4);
        assert!(contents(&gateway.with(&token).drain(&lines(&transcript.id), 0)) == long);
        assert_eq!(gateway.with(&token).get(FEED).ok()["total"], 700);
    });
}

fn kill_at_random(hub: &Machine, postgres: Option<&Postgres>) {
    let (token, listen) = (
        hub.ask("workspace add shop --push"),
        format!("127.0.0.1:{}", free_port()),
    );
    let (relay, jobs) = (
        ForgetfulRelay::to(&listen, 5),
        [(); 2].map(|()| Machine::new()),
    );
    let start_gateway = || hub.gateway(&["--listen", &listen]);
    let start_node = |n: usize| jobs[n].pushing(&relay.url, &token);
    let mut transcripts = jobs.each_ref().map(|job| job.transcript(&[""; 0]));
    let (mut gateway, mut nodes) = (Some(start_gateway()), [0, 1].map(|n| Some(start_node(n))));
    let is_over = AtomicBool::new(false);
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut written = 0;
            while !is_over.load(Ordering::Relaxed) {
                transcripts
                    .iter_mut()
                    .for_each(|each| each.say(&numbered(written..written + 2)));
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
                    postgres.resume();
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
    let viewer = gateway.with(&token);
    eventually(|| {
        (viewer.get(&format!("{FEED}?limit=1")).ok()["total"] == written * 2).then_some(())
    });
    let feed = viewer.drain(&format!("{FEED}?"), 0);
    for transcript in &transcripts {
        let own: Value = feed
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["session"] == transcript.id)
            .cloned()
            .collect();
        assert_eq!(contents(&own), numbered(0..written));
        assert_eq!(viewer.drain(&lines(&transcript.id), 0), own);
    }
    for n in (0..written).step_by(written / 10) {
        assert_eq!(
            hits(&viewer, &format!("{SHOP}/search?q=prompt+{n}")).len(),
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
        kill_at_random(&Machine::on(&postgres), Some(&postgres));
    }
}

#[test]
fn a_follower_on_one_replica_gets_what_is_pushed_to_another() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let (hub, job) = (Machine::on(&postgres), Machine::new());
    let (token, replicas) = (
        hub.ask("workspace add shop --push"),
        [(); 2].map(|()| hub.gateway(&[])),
    );
    let (mut transcript, _node) = (
        job.transcript(&["before"]),
        job.pushing(&replicas[0].url, &token),
    );
    let (viewer, path) = (replicas[1].with(&token), format!("{FEED}/stream?since=0"));
    let mut feed = viewer.stream(&path);
    assert_eq!(feed.said(1), ["before"]);
    postgres.crash();
    transcript.say(&["meanwhile"]);
    postgres.resume();
    let mut feed = eventually(|| Events::try_open(viewer.resuming(&path, &feed.last_id)));
    assert_eq!(feed.said(1), ["meanwhile"]);
    transcript.say(&["after"]);
    assert_eq!(feed.said(1), ["after"]);
}
