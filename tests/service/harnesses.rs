//! Checks that apply to every harness, run on the files that each one really wrote.

use std::{fs, io::Write, path::PathBuf};

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::support::*;

const RUNTIMES: [&str; 17] = [
    "claude-code",
    "cline",
    "codex",
    "continue",
    "copilot-cli",
    "droid",
    "gemini-cli",
    "goose",
    "hermes",
    "kilo-cli",
    "kimi-code",
    "mistral-vibe",
    "openclaw",
    "opencode",
    "openhands",
    "pi",
    "qwen-code",
];
/// These harnesses rewrite files of JSON, which are then written in pieces like the others' logs.
const WITH_DOCUMENTS: [&str; 5] = ["cline", "continue", "droid", "mistral-vibe", "openhands"];
/// The tables that hold the conversations, in any harness's database.
const CONVERSATION_TABLES: [&str; 6] = [
    "message",
    "part",
    "session_message",
    "messages",
    "usage_ledger",
    "transcript_events",
];

/// Each runtime and version under `tests/fixtures` that has transcripts.
fn recordings() -> Vec<(String, String)> {
    let folders = |name: &str| {
        let entries = fs::read_dir(fixture(name))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        entries
            .filter(|path| path.is_dir())
            .map(|path| path.file_name().unwrap().to_str().unwrap().to_owned())
    };
    RUNTIMES
        .into_iter()
        .flat_map(|runtime| folders(runtime).map(move |version| (runtime.to_owned(), version)))
        .filter(|(_, version)| version != "status")
        .collect()
}

/// Each transcript's summary and entries, subagents included, without the fields that depend on
/// the machine or the date.
fn read_all(owner: &Bearer) -> Vec<(Value, Value)> {
    let mut ids = each(&owner.list(""), "/id");
    let mut all = Vec::new();
    while let Some(id) = ids.pop() {
        let mut summary = owner.summary(id.as_str().unwrap());
        ids.extend(each(&summary["subagents"], ""));
        let variable_fields = [
            "path", "href", "bytes", "state", "inferred", "reason", "since", "process", "request",
        ];
        // Continue records no times, so it is given those of its file.
        if summary["runtime"] == "continue" {
            (summary["started"], summary["updated"]) = Default::default();
        }
        summary
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !variable_fields.contains(&key.as_str()));
        all.push((summary, owner.entries(id.as_str().unwrap())));
    }
    all
}

