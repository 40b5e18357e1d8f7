//! Codex CLI's format, in which a session's files can be moved, compressed or continued in a new
//! file.

use std::{fs, io::Write};

use crate::support::*;

const ID: &str = "01a2ae12-7ff6-73b0-9864-dcd4ec5b408d";

fn prompt_line(text: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": text}})
    )
}

#[test]
fn a_stream_continues_through_a_rewind_a_move_and_compression() {
    let machine = Machine::new();
    let mut files = machine.load_fixture("codex", "0.177.3-tui");
    files.retain(|file| file.to_str().unwrap().contains(ID));
    let rewound = fs::read(&files[1]).unwrap();
    fs::remove_file(&files[1]).unwrap();
    let service = machine.serve(&[]);
    let before = service.owner().page(ID, "");
    let mut stream = service
        .owner()
        .stream(&format!("/api/v1/transcripts/{ID}/stream"));

    fs::write(&files[1], rewound).unwrap();
    assert_eq!(
        stream.next_contents(3)[..2],
        ["Conversation rewound", "Say hello on the new branch"]
    );

    let archive = machine.home.join(".codex/archived_sessions");
    fs::create_dir(&archive).unwrap();
    for file in &mut files {
        let moved = archive.join(file.file_name().unwrap());
        fs::rename(&file, &moved).unwrap();
        *file = moved;
    }
    let all = service.owner().entries(ID);
    let plain = files
        .iter()
        .map(|file| fs::read(file).unwrap())
        .collect::<Vec<_>>();
    for (file, text) in files.iter().zip(&plain) {
        fs::write(
            file.with_extension("jsonl.zst"),
            zstd::encode_all(&text[..], 1).unwrap(),
        )
        .unwrap();
        fs::remove_file(file).unwrap();
        assert_eq!(service.owner().entries(ID), all);
    }

    fs::write(&files[1], &plain[1]).unwrap();
    fs::remove_file(files[1].with_extension("jsonl.zst")).unwrap();
    fs::File::options()
        .append(true)
        .open(&files[1])
        .unwrap()
        .write_all(prompt_line("resumed").as_bytes())
        .unwrap();
    assert_eq!(stream.next_contents(1), ["resumed"]);
    service.terminate();
    let after = machine.serve(&[]).owner().page(ID, "");
    assert_eq!(after["epoch"], before["epoch"]);
    assert_eq!(
        after["total"].as_u64(),
        before["total"].as_u64().map(|total| total + 4)
    );
}

#[test]
fn a_damaged_compressed_file_gives_its_readable_entries_and_a_damaged_one() {
    let machine = Machine::new();
    let path = machine
        .home
        .join(".codex/archived_sessions/rollout-2026-01-01T00-00-00-s.jsonl.zst");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let compressed = [
        zstd::encode_all(prompt_line("kept").as_bytes(), 1).unwrap(),
        b"nonsense".into(),
    ]
    .concat();
    fs::write(&path, compressed).unwrap();
    fs::File::open(&path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    let entries = machine.serve(&[]).owner().entries("s");
    assert_eq!(entries[0]["content"], "kept");
    assert_eq!(entries[1]["kind"], "damaged");
}

#[test]
fn commands_that_a_script_computes_are_shown_as_they_ran() {
    let machine = Machine::new();
    let path = machine
        .home
        .join(".codex/archived_sessions/rollout-2026-01-01T00-00-00-s.jsonl");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let script = |id: &str, input: &str| {
        json!({
            "type": "response_item",
            "payload": {"type": "custom_tool_call", "name": "exec", "call_id": id, "input": input},
        })
    };
    let output = |id: &str, text: &str| {
        json!({
            "type": "response_item",
            "payload": {"type": "custom_tool_call_output", "call_id": id, "output": text},
        })
    };
    let ran = |command: &str, code: i32| {
        let item = json!({
            "type": "CommandExecution",
            "id": command,
            "command": ["sh", "-c", command],
            "exit_code": code,
            "aggregated_output": command,
        });
        json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    };
    let records = [
        script(
            "1",
            "for (const cmd of list) await tools.exec_command({cmd})",
        ),
        ran("a", 1),
        output("1", "Script completed\nOutput:\ndone"),
        script(
            "2",
            "await Promise.all([tools.exec_command({cmd: 'b'}), tools.exec_command({cmd: 'c'})]); oops()",
        ),
        ran("c", 0),
        ran("b", 2),
        output("2", "Script failed\nOutput:\noops is not defined"),
    ];
    fs::write(&path, records.map(|record| format!("{record}\n")).concat()).unwrap();
    let entries = machine.serve(&[]).owner().entries("s");
    let shown: Vec<_> = entries
        .as_array()
        .unwrap()
        .iter()
        .skip(1)
        .map(|entry| json!([entry["content"], entry["tool"]["id"], entry["error"]]))
        .collect();
    let expected = json!([
        ["exec_command: a", "a", null],
        ["a", "a", true],
        ["done", "1", null],
        ["exec_command: b", "2", null],
        ["exec_command: c", "2#1", null],
        ["c", "2#1", null],
        ["b", "2", true],
        ["oops is not defined", null, null],
    ]);
    assert_eq!(json!(shown), expected);
}

#[test]
fn a_change_to_too_many_files_to_list_is_kept_as_text() {
    let machine = Machine::new();
    let path = machine
        .home
        .join(".codex/archived_sessions/rollout-2026-01-01T00-00-00-s.jsonl");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let changes: Value = (0..60_000)
        .map(|n| (format!("f{n}"), json!({"type": "add"})))
        .collect();
    let item = json!({"type": "FileChange", "id": "c", "changes": changes});
    let record = json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    fs::write(&path, format!("{record}\n")).unwrap();
    let call = machine
        .serve(&[])
        .owner()
        .get("/api/v1/transcripts/s/lines/0")
        .ok();
    assert_eq!(call["tool"]["input"], json!({"patch": changes.to_string()}));
}

#[test]
fn a_link_to_a_file_outside_the_sessions_folder_is_not_followed() {
    let machine = Machine::new();
    let home = machine.home.join(".codex");
    fs::create_dir_all(home.join("sessions")).unwrap();
    fs::write(
        home.join("history.jsonl"),
        prompt_line("private") + "{\"id\": \"t\", \"thread_name\": \"private\"}\n",
    )
    .unwrap();
    fs::write(
        home.join("sessions/rollout-2026-01-01T00-00-00-t.jsonl"),
        prompt_line("public"),
    )
    .unwrap();
    for link in [
        "sessions/rollout-2026-01-01T00-00-00-s.jsonl",
        "session_index.jsonl",
    ] {
        symlink(home.join("history.jsonl"), home.join(link)).unwrap();
    }
    let service = machine.serve(&[]);
    service.owner().get("/api/v1/transcripts/s").refused(404);
    assert_eq!(each(&service.owner().list(""), "/title"), ["public"]);
}
