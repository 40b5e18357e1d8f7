//! The states of recordings that were made in the middle of a turn, or at a prompt for permission.

use std::{fs, path::Path};

use regex::{Captures, Regex};

use crate::support::*;

/// Moves a recording to the present, and into the process `pid`.
fn revive(file: &Path, pid: u32) {
    let now = jiff::Timestamp::now();
    let milliseconds = now.as_millisecond();
    if file.extension() == Some("db".as_ref()) {
        let store = Store::open(file.into());
        // The statements for the other harness's tables fail.
        for statement in [
            format!(
                "UPDATE messages SET created_timestamp = {}",
                now.as_second()
            ),
            format!("UPDATE session_message SET time_created = {milliseconds}"),
        ] {
            drop(store.connection.execute(&statement, []));
        }
        return;
    }
    let pattern =
        Regex::new(r#"\b179831\d{7}\b|2026-12-26T[\d:.]+Z|"(pid|process_id)": ?\d+"#).unwrap();
    let replace = |found: &Captures| match found.get(1) {
        Some(key) => format!(r#""{}":{pid}"#, key.as_str()),
        None if found[0].ends_with('Z') => now.to_string(),
        None => milliseconds.to_string(),
    };
    fs::write(
        file,
        &*pattern.replace_all(&fs::read_to_string(file).unwrap(), replace),
    )
    .unwrap();
}

fn summary_of(runtime: &str, version: &str, pid: u32) -> Value {
    let machine = Machine::new();
    machine
        .load_fixture(runtime, version)
        .iter()
        .for_each(|file| revive(file, pid));
    let service = machine.serve(&[]);
    let id = service.owner().list("")[0]["id"].take();
    let has_pid_file = runtime == "mistral-vibe" || version == "0.24.4-asking";
    let is_known = |summary: &Value| {
        !has_pid_file || summary["process"]["pid"] == pid || summary["state"] == "ended"
    };
    eventually(|| Some(service.owner().summary(id.as_str().unwrap())).filter(is_known))
}

#[test]
fn a_session_is_working_while_its_command_runs() {
    for (runtime, version, doing) in [
        ("opencode", "2.2.5-midturn", "shell: sleep 25"),
        ("qwen-code", "0.24.4-midturn", "run_shell_command: sleep 25"),
        ("kimi-code", "2.1.0-midturn", "Bash: sleep 25"),
        (
            "mistral-vibe",
            "3.0.2-midturn",
            "file_system.bash: sleep 25",
        ),
        // Goose stores a response only once its tools have finished.
        ("goose", "1.52.0-midturn", "Run the slow tests"),
    ] {
        let summary = summary_of(runtime, version, std::process::id());
        assert_eq!(summary["state"], "working", "{summary}");
        assert!(
            summary["doing"].as_str().unwrap().starts_with(doing),
            "{summary}"
        );
    }
}

#[test]
fn a_session_is_waiting_if_its_store_shows_the_prompt() {
    const COMMAND: &str = "echo 2 tests failed; exit 1";
    for (runtime, version) in [
        ("kimi-code", "2.1.0-asking"),
        ("mistral-vibe", "3.0.2-asking"),
    ] {
        let summary = summary_of(runtime, version, std::process::id());
        assert_eq!(
            (&summary["state"], &summary["request"]["kind"]),
            (&json!("waiting"), &json!("permission"))
        );
        for text in [&summary["reason"], &summary["request"]["text"]] {
            assert!(text.as_str().unwrap().ends_with(COMMAND), "{summary}");
        }
    }
    // Without a hook, Qwen Code's prompt looks like a slow tool.
    assert_eq!(
        summary_of("qwen-code", "0.24.4-asking", std::process::id())["state"],
        "working"
    );
}

#[test]
fn a_session_whose_process_is_gone_has_ended() {
    const NO_PROCESS: u32 = i32::MAX as u32 - 3;
    for (runtime, version) in [
        ("qwen-code", "0.24.4-asking"),
        ("mistral-vibe", "3.0.2-asking"),
    ] {
        assert_eq!(summary_of(runtime, version, NO_PROCESS)["state"], "ended");
    }
}
