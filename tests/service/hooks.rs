//! What each harness's hooks tell a node about prompts and endings.

use crate::support::*;

const ENDINGS: [&str; 5] = [
    "claude-code/SessionEnd",
    "codex/SessionEnd",
    "gemini-cli/SessionEnd",
    "copilot-cli/sessionEnd",
    "pi/session_shutdown",
];

fn runtime_of(payload: &str) -> &str {
    payload.split_once('/').unwrap().0
}

#[test]
fn each_harnesss_prompt_waits_until_its_next_event() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    for (opens, text, closes) in [
        (
            "claude-code/PermissionRequest",
            "touch a-cc",
            "claude-code/PostToolUse",
        ),
        ("codex/PermissionRequest", "touch a-cx", "codex/PostToolUse"),
        (
            "gemini-cli/Notification",
            "touch a-ge",
            "gemini-cli/AfterAgent",
        ),
        (
            "copilot-cli/notification",
            "Run command: touch a-co",
            "copilot-cli/postToolUse",
        ),
        ("pi/ui_prompt_start", "Allow?", "pi/ui_prompt_end"),
    ] {
        let id = machine.open_session(runtime_of(opens));
        machine.run_hook(opens, &id, json!({}));
        let summary = service.owner().wait_for_state(&id, "waiting");
        assert_fields(
            &summary["request"],
            json!({"kind": "permission", "text": text, "answerable": false}),
        );
        assert!(
            summary["reason"].as_str().unwrap().contains(text),
            "{summary}"
        );
        assert!(summary["resume"].to_string().contains(&id), "{summary}");
        machine.run_hook(closes, &id, json!({}));
        assert_eq!(
            service.owner().wait_for_state(&id, "working")["request"],
            Value::Null
        );
    }
}

#[test]
fn a_prompt_whose_approval_would_go_unseen_is_inferred() {
    let machine = Machine::new();
    let id = machine.open_session("gemini-cli");
    let service = machine.serve(&[]);
    machine.run_hook("gemini-cli/Notification.mcp", &id, json!({}));
    assert_eq!(
        service.owner().wait_for_state(&id, "waiting")["inferred"],
        true
    );
}

#[test]
fn a_prompt_closes_with_its_own_calls_result_even_if_the_hook_came_first() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcript = machine.transcript(&["go"]);
    let other = transcript.write_tool_call("Bash", json!({"command": "ls"}));
    machine.run_hook("claude-code/PermissionRequest", &transcript.id, json!({}));
    // The record is written late, but has the time at which the model made the call.
    transcript.minutes_ago = 1;
    let asked = transcript.write_tool_call("Bash", json!({"command": "touch a-cc"}));
    transcript.minutes_ago = 0;
    transcript.write_tool_call("Bash", json!({"command": "make"}));
    transcript.write_result(&other);
    let request = service.owner().wait_for_state(&transcript.id, "waiting")["request"].take();
    assert_eq!(request["tool"]["input"]["command"], "touch a-cc");
    transcript.write_result(&asked);
    assert_eq!(service.owner().summary(&transcript.id)["state"], "working");
}

#[test]
fn a_subagents_prompt_shows_in_its_session_and_outlasts_that_sessions_turn() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut transcript = machine.transcript(&["go"]);
    let mut subagent = transcript.subagent("a1", json!({}));
    let call = subagent.write_tool_call("Bash", json!({"command": "touch sub-cc"}));
    machine.run_hook(
        "claude-code/PermissionRequest.subagent",
        &transcript.id,
        json!({"agent_id": "a1"}),
    );
    transcript.write_reply("It runs in the background.");
    machine.run_hook("claude-code/Stop", &transcript.id, json!({}));
    for id in [&transcript.id, &subagent.id] {
        let request = &service.owner().wait_for_state(id, "waiting")["request"];
        assert_fields(
            request,
            json!({"text": "touch sub-cc", "answerable": false}),
        );
    }
    subagent.write_result(&call);
    service.owner().wait_for_state(&transcript.id, "working");
}

