//! Pushing stores every entry once and in order, even when processes are killed and responses are
//! lost.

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
fn nothing_is_lost_or_repeated_when_every_other_response_is_dropped() {
    on_both_databases(|gateway_machine| {
        let node_machine = Machine::new();
        let token = gateway_machine.run_ok("workspace add shop --push");
        let gateway = gateway_machine.gateway(&[]);
        let long: Vec<_> = (0..700)
            .map(|n| format!("{n} {}", "filler ".repeat(1500)))
            .collect();
        let proxy = LossyProxy::to(gateway.address(), 2);
        let transcript = node_machine.transcript(&long);
        stdout(node_machine.push(&proxy.url, &token));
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

/// Two nodes push while they are written to. At random times one node, the gateway or the
/// database is killed and restarted. Every entry must end up stored once, in order.
fn kill_at_random(gateway_machine: &Machine, postgres: Option<&Postgres>) {
    let token = gateway_machine.run_ok("workspace add shop --push");
    let listen = format!("127.0.0.1:{}", free_port());
    let proxy = LossyProxy::to(&listen, 5);
    let node_machines = [(); 2].map(|()| Machine::new());
    let start_gateway = || gateway_machine.gateway(&["--listen", &listen]);
    let start_node = |n: usize| node_machines[n].serve_and_push(&proxy.url, &token);
    let mut transcripts = node_machines
        .each_ref()
        .map(|node_machine| node_machine.transcript(NO_PROMPTS));
    let mut gateway = Some(start_gateway());
    let mut nodes = [0, 1].map(|n| Some(start_node(n)));
    let is_over = AtomicBool::new(false);
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut written = 0;
            while !is_over.load(Ordering::Relaxed) {
                for transcript in &mut transcripts {
                    transcript.write_prompts(&numbered(written..written + 2));
                }
                written += 2;
                thread::sleep(Duration::from_millis(20));
            }
            written
        });
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        for round in 0..12 {
            thread::sleep(Duration::from_millis(random.next_u64() % 600));
            match (round % 4, postgres) {
                (step @ (0 | 2), _) => {
                    let node = step / 2;
                    drop(nodes[node].take());
                    nodes[node] = Some(start_node(node));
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
    wait_until(|| viewer.get(&format!("{FEED}?limit=1")).ok()["total"] == written * 2);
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
fn nothing_is_lost_or_repeated_when_nodes_and_the_gateway_are_killed() {
    kill_at_random(&Machine::new(), None);
}

#[test]
fn nothing_is_lost_or_repeated_when_postgresql_is_killed_too() {
    if let Some(postgres) = Postgres::start() {
        kill_at_random(&Machine::with_postgres(&postgres), Some(&postgres));
    }
}

#[test]
fn a_follower_on_one_replica_gets_what_is_pushed_to_another() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let gateway_machine = Machine::with_postgres(&postgres);
    let node_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let replicas = [(); 2].map(|()| gateway_machine.gateway(&[]));
    let mut transcript = node_machine.transcript(&["before"]);
    let _node = node_machine.serve_and_push(&replicas[0].url, &token);
    let viewer = replicas[1].with_token(&token);
    let path = format!("{FEED}/stream?since=0");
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
