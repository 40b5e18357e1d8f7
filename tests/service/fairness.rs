//! One org's load falls on that org, and the others are still served.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use crate::support::*;

#[test]
fn one_org_cannot_take_every_stream_by_any_route() {
    on_both_databases(|machine| {
        let greedy = machine.run_ok("workspace add shop --push --org acme");
        let other = machine.run_ok("workspace add shop --push");
        let gateway = machine.gateway(&["--max-streams", "10"]);
        let greedy = gateway.with_token(&greedy);
        let paths = [
            "/api/v1/changes",
            "/workspaces/shop/changes",
            "/workspaces/shop/transcript/stream",
        ];
        let _open: Vec<_> = paths
            .repeat(3)
            .iter()
            .map(|path| Download::begin(&greedy, path))
            .collect();
        for path in paths {
            assert!(greedy.get(path).refused(503).contains("This org"));
        }
        gateway.with_token(&other).stream("/api/v1/changes");
    });
}

#[test]
fn a_flood_of_slow_searches_leaves_another_orgs_reads_and_streams_alone() {
    on_both_databases(|machine| {
        let greedy = machine.run_ok("workspace add shop --push --org acme");
        let other = machine.run_ok("workspace add shop --push");
        let gateway = machine.gateway(&[]);
        let (greedy, other) = (gateway.with_token(&greedy), gateway.with_token(&other));
        let (large, small) = (Machine::new(), Machine::new());
        large.transcript(&vec!["the cart and the tax of the order ".repeat(12); 4000]);
        stdout(large.push(&gateway.url, &greedy.token));
        greedy.get_when_indexed(&format!("{SHOP}/search?q=cart"));
        let mut transcript = small.transcript(NO_PROMPTS);
        let mut stream = other.stream(&format!("{FEED}/stream?since=0"));

        let slow = format!("{SHOP}/search?q=%22{}%22", "the+".repeat(250));
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| {
                    while !is_over.load(Ordering::Relaxed) {
                        drop(Download::request(&greedy, &slow));
                        assert!([200, 503].contains(&greedy.get(&slow).status));
                    }
                });
            }
            let reads = scope.spawn(|| {
                for text in numbered(0..3) {
                    transcript.write_prompts(&[&text]);
                    stdout(small.push(&gateway.url, &other.token));
                    assert_eq!(stream.next_contents(1), [text]);
                    other.get(FEED).ok();
                    other.get(&format!("{SHOP}/search?q=prompt")).ok();
                }
            });
            let outcome = reads.join();
            is_over.store(true, Ordering::Relaxed);
            outcome.unwrap();
        });
    });
}

/// Puts a view that sleeps in place of the search index, however fast the machine is.
fn delay_each_search(postgres: &Postgres, seconds: u32) {
    postgres.query(&format!(
        "ALTER TABLE search_docs RENAME TO real_docs;
         CREATE FUNCTION sleep_then_all() RETURNS SETOF real_docs LANGUAGE plpgsql AS
             'BEGIN PERFORM pg_sleep({seconds}); RETURN QUERY SELECT * FROM real_docs; END';
         CREATE VIEW search_docs AS SELECT * FROM sleep_then_all()"
    ));
}

#[test]
fn a_pushed_workspace_that_waits_for_its_turn_is_not_unreachable() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let machine = Machine::with_postgres(&postgres);
    for id in ["a", "b", "c"] {
        machine.run_ok(&format!("workspace add {id} --push"));
    }
    let reader = machine.run_ok("token create --role read");
    let gateway = machine.gateway(&[]);
    delay_each_search(&postgres, 2);
    assert_eq!(
        gateway.with_token(&reader).get("/api/v1/search?q=a").ok()["unreachable"],
        json!([])
    );
}

#[test]
fn postgresql_stops_a_search_whose_caller_hangs_up_or_whose_time_is_over() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let machine = Machine::with_postgres(&postgres);
    let token = machine.run_ok("workspace add shop --push");
    let gateway = machine.gateway(&[]);
    let caller = gateway.with_token(&token);
    delay_each_search(&postgres, 600);
    let running =
        || postgres.query("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    let search = Download::request(&caller, &format!("{SHOP}/search?q=a"));
    wait_until(|| running() == "1");
    drop(search);
    wait_until(|| running() == "0");

    let error = caller.get(&format!("{SHOP}/search?q=a")).refused(503);
    assert!(error.contains("was stopped"), "{error}");
    wait_until(|| running() == "0");
}
