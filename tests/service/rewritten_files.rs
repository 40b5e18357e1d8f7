//! Harnesses that rewrite their files, or keep part of a session in a file beside its log.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::*;

fn write_json(path: &Path, value: &Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("{value:#}")).unwrap();
}

fn file_named(files: &[PathBuf], ending: &str) -> PathBuf {
    files
        .iter()
        .find(|file| file.to_str().unwrap().ends_with(ending))
        .unwrap()
        .clone()
}

fn change_json(path: &Path, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    change(&mut value);
    write_json(path, &value);
}

#[test]
fn a_task_of_cline_gives_each_item_once_as_it_settles() {
    let machine = Machine::new();
    let file = machine.home.join(".cline/data/tasks/17/ui_messages.json");
    let now = jiff::Timestamp::now().as_millisecond();
    let mut items = vec![json!({"ts": now, "type": "say", "say": "task", "text": "Go"})];
    write_json(&file, &json!(items));
    let service = machine.serve(&[]);
    let mut stream = service.owner().stream("/api/v1/transcripts/17/stream");
    let request = |fields: Value| json!({"say": "api_req_started", "text": fields.to_string()});
    let result = "[execute_command for 'make'] Result:\nCommand failed with exit code 2.\n\n<environment_details>";
    for (position, mut item, entries, state) in [
        (
            1,
            json!({"say": "text", "text": "I wi", "partial": true}),
            vec![],
            "working",
        ),
        (
            1,
            json!({"say": "text", "text": "I will."}),
            vec!["I will."],
            "working",
        ),
        (
            2,
            json!({"ask": "command", "text": "make"}),
            vec!["execute_command: make"],
            "waiting",
        ),
        (
            3,
            json!({"ask": "command_output", "text": "no"}),
            vec![],
            "working",
        ),
        (
            4,
            request(json!({"request": "Loading..."})),
            vec![],
            "working",
        ),
        (
            4,
            request(json!({"request": result})),
            vec!["Command failed with exit code 2."],
            "working",
        ),
        (
            4,
            request(json!({"request": result, "tokensIn": 9, "cacheReads": 4})),
            vec![],
            "working",
        ),
        (
            5,
            json!({"say": "completion_result", "text": "Done."}),
            vec!["Done."],
            "idle",
        ),
        (
            5,
            json!({"say": "completion_result", "text": "Done.HAS_CHANGES"}),
            vec![],
            "idle",
        ),
        (
            6,
            json!({"ask": "api_req_failed", "text": "busy"}),
            vec!["API Error: busy"],
            "stuck",
        ),
    ] {
        item["ts"] = json!(now + position as i64);
        items.truncate(position);
        items.push(item);
        write_json(&file, &json!(items));
        assert_eq!(stream.next_contents(entries.len()), entries);
        service.owner().wait_for_state("17", state);
    }
    assert_eq!(
        service.owner().summary("17")["usage"],
        json!({"input": 5, "output": 0, "cacheRead": 4, "cacheWrite": 0})
    );
}

#[test]
fn a_document_that_was_cut_short_keeps_the_messages_before_the_cut() {
    const SESSION: &str = "d6dd9d4b-21c7-4711-9099-645330bd6dc9";
    let machine = Machine::new();
    let file = file_named(&machine.load_fixture("continue", "1.5.47"), "dc9.json");
    let service = machine.serve(&[]);
    let whole = service.owner().entries(SESSION);
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, &text[..text.find("The tests fail.").unwrap()]).unwrap();
    // For a moment, the harness may still be writing.
    wait_until(|| service.owner().summary(SESSION)["damaged"] == 1);
    let (cut, whole) = (
        contents(&service.owner().entries(SESSION)),
        contents(&whole),
    );
    assert_eq!(cut[..whole.len() - 1], whole[..whole.len() - 1]);
}

#[test]
fn openhands_is_followed_by_its_events_and_its_state() {
    const SESSION: &str = "2bff4fe5-1656-4181-9b3d-a8bb80e84c62";
    let machine = Machine::new();
    let state = file_named(
        &machine.load_fixture("openhands", "1.16.0"),
        "base_state.json",
    );
    let service = machine.serve(&[]);
    let mut stream = service
        .owner()
        .stream(&format!("/api/v1/transcripts/{SESSION}/stream"));
    let add_event = |number: u32, event: Value| {
        write_json(
            &state.with_file_name(format!("events/event-{number}-x.json")),
            &event,
        )
    };
    add_event(
        99_999,
        json!({"kind": "ActionEvent", "tool_name": "terminal", "tool_call_id": "c", "tool_call": {"arguments": r#"{"command": "rm x"}"#}}),
    );
    assert_eq!(stream.next_contents(1), ["terminal: rm x"]);
    change_json(&state, |state| {
        state["execution_status"] = json!("waiting_for_confirmation")
    });
    assert_eq!(
        service.owner().wait_for_state(SESSION, "waiting")["request"]["text"],
        "rm x"
    );
    add_event(
        100_000,
        json!({"kind": "UserRejectObservation", "tool_call_id": "c", "rejection_reason": "No"}),
    );
    assert_eq!(stream.next_contents(1), ["No"]);
    change_json(&state, |state| state["execution_status"] = json!("stuck"));
    service.owner().wait_for_state(SESSION, "stuck");
}

#[test]
fn vibes_positions_outlast_a_new_generation() {
    const SESSION: &str = "d350b386-9094-ca93-f5a1-37a389639377";
    let machine = Machine::new();
    let files = machine.load_fixture("mistral-vibe", "3.0.2");
    // The recording still has the earlier generation, whose journal holds the last turn.
    let current = file_named(&files, "CURRENT");
    change_json(&current, |current| {
        current["generation"] = json!("0000000000000034")
    });
    let service = machine.serve(&[]);
    let before = service.owner().page(SESSION, "");
    assert_eq!(contents(&before).last().unwrap(), "The tests fail.");
    change_json(&current, |current| {
        current["generation"] = json!("0000000000000055")
    });
    drop(service);
    let service = machine.serve(&[]);
    assert_eq!(service.owner().page(SESSION, "")["epoch"], before["epoch"]);

    let mut stream = service
        .owner()
        .stream(&format!("/api/v1/transcripts/{SESSION}/stream"));
    let entry = json!({"type": "message", "id": "m", "role": "user", "content": "More", "generationStatus": "completed"});
    let record = json!({"type": "projection_delta", "payload": {"delta": [{"op": "append_entry", "entry": entry}]}});
    fs::write(file_named(&files, "56.jsonl"), format!("{record}\n")).unwrap();
    assert_eq!(stream.next_contents(1), ["More"]);
}

#[test]
fn tokens_and_titles_in_a_side_file_are_followed_with_no_write_to_the_log() {
    let machine = Machine::new();
    let settings = file_named(
        &machine.load_fixture("droid", "0.215.0"),
        "ae1c.settings.json",
    );
    let state = file_named(
        &machine.load_fixture("kimi-code", "2.1.0-midturn"),
        "state.json",
    );
    let service = machine.serve(&[]);
    service.owner().list("");
    let mut changes = service.owner().stream("/api/v1/changes");
    change_json(&settings, |settings| {
        settings["tokenUsage"]["inputTokens"] = json!(5000)
    });
    changes.wait_for("summary", |summary| summary["usage"]["input"] == 5000);
    change_json(&state, |state| state["title"] = json!("Renamed"));
    changes.wait_for("summary", |summary| summary["title"] == "Renamed");
}
