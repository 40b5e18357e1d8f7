//! What stays the same when a stored transcript's file is deleted.

use super::Reader;
use crate::support::*;

pub fn deletion_keeps_the_epoch(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["one", "two"]);
    let deployment = reader.start(&machine);
    let epoch = deployment.page(&transcript.id, "")["epoch"].take();

    deployment.delete_file(&transcript, 2);
    let query = format!("since=1&epoch={}", epoch.as_str().unwrap());
    let page = deployment.page(&transcript.id, &query);
    assert_fields(&page, json!({"epoch": epoch, "reset": false}));
    assert_eq!(contents(&page), ["two"]);
}

pub fn deletion_keeps_feed_positions(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["one", "two"]);
    let deployment = reader.start(&machine);
    let before = deployment.feed("since=0");

    deployment.delete_file(&transcript, 2);
    let after = deployment.feed("since=0");
    assert_fields(
        &after,
        json!({"epoch": before["epoch"], "cursor": 2, "gap": null}),
    );
    assert_eq!(after["lines"], before["lines"]);
}

pub fn deletion_keeps_the_latest_session(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["one"]);
    let deployment = reader.start(&machine);

    deployment.delete_file(&transcript, 1);
    assert_eq!(each(&deployment.list(""), "/id"), [&*transcript.id]);
    assert_eq!(contents(&deployment.feed("session=latest")), ["one"]);
}

/// One of two sessions is deleted. They share a response, as a fork and its original do.
pub fn deletion_keeps_usage(reader: Reader) {
    let machine = Machine::new();
    let response = |id, tokens| json!({"id": id, "model": "small", "content": "ok", "usage": {"output_tokens": tokens}});
    let mut original = machine.transcript(&["go"]);
    let shared = original.record("assistant", response("shared", 300));
    original.append(format!("{shared}\n"));
    let mut fork = machine.transcript(&["go"]);
    fork.append(format!("{shared}\n"));
    fork.write("assistant", response("its own", 50));
    let deployment = reader.start(&machine);
    let output_tokens = || each(&deployment.usage(""), "/usage/output");
    assert_eq!(output_tokens(), [350]);

    deployment.delete_file(&original, 5);
    assert_eq!(output_tokens(), [350]);
}
