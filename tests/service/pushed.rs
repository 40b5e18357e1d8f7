//! A pushed workspace reads as its node did, on both databases, after the node is gone.

use std::fs;

use crate::support::*;

#[test]
fn parallel_jobs_share_a_feed_and_a_rewrite_destroys_nothing() {
    on_both_databases(|hub| {
        let (token, gateway) = (hub.run_ok("workspace add shop --push"), hub.gateway(&[]));
        let (viewer, jobs) = (gateway.with_token(&token), [(); 3].map(|()| Machine::new()));
        assert_eq!(viewer.get(FEED).ok()["lines"], json!([]));
        let (mut feed, mut changes) = (
            viewer.stream(&format!("{FEED}/stream")),
            viewer.stream("/api/v1/changes"),
        );
        let mut transcripts = jobs.each_ref().map(|job| job.transcript(&numbered(0..1)));
        let _nodes = jobs
            .each_ref()
            .map(|job| job.serve_and_push(&gateway.url, &token));
        for n in 1..40 {
            transcripts
                .iter_mut()
                .for_each(|transcript| transcript.write_prompts(&numbered(n..n + 1)));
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

        let (before, mut own) = (
            viewer.get(&shop_lines(&first.id)).ok(),
            viewer.stream(&format!("{SHOP}/transcripts/{}/stream", first.id)),
        );
        first.replace(&["rewritten"]);
        own.expect("reset");
        assert_eq!(
            (own.next_contents(1), feed.next_contents(1)),
            (vec![json!("rewritten")], vec![json!("rewritten")])
        );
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
fn a_copy_of_a_file_is_stored_once_and_goes_on_from_another_machine() {
    let (hub, one, two) = (Machine::new(), Machine::new(), Machine::new());
    let (token, gateway) = (hub.run_ok("workspace add shop --push"), hub.gateway(&[]));
    let mut transcript = one.transcript(&numbered(0..2));
    stdout(one.push(&gateway.url, &token));
    let stale = fs::read(&transcript.path).unwrap();
    let first_path = transcript.path.clone();
    transcript.move_to(&two.root.join("restored"));
    fs::write(first_path, stale).unwrap();
    transcript.write_prompts(&numbered(2..4));
    let viewer = gateway.with_token(&token);
    // The shorter copy reads as a cut. The longer is then current again, with no entry sent twice.
    for (job, own, in_feed) in [(&two, 4, 4), (&two, 4, 4), (&one, 2, 6), (&two, 4, 6)] {
        stdout(job.push(&gateway.url, &token));
        assert_eq!(
            contents(&viewer.read_all_pages(&shop_lines(&transcript.id), 0)),
            numbered(0..own)
        );
        assert_eq!(viewer.get(FEED).ok()["total"], in_feed);
    }
}

#[test]
fn a_node_that_goes_quiet_does_not_stay_working() {
    let (hub, job) = (Machine::new(), Machine::new());
    let (token, gateway) = (
        hub.run_ok("workspace add shop --push"),
        hub.gateway(&["--stuck-after", "3s"]),
    );
    let mut changes = gateway.with_token(&token).stream("/api/v1/changes");
    let transcript = job.transcript(&["begin"]);
    stdout(job.push(&gateway.url, &token));
    assert_eq!(
        changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "stuck")["inferred"],
        true
    );
}

#[test]
fn a_node_sends_what_is_left_when_it_is_told_to_stop() {
    let (hub, job) = (Machine::new(), Machine::new());
    let (token, gateway) = (hub.run_ok("workspace add shop --push"), hub.gateway(&[]));
    let (mut feed, mut transcript) = (
        gateway.with_token(&token).stream(&format!("{FEED}/stream")),
        job.transcript(&["first"]),
    );
    let node = job.serve_and_push(&gateway.url, &token);
    feed.next_contents(1);
    transcript.write_prompts(&["last"]);
    assert!(node.terminate().success());
    assert_eq!(feed.next_contents(1), ["last"]);
}