/// Finding a new file or title can take a moment, so this retries before it compares.
#[track_caller]
fn assert_eventually_reads(service: &Service, expected: &[(Value, Value)], what: &str) {
    let deadline = std::time::Instant::now() + TIMEOUT;
    while read_all(&service.owner()) != expected && std::time::Instant::now() < deadline {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!(read_all(&service.owner()), expected, "{what}");
}

/// A compact form of `read_all`, with one line for each summary and each entry.
fn snapshot_text(all: &[(Value, Value)]) -> String {
    let mut text = String::new();
    for (summary, entries) in all {
        text += &format!("\n{summary}\n");
        let entries = entries.as_array().unwrap();
        for mut entry in entries.iter().cloned() {
            if entry["type"] == "tool_result" {
                let call = entries.iter().find(|call| {
                    call["type"] == "tool_call" && call["tool"]["id"] == entry["tool"]["id"]
                });
                entry["of"] = call.expect("a result has its call")["n"].clone();
            }
            entry["content"] = entry["content"]
                .as_str()
                .unwrap()
                .chars()
                .take(70)
                .collect::<String>()
                .into();
            entry["tool"] = entry["tool"]["kind"].take();
            entry.as_object_mut().unwrap().retain(|key, value| {
                !["session", "time"].contains(&key.as_str()) && !value.is_null()
            });
            text += &format!("{entry}\n");
        }
    }
    text
}

/// The logs and documents among a runtime's files, each with its text.
fn text_files(runtime: &str, files: Vec<PathBuf>) -> Vec<(PathBuf, String)> {
    let is_text = |file: &PathBuf| {
        WITH_DOCUMENTS.contains(&runtime) || file.extension() == Some("jsonl".as_ref())
    };
    let with_text = |file: PathBuf| (file.clone(), fs::read_to_string(file).unwrap());
    let files = files.into_iter().filter(is_text).map(with_text);
    files.filter(|(_, text)| !text.is_empty()).collect()
}

/// OpenHands records local times, which must not depend on the machine that runs the tests.
fn machine_in_utc() -> Machine {
    let mut machine = Machine::new();
    machine.set_variable("TZ", "UTC");
    machine
}

/// A session's totals never run ahead of its rows. Returns the statements that put them back.
fn clear_token_totals(store: &Store) -> Vec<String> {
    let query = "SELECT tables.name, columns.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
        WHERE tables.name IN ('session', 'session_v2', 'sessions') AND columns.name LIKE '%tokens%'";
    let mut statement = store.connection.prepare(query).unwrap();
    let columns = statement.query_map([], |row| row.try_into()).unwrap();
    let columns: Vec<(String, String)> = columns.map(Result::unwrap).collect();
    let clear = |(table, column): &(String, String)| {
        store.run(&format!("CREATE TEMP TABLE IF NOT EXISTS saved_{table} AS SELECT * FROM {table}; UPDATE {table} SET {column} = 0"));
        format!(
            "UPDATE {table} SET {column} = (SELECT {column} FROM saved_{table} WHERE id = {table}.id)"
        )
    };
    columns.iter().map(clear).collect()
}

#[test]
fn a_database_whose_rows_arrive_in_random_batches_gives_the_same_transcripts() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[18; 32]);
    for (runtime, version) in recordings() {
        let machine = Machine::new();
        let file = machine.load_fixture(&runtime, &version).remove(0);
        if !file
            .extension()
            .is_some_and(|extension| extension == "db" || extension == "sqlite")
        {
            continue;
        }
        let whole = read_all(&machine.serve(&[]).owner());
        fs::remove_dir_all(&machine.data).unwrap();
        let store = Store::open(file);
        let mut inserts = Vec::new();
        for table in CONVERSATION_TABLES {
            let Ok(mut rows) = store
                .connection
                .prepare(&format!("SELECT rowid FROM {table} ORDER BY rowid"))
            else {
                continue;
            };
            let count = rows.query_map([], |_| Ok(())).unwrap().count();
            store.run(&format!("CREATE TEMP TABLE saved_{table} AS SELECT * FROM {table} ORDER BY rowid; DELETE FROM {table}"));
            inserts.extend((1..=count).map(|row| match table {
                // A reply of OpenCode 1 is complete only once its parts are there.
                "message" => format!(
                    "INSERT INTO part SELECT * FROM saved_part WHERE message_id = (SELECT id FROM saved_message WHERE rowid = {row});
                     INSERT INTO message SELECT * FROM saved_message WHERE rowid = {row}"
                ),
                "part" => String::new(),
                _ => format!("INSERT INTO {table} SELECT * FROM saved_{table} WHERE rowid = {row}"),
            }));
        }
        inserts.push(format!(
            "BEGIN; {}; COMMIT",
            clear_token_totals(&store).join(";")
        ));
        let mut service = machine.serve(&[]);
        for insert in inserts.iter().filter(|insert| !insert.is_empty()) {
            store.run(insert);
            for (summary, _) in whole.iter().filter(|_| random.random_ratio(1, 2)) {
                service.owner().get(&format!(
                    "/api/v1/transcripts/{}/lines",
                    summary["id"].as_str().unwrap()
                ));
            }
            if random.random_ratio(1, 12) {
                service.terminate();
                service = machine.serve(&[]);
            }
        }
        assert_eventually_reads(&service, &whole, &format!("{runtime}-{version} in batches"));
    }
}

