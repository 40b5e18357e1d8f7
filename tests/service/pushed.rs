//! A pushed workspace reads as its node did, on both databases, after the node is gone.

use std::fs;

use crate::{search::hits, supervising::call, support::*};

pub const SHOP: &str = "/workspaces/shop";

pub fn lines(id: &str) -> String {
    format!("{SHOP}/transcripts/{id}/lines?")
}

#[test]
fn every_harness_reads_the_same_once_its_machine_is_gone() {
    on_both_databases(|hub| {
        let (job, token, gateway) = (
            Machine::new(),
            hub.ask("workspace add shop --push"),
            hub.gateway(&[]),
        );
        for runtime in fs::read_dir(fixture("")).unwrap().map(|each| each.unwrap()) {
            let name = runtime.file_name().into_string().unwrap();
            if ["claude-code", "codex", "gemini-cli", "pi", "copilot-cli"].contains(&&*name) {
                let newest = fs::read_dir(runtime.path())
                    .unwrap()
                    .map(|each| each.unwrap().file_name())
                    .max();
                job.load_from(&name, newest.unwrap().to_str().unwrap());
            }
        }
        job.load("2.1.358-print");
        stdout(job.push(&gateway.url, &token));
        let (node, viewer) = (job.serve(&[]), gateway.with(&token));
        let (owner, mut summaries) = (
            node.owner(),
            node.owner().list("").as_array().unwrap().clone(),
        );
        assert_eq!(
            each(&viewer.list(""), "/id"),
            each(&summaries.clone().into(), "/id")
        );
        assert!(summaries.len() > 20);
        while let Some(own) = summaries.pop() {
            let id = own["id"].as_str().unwrap();
            summaries.extend(
                owner
                    .list(&format!("parent={id}"))
                    .as_array()
                    .unwrap()
                    .clone(),
            );
            let pushed = viewer.get(&format!("{SHOP}/transcripts/{id}")).ok();
            for field in [
                "runtime",
                "title",
                "total",
                "usage",
                "parent",
                "subagents",
                "state",
                "doing",
            ] {
                assert_eq!(pushed[field], own[field], "{field} of {id}");
            }
            for n in 0..own["total"].as_u64().unwrap() {
                let route = format!("transcripts/{id}/lines/{n}");
                assert_eq!(
                    viewer.get(&format!("{SHOP}/{route}")).ok(),
                    owner.get(&format!("/api/v1/{route}")).ok()
                );
            }
            for query in ["limit=3", "before=4&limit=2", "since=1&types=tool_call"] {
                let (pushed, own) = (viewer.get(&(lines(id) + query)).ok(), owner.page(id, query));
                for field in ["start", "cursor", "more", "total"] {
                    assert_eq!(pushed[field], own[field], "{field} of {id}?{query}");
                }
                assert_eq!(each(&pushed["lines"], "/n"), each(&own["lines"], "/n"));
            }
        }
        let places = |found: Vec<Value>| {
            (
                each(&found.clone().into(), "/session"),
                each(&found.into(), "/n"),
            )
        };
        for query in [
            "total",
            "%22def+total%22",
            "cart&types=tool_result",
            "cart&runtime=codex",
        ] {
            let own = hits(&owner, &format!("/api/v1/search?q={query}"));
            assert!(!own.is_empty(), "{query}");
            assert_eq!(
                places(hits(&viewer, &format!("{SHOP}/search?q={query}"))),
                places(own),
                "{query}"
            );
        }
        let usage = |caller: &Bearer| each(&caller.get("/api/v1/usage").ok()["rows"], "/usage");
        assert_eq!(usage(&viewer), usage(&owner));

        let export = format!("transcripts/{}/export?format=markdown", scenario(1));
        assert_eq!(
            viewer.get(&format!("{SHOP}/{export}")).text(),
            owner.get(&format!("/api/v1/{export}")).text()
        );
        let read = call(
            &viewer,
            "read_transcript",
            json!({"id": scenario(1), "limit": 1}),
        );
        assert_eq!(read["lines"], owner.page(&scenario(1), "limit=1")["lines"]);
        for route in [
            format!("transcripts/{}/records", scenario(1)),
            format!("transcripts/{}/lines/2/images/0", scenario(5)),
            "memories".into(),
        ] {
            assert!(
                viewer
                    .get(&format!("{SHOP}/{route}"))
                    .refused(404)
                    .contains("not sent")
            );
        }
    });
}

