//! Pushed workspaces with several nodes, copied files, and nodes that stop.

use std::fs;

use crate::support::*;

#[test]
fn parallel_jobs_share_a_feed_and_a_rewrite_destroys_nothing() {
    on_both_databases(|gateway_machine| {
        let token = gateway_machine.run_ok("workspace add shop --push");
        let gateway = gateway_machine.gateway(&[]);
        let viewer = gateway.with_token(&token);
        let node_machines = [(); 3].map(|()| Machine::new());
        assert_eq!(viewer.get(FEED).ok()["lines"], json!([]));
        let mut feed = viewer.stream(&format!("{FEED}/stream"));
        let mut changes = viewer.stream("/api/v1/changes");
        let mut transcripts = node_machines
            .each_ref()
            .map(|node_machine| node_machine.transcript(&numbered(0..1)));
        let _nodes = node_machines
            .each_ref()
            .map(|node_machine| node_machine.serve_and_push(&gateway.url, &token));
        for n in 1..40 {
            for transcript in &mut transcripts {
                transcript.write_prompts(&numbered(n..n + 1));
            }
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
        changes.wait_for_summary(&first.id, |summary| summary["total"] == 40);

        let before = viewer.get(&shop_lines(&first.id)).ok();
        let mut own = viewer.stream(&format!("{SHOP}/transcripts/{}/stream", first.id));
        first.replace(&["rewritten"]);
        own.expect("reset");
        assert_eq!(own.next_contents(1), ["rewritten"]);
        assert_eq!(feed.next_contents(1), ["rewritten"]);
        assert_ne!(
            viewer.get(&shop_lines(&first.id)).ok()["epoch"],
            before["epoch"]
        );
        assert_eq!(
            viewer
                .read_all_pages(&format!("{FEED}?"), 0)
                .as_array()
                .unwrap()[..120],
            streamed
        );
        assert_eq!(contents(&viewer.get(FEED).ok()), ["rewritten"]);
    });
}

#[test]
fn a_file_copied_to_another_machine_is_resumed_without_being_stored_twice() {
    let gateway_machine = Machine::new();
    let one = Machine::new();
    let two = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&[]);
    let mut transcript = one.transcript(&numbered(0..2));
    stdout(one.push(&gateway.url, &token));
    let stale = fs::read(&transcript.path).unwrap();
    let first_path = transcript.path.clone();
    transcript.move_to(&two.root.join("restored"));
    fs::write(first_path, stale).unwrap();
    transcript.write_prompts(&numbered(2..4));
    let viewer = gateway.with_token(&token);
    // Pushing the shorter copy looks like a truncated file, so it joins the feed again. Pushing the
    // longer one makes that current once more, with no entry sent twice.
    for (node_machine, own, in_feed) in [(&two, 4, 4), (&two, 4, 4), (&one, 2, 6), (&two, 4, 6)] {
        stdout(node_machine.push(&gateway.url, &token));
        assert_eq!(
            contents(&viewer.read_all_pages(&shop_lines(&transcript.id), 0)),
            numbered(0..own)
        );
        assert_eq!(viewer.get(FEED).ok()["total"], in_feed);
    }
}

#[test]
fn a_node_that_goes_quiet_does_not_stay_working() {
    let gateway_machine = Machine::new();
    let node_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&["--stuck-after", "3s"]);
    let mut changes = gateway.with_token(&token).stream("/api/v1/changes");
    let transcript = node_machine.transcript(&["begin"]);
    stdout(node_machine.push(&gateway.url, &token));
    assert_eq!(
        changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "stuck")["inferred"],
        true
    );
}

#[test]
fn a_node_sends_what_is_left_when_it_is_told_to_stop() {
    let gateway_machine = Machine::new();
    let node_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&[]);
    let mut feed = gateway.with_token(&token).stream(&format!("{FEED}/stream"));
    let mut transcript = node_machine.transcript(&["first"]);
    let node = node_machine.serve_and_push(&gateway.url, &token);
    feed.next_contents(1);
    transcript.write_prompts(&["last"]);
    assert!(node.terminate().success());
    assert_eq!(feed.next_contents(1), ["last"]);
}