#[test]
fn recordings_match_their_snapshots_after_a_restart_and_when_written_in_pieces() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[6; 32]);
    for (runtime, version) in recordings() {
        let machine = machine_in_utc();
        let name = format!("{runtime}-{version}");
        let files = text_files(&runtime, machine.load_fixture(&runtime, &version));
        let service = machine.serve(&[]);
        let whole = read_all(&service.owner());
        for (summary, _) in &whole {
            assert_eq!(summary["runtime"], json!(runtime));
            assert_eq!(summary["unknown"], json!({}));
            assert_eq!(summary["damaged"], 0);
        }
        for (summary, _) in &whole {
            let id = summary["id"].as_str().unwrap();
            let records = service
                .owner()
                .get(&format!("/api/v1/transcripts/{id}/records?tail=0"));
            assert!(
                records.status == 200 && !records.text().contains("sk-fake"),
                "{name}"
            );
        }
        insta::assert_snapshot!(name.clone(), snapshot_text(&whole));
        service.terminate();
        assert_eq!(
            read_all(&machine.serve(&[]).owner()),
            whole,
            "{name} after a restart"
        );

        if files.is_empty() {
            continue;
        }
        // Write the files again in pieces of random size, with reads and restarts in between.
        for (file, _) in &files {
            fs::remove_file(file).unwrap();
        }
        let mut service = machine.serve(&[]);
        for (index, (file, text)) in files.iter().enumerate() {
            let mut rest = text.as_bytes();
            let mut out = fs::File::create(file).unwrap();
            let all_ids = whole
                .iter()
                .map(|(summary, _)| summary["id"].as_str().unwrap());
            let ids: Vec<_> = all_ids
                .filter(|id| {
                    file.to_str().unwrap().contains(&id[id.len() - 8..]) || text.contains(id)
                })
                .collect();
            while !rest.is_empty() {
                let length = random
                    .random_range(1..=text.len().div_ceil(8))
                    .min(rest.len());
                let (piece, remaining) = rest.split_at(length);
                rest = remaining;
                out.write_all(piece).unwrap();
                for id in &ids {
                    service
                        .owner()
                        .get(&format!("/api/v1/transcripts/{id}/lines"));
                }
                if index == 0 && random.random_ratio(1, 6) {
                    service.terminate();
                    service = machine.serve(&[]);
                }
            }
        }
        assert_eventually_reads(&service, &whole, &format!("{name} in pieces"));
    }
}

#[test]
fn byte_order_marks_line_endings_and_blank_lines_change_nothing() {
    let forms: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| format!("\n{text}").replace('\n', "\n\n \t\n"),
        |text| text.trim_end().into(),
    ];
    for (runtime, version) in recordings() {
        let machine = Machine::new();
        let files = text_files(&runtime, machine.load_fixture(&runtime, &version));
        let clean = read_all(&machine.serve(&[]).owner());
        for form in forms {
            for (file, text) in &files {
                fs::write(file, form(text)).unwrap();
            }
            assert_eq!(
                read_all(&machine.serve(&[]).owner()),
                clean,
                "{runtime} {version}"
            );
        }
    }
}

#[test]
fn a_registration_of_any_harness_has_a_raw_tail_and_admits_a_caller_with_no_token() {
    for (runtime, version, id, lines) in [
        (
            "codex",
            "0.177.3-tui",
            "01a2ae12-7ff6-73b0-9864-dcd4ec5b408d",
            129,
        ),
        (
            "gemini-cli",
            "0.72.0",
            "fefd4cea-aaf5-49c8-9743-fb1f95056a21",
            13,
        ),
        ("pi", "1.10.0", "01a2ae14-6592-719f-81fc-fdab20252944", 19),
        (
            "copilot-cli",
            "1.0.102",
            "b1a807e4-59b5-496c-aeb7-ff4b8c119a36",
            47,
        ),
    ] {
        let machine = Machine::new();
        let service = machine.serve(&[]);
        service.register_with(id, json!({"harness": runtime})).ok();
        assert!(service.tail("").refused(404).contains(id));
        machine.load_fixture(runtime, version);
        let tail = service.tail("tail=2").ok();
        assert_eq!(tail["totalLines"], json!(lines), "{runtime}");
        assert_eq!(tail["truncated"], true, "{runtime}");
        assert_eq!(
            service.get(&format!("/api/v1/transcripts/{id}")).ok()["path"],
            tail["path"]
        );
        service
            .register_with(id, json!({"harness": "claude", "force": true}))
            .ok();
        service
            .get(&format!("/api/v1/transcripts/{id}"))
            .refused(404);
    }
}