#[test]
fn parallel_jobs_share_a_feed_and_a_rewrite_destroys_nothing() {
    on_both_databases(|hub| {
        let (token, gateway) = (hub.ask("workspace add shop --push"), hub.gateway(&[]));
        let (viewer, jobs) = (gateway.with(&token), [(); 3].map(|()| Machine::new()));
        assert_eq!(viewer.get(FEED).ok()["lines"], json!([]));
        let (mut feed, mut changes) = (
            viewer.stream(&format!("{FEED}/stream")),
            viewer.stream("/api/v1/changes"),
        );
        let mut transcripts = jobs.each_ref().map(|job| job.transcript(&numbered(0..1)));
        let _nodes = jobs.each_ref().map(|job| job.pushing(&gateway.url, &token));
        for n in 1..40 {
            transcripts
                .iter_mut()
                .for_each(|transcript| transcript.say(&numbered(n..n + 1)));
        }
        let streamed: Vec<_> = (0..120).map(|_| feed.expect("line")).collect();
        for transcript in &transcripts {
            let own: Value = streamed
                .iter()
                .filter(|entry| entry["session"] == transcript.id)
                .cloned()
                .collect();
            assert_eq!(contents(&own), numbered(0..40));
        }
        let first = &mut transcripts[0];
        changes.summary_of(&first.id, |summary| summary["total"] == 40);

        let (before, mut own) = (
            viewer.get(&lines(&first.id)).ok(),
            viewer.stream(&format!("{SHOP}/transcripts/{}/stream", first.id)),
        );
        first.replace(&["rewritten"]);
        own.expect("reset");
        assert_eq!(
            (own.said(1), feed.said(1)),
            (vec![json!("rewritten")], vec![json!("rewritten")])
        );
        assert_ne!(viewer.get(&lines(&first.id)).ok()["epoch"], before["epoch"]);
        assert_eq!(
            viewer.drain(&format!("{FEED}?"), 0).as_array().unwrap()[..120],
            streamed
        );
        assert_eq!(contents(&viewer.get(FEED).ok()), ["rewritten"]);
    });
}

#[test]
fn a_copy_of_a_file_is_stored_once_and_goes_on_from_another_machine() {
    let (hub, one, two) = (Machine::new(), Machine::new(), Machine::new());
    let (token, gateway) = (hub.ask("workspace add shop --push"), hub.gateway(&[]));
    let mut transcript = one.transcript(&numbered(0..2));
    stdout(one.push(&gateway.url, &token));
    let stale = fs::read(&transcript.path).unwrap();
    let first_path = transcript.path.clone();
    transcript.move_to(&two.root.join("restored"));
    fs::write(first_path, stale).unwrap();
    transcript.say(&numbered(2..4));
    let viewer = gateway.with(&token);
    // The shorter copy reads as a cut. The longer is then current again, with no entry sent twice.
    for (job, own, in_feed) in [(&two, 4, 4), (&two, 4, 4), (&one, 2, 6), (&two, 4, 6)] {
        stdout(job.push(&gateway.url, &token));
        assert_eq!(
            contents(&viewer.drain(&lines(&transcript.id), 0)),
            numbered(0..own)
        );
        assert_eq!(viewer.get(FEED).ok()["total"], in_feed);
    }
}

#[test]
fn a_node_that_goes_quiet_does_not_stay_working() {
    let (hub, job) = (Machine::new(), Machine::new());
    let (token, gateway) = (
        hub.ask("workspace add shop --push"),
        hub.gateway(&["--stuck-after", "3s"]),
    );
    let mut changes = gateway.with(&token).stream("/api/v1/changes");
    let transcript = job.transcript(&["begin"]);
    stdout(job.push(&gateway.url, &token));
    assert_eq!(
        changes.summary_of(&transcript.id, |summary| summary["state"] == "stuck")["inferred"],
        true
    );
}

#[test]
fn a_node_sends_what_is_left_when_it_is_told_to_stop() {
    let (hub, job) = (Machine::new(), Machine::new());
    let (token, gateway) = (hub.ask("workspace add shop --push"), hub.gateway(&[]));
    let (mut feed, mut transcript) = (
        gateway.with(&token).stream(&format!("{FEED}/stream")),
        job.transcript(&["first"]),
    );
    let node = job.pushing(&gateway.url, &token);
    feed.said(1);
    transcript.say(&["last"]);
    assert!(node.terminate().success());
    assert_eq!(feed.said(1), ["last"]);
}
