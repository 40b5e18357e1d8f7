//! How a transcript comes to be `working`, `waiting`, `stuck`, `idle` or `ended`.

use std::{fs, process::Command};

use crate::support::*;

fn state_and_reason(service: &Service, transcript: &Transcript) -> (Value, Value) {
    let mut summary = service.owner().summary(&transcript.id);
    (summary["state"].take(), summary["reason"].take())
}

fn with_no_reason(state: &str) -> (Value, Value) {
    (json!(state), Value::Null)
}

#[test]
fn a_question_waits_until_it_is_answered() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcript = machine.transcript(&["go"]);
    let call = transcript.write_tool_call(
        "AskUserQuestion",
        json!({"questions": [{"question": "Drop\nthe table?"}]}),
    );
    transcript.write_command("ls", "", false);
    assert_eq!(
        state_and_reason(&service, &transcript),
        (json!("waiting"), json!("Drop the table?"))
    );
    assert!(
        machine
            .run_ok("ls")
            .lines()
            .any(|row| row.contains("waiting") && row.ends_with("Drop the table?"))
    );
    transcript.write(
        "user",
        json!({"content": [{"type": "tool_result", "tool_use_id": call, "content": "No"}]}),
    );
    assert_eq!(
        state_and_reason(&service, &transcript),
        with_no_reason("working")
    );
}

#[test]
fn only_three_of_the_same_failure_in_one_turn_are_a_loop() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcript = machine.transcript(&["go"]);
    let stuck = (json!("stuck"), json!("Keeps failing: Bash: make"));
    for (command, failed, expected) in [
        ("make", true, with_no_reason("working")),
        ("make", true, with_no_reason("working")),
        ("ls", true, with_no_reason("working")),
        ("make", true, with_no_reason("working")),
        ("make", true, with_no_reason("working")),
        ("make", true, stuck.clone()),
        ("make", true, stuck),
        ("make", false, with_no_reason("working")),
        ("make", true, with_no_reason("working")),
        ("make", true, with_no_reason("working")),
    ] {
        transcript.write_command(command, "", failed);
        assert_eq!(state_and_reason(&service, &transcript), expected);
    }
    transcript.write_prompts(&["try again"]);
    transcript.write_command("make", "", true);
    assert_eq!(
        state_and_reason(&service, &transcript),
        with_no_reason("working")
    );
}

#[test]
fn an_api_error_is_stuck_only_while_it_is_the_last_entry() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcript = machine.transcript(&["go"]);
    transcript.append(format!(
        "{}\n",
        json!({"type": "system", "subtype": "api_error", "error": {"status": 529}})
    ));
    assert_eq!(
        state_and_reason(&service, &transcript),
        (json!("stuck"), json!("API Error: 529"))
    );
    transcript.write_reply("Done.");
    assert_eq!(
        state_and_reason(&service, &transcript),
        with_no_reason("idle")
    );
}

#[test]
fn silence_is_streamed_as_a_change_and_a_subagents_entry_ends_it() {
    let machine = Machine::new();
    let service = machine.serve(&["--stuck-after", "2s"]);
    let mut changes = service.owner().stream("/api/v1/changes");
    let mut transcript = machine.transcript(&["go"]);
    let call = transcript.write_tool_call("Agent", json!({"description": "look"}));
    let stuck = changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "stuck");
    assert_eq!(stuck["reason"], "Silent for over 2s, in Agent: look");
    assert_eq!(stuck["inferred"], true);

    transcript
        .subagent("a", json!({"toolUseId": call}))
        .write_tool_call("Bash", json!({"command": "make"}));
    changes.wait_for_summary(&transcript.id, |summary| {
        summary["reason"] == "Silent for over 2s, in Bash: make"
    });
}

#[test]
fn a_status_file_is_trusted_only_while_its_process_runs() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_tool_call("Bash", json!({"command": "rm -r build"}));
    let mut harness = Command::new("sleep").arg("600").spawn().unwrap();
    let folder = machine.home.join(".claude/sessions");
    fs::create_dir(&folder).unwrap();
    let mut status: Value =
        serde_json::from_slice(&fs::read(fixture("claude-code/status/permission.json")).unwrap())
            .unwrap();
    status["sessionId"] = json!(transcript.id);
    // The recorded file names another pid namespace, so loggia must ignore it.
    fs::write(folder.join("46.json"), status.to_string()).unwrap();
    let service = machine.serve(&[]);
    assert_eq!(
        state_and_reason(&service, &transcript),
        with_no_reason("working")
    );

    let mut changes = service.owner().stream("/api/v1/changes");
    let mut wait_for_state =
        |id: &str, state: &str| changes.wait_for_summary(id, |summary| summary["state"] == state);
    status
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["pidDomain", "procStart"].contains(&name.as_str()));
    status["pid"] = json!(harness.id());
    let file = folder.join("live.json");
    fs::write(&file, format!("\u{feff}{status}\r\n")).unwrap();
    assert_eq!(
        wait_for_state(&transcript.id, "waiting")["reason"],
        "permission prompt for Bash: rm -r build"
    );

    fs::remove_file(&file).unwrap();
    wait_for_state(&transcript.id, "ended");
    fs::write(&file, status.to_string()).unwrap();
    wait_for_state(&transcript.id, "waiting");
    harness.kill().unwrap();
    wait_for_state(&transcript.id, "ended");
    harness.wait().unwrap();

    // A program that keeps no status file resumes the session.
    transcript.minutes_ago = -1;
    transcript.write_prompts(&["again"]);
    wait_for_state(&transcript.id, "working");
}