#[test]
fn an_open_turn_a_question_and_a_turns_end_are_recognised() {
    let codex = |kind: &str, payload: Value| json!({"type": kind, "payload": payload});
    let pi = |message: Value| json!({"type": "message", "message": message});
    let copilot = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let question = json!({"questions": [{"question": "Drop it?"}]});
    for (path, steps) in [
        (
            ".codex/archived_sessions/rollout-2026-01-01T00-00-00-s.jsonl",
            vec![
                (
                    codex(
                        "event_msg",
                        json!({"type": "user_message", "message": "go"}),
                    ),
                    "working",
                ),
                (
                    codex(
                        "response_item",
                        json!({
                            "type": "function_call",
                            "call_id": "c",
                            "name": "request_user_input",
                            "arguments": question.to_string(),
                        }),
                    ),
                    "waiting",
                ),
                (
                    codex(
                        "response_item",
                        json!({"type": "function_call_output", "call_id": "c", "output": "no"}),
                    ),
                    "working",
                ),
                (codex("event_msg", json!({"type": "task_complete"})), "idle"),
                (
                    codex(
                        "event_msg",
                        json!({"type": "task_complete", "error": {"message": "busy"}}),
                    ),
                    "stuck",
                ),
            ],
        ),
        (
            ".gemini/tmp/shop/chats/p/s.jsonl",
            vec![
                (
                    json!({"id": "1", "type": "user", "content": "go"}),
                    "working",
                ),
                (
                    json!({
                        "id": "2",
                        "type": "gemini",
                        "toolCalls": [{"id": "c", "name": "ask_user", "args": question}],
                    }),
                    "waiting",
                ),
                (
                    json!({
                        "id": "2",
                        "type": "gemini",
                        "toolCalls": [{"id": "c", "name": "ask_user", "status": "success"}],
                    }),
                    "working",
                ),
                (
                    json!({"id": "3", "type": "gemini", "content": "Done."}),
                    "idle",
                ),
            ],
        ),
        (
            ".pi/agent/sessions/--shop--/time_s.jsonl",
            vec![
                (pi(json!({"role": "user", "content": "go"})), "working"),
                (
                    pi(json!({"role": "assistant", "stopReason": "stop"})),
                    "idle",
                ),
                (
                    pi(json!({"role": "assistant", "stopReason": "error", "errorMessage": "busy"})),
                    "stuck",
                ),
            ],
        ),
        (
            ".copilot/session-state/s/events.jsonl",
            vec![
                (copilot("user.message", json!({"content": "go"})), "working"),
                (
                    copilot(
                        "permission.requested",
                        json!({"permissionRequest": {"fullCommandText": "Drop it?"}}),
                    ),
                    "waiting",
                ),
                (copilot("permission.completed", json!({})), "working"),
                (
                    copilot("assistant.message", json!({"content": "Done."})),
                    "working",
                ),
                (copilot("assistant.turn_end", json!({})), "idle"),
                (copilot("session.shutdown", json!({})), "ended"),
            ],
        ),
    ] {
        let machine = Machine::new();
        let service = machine.serve(&[]);
        let path = machine.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::create(&path).unwrap();
        for (record, state) in steps {
            file.write_all(format!("{record}\n").as_bytes()).unwrap();
            let summary = eventually(|| {
                let summary = service.owner().summary("s");
                (summary["state"] == state).then_some(summary)
            });
            assert!(
                state != "waiting" || summary["reason"].as_str().unwrap().ends_with("Drop it?"),
                "{summary}"
            );
        }
    }
}

#[test]
fn the_doctor_counts_a_version_once_over_several_roots() {
    let machine = Machine::new();
    machine.load_fixture("codex", "0.177.3-exec");
    let report = machine.run_ok("doctor");
    let rows = report
        .lines()
        .map(|row| Vec::from_iter(row.split_whitespace().take(3)));
    let of_version = Vec::from_iter(rows.filter(|row| row.starts_with(&["codex", "0.177.3"])));
    assert_eq!(of_version, [["codex", "0.177.3", "8"]], "{report}");
}

#[test]
fn the_doctor_reports_what_is_not_understood_and_no_text() {
    let machine = Machine::new();
    machine.load_fixture("pi", "1.10.0");
    let folder = machine.home.join(".codex/sessions/2026/01/01");
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("rollout-2026-01-01T00-00-00-odd.jsonl"),
        "{\"type\":\"novel\"}\n{\"type\":\"a secret plan\"}\n{}\nnonsense\n",
    )
    .unwrap();
    let without_a_node = machine.run_ok("doctor");
    let service = machine.serve(&["--poll"]);
    let summary = service.owner().summary("odd");
    assert_eq!(
        summary["unknown"],
        json!({"a secret plan": 1, "novel": 1, "untyped": 1})
    );
    assert_eq!(summary["damaged"], 1);
    for (report, status) in [
        (without_a_node, "watched"),
        (machine.run_ok("doctor"), "polled"),
    ] {
        let rows: Vec<_> = report
            .lines()
            .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect();
        for row in [
            format!("pi ~/.pi/agent/sessions 2 {status}"),
            "claude-code ~/.claude/projects 0 not found".into(),
            "codex unrecorded 1 1 (other) (1), novel (1), untyped (1)".into(),
            "pi format-3 2 0 none".into(),
        ] {
            assert!(rows.contains(&row), "{row} is not in\n{report}");
        }
        assert!(!report.contains("secret"));
        assert!(!report.contains("cart"));
        assert!(!report.contains(machine.home.to_str().unwrap()));
    }
}