#[test]
fn nobody_is_asked_in_print_mode() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut transcript = machine.transcript(NO_PROMPTS);
    let mut prompt = transcript.record("user", json!({"content": "go"}));
    prompt["entrypoint"] = json!("sdk-cli");
    transcript.append(format!("{prompt}\n"));
    machine.run_hook("claude-code/PermissionRequest", &transcript.id, json!({}));
    assert_eq!(service.owner().summary(&transcript.id)["state"], "working");
}

#[test]
fn a_recorded_question_is_a_request_without_any_hook() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-answers"]);
    let mut transcript = machine.transcript(&["go"]);
    let call = transcript.write_question("Drop\nthe table?");
    let first = service.owner().summary(&transcript.id)["request"].take();
    let questions =
        json!([{"question": "Drop\nthe table?", "options": ["Yes", "No"], "multiple": false}]);
    assert_fields(
        &first,
        json!({"kind": "question", "questions": questions, "answerable": false}),
    );
    transcript.write_result(&call);
    transcript.write_question("Drop\nthe table?");
    assert_ne!(
        service.owner().summary(&transcript.id)["request"]["id"],
        first["id"]
    );
}

#[test]
fn what_hooks_report_while_no_node_runs_is_known_at_its_start() {
    let machine = Machine::new();
    drop(machine.serve(&[]));
    let ended = ENDINGS.map(|payload| {
        let id = machine.open_session(runtime_of(payload));
        machine.run_hook(payload, &id, json!({}));
        id
    });
    let asking = machine.open_session("claude-code");
    machine.run_hook("claude-code/PermissionRequest", &asking, json!({}));
    let service = machine.serve(&[]);
    for id in ended {
        assert_fields(
            &service.owner().summary(&id),
            json!({"state": "ended", "inferred": null}),
        );
    }
    assert_eq!(
        service.owner().summary(&asking)["request"]["text"],
        "touch a-cc"
    );
}

#[test]
fn a_closed_session_stays_ended_across_a_restart_until_its_next_entry() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_question("Drop the table?");
    let service = machine.serve(&[]);
    let path = format!("/api/v1/transcripts/{}/close", transcript.id);
    service.post(&path, json!({})).refused(401);
    assert!(
        machine
            .run_ok(&format!("close {}", transcript.id))
            .contains("ended")
    );
    assert_eq!(
        service.owner().events_of_type("transcript.closed")[0]["session"],
        transcript.id
    );
    drop(service);
    let service = machine.serve(&[]);
    assert_fields(
        &service.owner().summary(&transcript.id),
        json!({"state": "ended", "request": null}),
    );
    transcript.write_prompts(&["again"]);
    assert_ne!(service.owner().summary(&transcript.id)["state"], "ended");
}

#[test]
fn only_the_owner_may_report_and_each_harness_is_registered_by_its_name() {
    let mut machine = Machine::new();
    machine.set_variable("LOGGIA_REF", REF);
    let service = machine.serve(&[]);
    let admin = machine.run_ok("token create --role admin");
    service.post("/internal/v1/hooks", json!({})).refused(401);
    service
        .with_token(&admin)
        .post("/internal/v1/hooks", json!({}))
        .refused(403);

    for (payload, name) in [
        ("claude-code/SessionStart", "claude"),
        ("codex/SessionStart", "codex"),
        ("gemini-cli/SessionStart", "gemini-cli"),
        ("copilot-cli/sessionStart", "copilot-cli"),
        ("pi/session_start", "pi"),
    ] {
        machine.run_hook(payload, name, json!({"cwd": CWD}));
        machine.run_hook("claude-code/Stop", "not-a-start", json!({}));
        let registered = &service.get("/api/v1/sessions").ok()[0];
        assert_fields(
            registered,
            json!({"harness": name, "harnessSessionId": name}),
        );
    }
}
