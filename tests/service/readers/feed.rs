//! A workspace's feed: the entries of all its top-level transcripts, in one sequence.

use super::{Reader, deployment::Options};
use crate::support::*;

pub fn feed_is_empty_until_the_first_transcript(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start(&machine);
    let empty = deployment.feed("");
    let expected = json!({
        "runtime": "claude-code",
        "supported": true,
        "lines": [],
        "start": 0,
        "cursor": 0,
        "total": 0,
        "more": false,
        "reset": false,
        "live": true,
    });
    assert_fields(&empty, expected);

    let epoch = empty["epoch"].as_str().unwrap();
    let first = deployment.get_while(&format!("{FEED}?since=0&epoch={epoch}&wait=60"), || {
        deployment.sync(&machine.transcript(&["first"]));
    });
    assert_eq!(contents(&first), ["first"]);
    assert_fields(&first, json!({"epoch": epoch, "cursor": 1, "reset": false}));
}

fn with_runtime(runtime: &str) -> Options<'_> {
    Options {
        runtime: Some(runtime),
        ..Options::default()
    }
}

/// A server that registers for a remote workspace answers for it, whatever runtime it was added
/// with. That is how a server other than loggia serves a runtime that loggia cannot read.
pub fn feed_of_an_unsupported_runtime_is_empty(reader: Reader) {
    let machine = Machine::new();
    machine.transcript(&["written by another harness"]);
    let deployment = reader.start_with(&machine, with_runtime("cursor"));
    if reader == Reader::Remote {
        assert_eq!(
            contents(&deployment.feed("")),
            ["written by another harness"]
        );
        return;
    }
    for query in ["", "session=latest"] {
        let expected = json!({"runtime": "cursor", "supported": false, "live": false, "lines": []});
        assert_fields(&deployment.feed(query), expected);
    }
}

pub fn feed_of_an_empty_workspace_names_its_runtime(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start_with(&machine, with_runtime("codex"));
    // A joined node answers for a remote workspace, and is not told the workspace's runtime.
    let runtime = if reader == Reader::Remote {
        "claude-code"
    } else {
        "codex"
    };
    for query in ["", "session=latest"] {
        let expected = json!({"runtime": runtime, "supported": true, "lines": []});
        assert_fields(&deployment.feed(query), expected);
    }
}

pub fn feed_positions_run_on_through_sessions(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start(&machine);
    let stream_path = format!("{FEED}/stream");
    let mut stream = deployment.client().stream(&stream_path);
    let mut first = machine.transcript(&["a1", "a2"]);
    deployment.sync(&first);
    assert_eq!(stream.next_contents(2), ["a1", "a2"]);
    let after_two = stream.last_id.clone();

    let mut subagent = first.subagent("a", json!({}));
    subagent.write_prompts(&["not in the feed"]);
    deployment.sync(&subagent);
    first.write_reply("a3");
    deployment.sync(&first);
    assert_eq!(stream.next_contents(1), ["a3"]);
    let second = machine.transcript(&["b1", "b2"]);
    deployment.sync(&second);
    assert_fields(
        &stream.expect("line"),
        json!({"session": second.id, "n": 0}),
    );
    assert_eq!(stream.next_contents(1), ["b2"]);

    for (query, entries, start, cursor, more, reset) in [
        // With no parameters, the page goes back only to where the current session joined.
        ("", vec!["b1", "b2"], 3, 5, true, false),
        ("limit=3", vec!["a3", "b1", "b2"], 2, 5, true, false),
        ("since=1&limit=3", vec!["a2", "a3", "b1"], 1, 4, true, false),
        ("before=4&limit=2", vec!["a3", "b1"], 2, 4, true, false),
        ("since=0&types=agent", vec!["a3"], 0, 5, false, false),
        ("since=5", vec![], 5, 5, false, false),
        ("since=6&limit=1", vec!["a1"], 0, 1, true, true),
        ("since=3&epoch=old&limit=1", vec!["a1"], 0, 1, true, true),
    ] {
        println!("query: {query}");
        let page = deployment.feed(query);
        assert_eq!(contents(&page), entries);
        assert_fields(&page, json!({"start": start, "cursor": cursor, "total": 5}));
        assert_fields(&page, json!({"more": more, "reset": reset, "gap": null}));
    }
    let mut resumed = deployment.client().resume(&stream_path, &after_two);
    assert_eq!(resumed.next_contents(3), ["a3", "b1", "b2"]);
    assert_eq!(resumed.last_id, stream.last_id);

    for transcript in [&first, &subagent] {
        let page = deployment.feed(&format!("session={}", transcript.id));
        assert_eq!(page, deployment.page(&transcript.id, ""));
    }
}

pub fn feed_positions_run_on_through_a_rewrite(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old 1", "old 2"]);
    let deployment = reader.start(&machine);
    let before = deployment.feed("");
    let mut stream = deployment.client().stream(&format!("{FEED}/stream"));

    transcript.replace(&["new"]);
    deployment.sync(&transcript);
    assert_eq!(stream.next_contents(1), ["new"]);
    assert_eq!(contents(&deployment.feed("since=2")), ["new"]);
    let whole = deployment.feed("since=0");
    assert_fields(
        &whole,
        json!({"epoch": before["epoch"], "cursor": 3, "reset": false}),
    );
    if reader.is_pushed() {
        // The gateway still has the entries that the file no longer holds.
        assert_eq!(contents(&whole), ["old 1", "old 2", "new"]);
        assert_eq!(whole.get("gap"), None);
    } else {
        assert_eq!(contents(&whole), ["new"]);
        assert_eq!(whole["gap"], true);
    }
}
