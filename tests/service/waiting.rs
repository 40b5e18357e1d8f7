//! Waiting for a session that needs a person, with `loggia wait` and with `wait_for`.

use crate::support::*;

#[test]
fn wait_outlasts_a_restart_and_tells_a_time_out_from_a_lost_service() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    let service = machine.serve(&[]);
    assert_eq!(
        machine.run(&["wait", "--timeout", "0s"]).status.code(),
        Some(124)
    );
    assert!(
        machine
            .run_ok(&format!("wait {} --state idle,working", transcript.id))
            .contains("working")
    );

    let mut patient = Process::start(&mut machine.command(&["wait", "--json"]));
    let mut hasty = Process::start(&mut machine.command(&["wait", "--timeout", "8s"]));
    wait_until(|| service.owner().open_streams() == 2);
    drop(service);
    assert_eq!(hasty.status().code(), Some(1));
    let _service = machine.serve(&[]);
    transcript.write_question("Drop the table?");
    let summary: Value = serde_json::from_str(&patient.line().unwrap()).unwrap();
    assert_fields(&summary, json!({"id": transcript.id, "state": "waiting"}));
    assert!(patient.status().success());
}

#[test]
fn wait_for_with_no_id_gives_any_session_that_the_caller_may_read() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcript = machine.transcript(&["go"]);
    assert_eq!(
        service.owner().call_tool("wait_for", json!({"timeout": 0}))["matched"],
        false
    );
    let request = service.rpc("tools/call", json!({"name": "wait_for", "arguments": {}}));
    let request = request.bearer_auth(machine.owner_token());
    let waiter = std::thread::spawn(|| Reply::to(request).ok());
    wait_until(|| service.owner().open_streams() == 1);
    transcript.write_question("Drop the table?");
    let expected = json!({"matched": true, "id": transcript.id, "reason": "Drop the table?"});
    assert_fields(
        &waiter.join().unwrap()["result"]["structuredContent"],
        expected,
    );

    // A caller with no token sees only the sessions that are registered.
    assert_eq!(
        service.tool("wait_for", json!({"timeout": 0}))["structuredContent"]["matched"],
        false
    );
    assert_eq!(
        service.tool("wait_for", json!({"text": "x"}))["isError"],
        true
    );
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_ls_puts_those_who_need_you_first_and_stays_live() {
    let Some(script) = find_program("script") else {
        return;
    };
    let machine = Machine::new();
    let mut old = machine.transcript(NO_PROMPTS);
    old.minutes_ago = 5;
    old.write_question("An old question?");
    let mut new = machine.transcript(&["new"]);
    machine.transcript(&["newer"]);
    let _service = machine.serve(&[]);

    let mut command = std::process::Command::new(script);
    let line = format!(
        "stty rows 30 cols 200; exec {} ls --watch --limit 2",
        machine.binary
    );
    command.args(["--quiet", "--flush", "--command", &line, "/dev/null"]);
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", &machine.home);
    let (input, _held_open) = std::io::pipe().unwrap();
    let terminal = Process::start(
        command
            .env("LOGGIA_DATA_DIR", &machine.data)
            .env("LOGGIA_NO_START", "1")
            .stdin(input),
    );
    assert!(terminal.line().unwrap().contains("RUNTIME"));
    let first_row = terminal.line().unwrap();
    assert!(
        first_row.contains("claude-code") && first_row.contains("An old question?"),
        "{first_row}"
    );
    new.write_question("A new question?");
    wait_until(|| terminal.line().unwrap().contains("A new question?"));
}
