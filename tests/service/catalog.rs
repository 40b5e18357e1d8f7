//! How a node finds transcripts, reports changes to them, and resumes indexing from checkpoints.

use std::fs;

use crate::support::*;

#[test]
fn changes_are_streamed_with_or_without_filesystem_events() {
    for flags in [&[][..], &["--poll"]] {
        let machine = Machine::new();
        let service = machine.serve(flags);
        let mut changes = service.owner().stream("/api/v1/changes");
        let mut transcript = machine.transcript(&["go"]);
        transcript.write_tool_call("Bash", json!({"command": "cargo build"}));
        assert_eq!(
            changes.wait_for_summary(&transcript.id, |summary| summary["total"] == 2)["doing"],
            "Bash: cargo build"
        );
        transcript.move_to(&machine.root.join("-worktree"));
        transcript.write_reply("Done.");
        let done = changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "idle");
        assert_eq!(done["path"], transcript.path.to_str().unwrap());
        service.register(&transcript.id).ok();
        service
            .post("/api/v1/sessions/close", json!({"ref": REF}))
            .ok();
        assert_eq!(
            changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "ended")["workItems"],
            json!([REF])
        );
        fs::remove_file(&transcript.path).unwrap();
        assert_eq!(
            changes.wait_for("gone", |_| true),
            json!({"id": transcript.id})
        );
        assert_eq!(service.owner().list(""), json!([]));
    }
}

#[test]
fn a_restart_resumes_from_checkpoints_and_rebuilds_damaged_ones() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["first"]);
    let repeated = fs::read(&transcript.path).unwrap();
    let mut expected = vec!["first"];
    // `damage` is the offset of a byte to flip in the checkpoint, if any.
    for damage in [None, Some(20), Some(usize::MAX), None] {
        let service = machine.serve(&[]);
        service.owner().list("");
        assert_eq!(contents(&service.owner().entries(&transcript.id)), expected);
        service.terminate();
        let checkpoint = fs::read_dir(machine.data.join("index"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let mut bytes = fs::read(&checkpoint).unwrap();
        if let Some(offset) = damage {
            let offset = offset.min(bytes.len() - 1);
            bytes[offset] ^= 1;
        }
        fs::write(checkpoint, bytes).unwrap();
        transcript.append(&repeated);
        transcript.write_prompts(&["more"]);
        expected.push("more");
    }
}

#[test]
fn a_second_file_with_the_same_id_is_served_only_once_the_first_is_gone() {
    let machine = Machine::new();
    let first = machine.transcript(&["first"]);
    let service = machine.serve(&[]);
    service.owner().list("");
    let mut second = machine.transcript_in("/a", &["second"]);
    second.path = second.path.with_file_name(first.path.file_name().unwrap());
    second.write_prompts(&["second"]);
    assert_eq!(service.owner().summary(&first.id)["title"], "first");
    service.terminate();
    let service = machine.serve(&[]);
    assert_eq!(service.owner().summary(&first.id)["title"], "first");
    fs::remove_file(&first.path).unwrap();
    assert_eq!(service.owner().summary(&first.id)["title"], "second");
}

#[test]
fn what_lies_outside_the_root_is_never_found() {
    let machine = Machine::new();
    let elsewhere = Machine::new();
    let inside = machine.transcript(&["inside"]);
    let outside = elsewhere.transcript(&["outside"]);
    symlink(outside.path.parent().unwrap(), machine.root.join("-linked")).unwrap();
    symlink(&outside.path, inside.path.with_file_name("link.jsonl")).unwrap();
    let service = machine.serve(&[]);
    assert_eq!(each(&service.owner().list(""), "/title"), ["inside"]);
    assert_eq!(contents(&service.owner().entries(&inside.id)), ["inside"]);
    fs::remove_file(&inside.path).unwrap();
    symlink(&outside.path, &inside.path).unwrap();
    for id in ["link", &outside.id, &inside.id] {
        for route in ["", "/lines", "/lines/0", "/records", "/stream"] {
            service
                .owner()
                .get(&format!("/api/v1/transcripts/{id}{route}"))
                .refused(404);
        }
    }
    service
        .owner()
        .get("/api/v1/transcripts/..%2Fx/lines")
        .refused(400);
}
