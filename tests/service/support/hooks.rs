//! Runs `loggia hook` on recorded payloads, and writes small sessions of every harness.

use std::{
    fs,
    io::{Seek, Write},
};

use super::{CWD, Machine, Process, Value, fixture, json};

/// A recorded payload, such as `codex/SessionEnd`, for this session and with these fields changed.
pub fn hook_payload(name: &str, session: &str, changes: Value) -> Value {
    let text = fs::read(fixture(&format!("hooks/{name}.json"))).unwrap();
    let mut payload: Value = serde_json::from_slice(&text).unwrap();
    let id_field = if name.starts_with("copilot") {
        "sessionId"
    } else {
        "session_id"
    };
    payload[id_field] = json!(session);
    payload
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    payload
}

impl Machine {
    /// Starts a hook with no `--runtime`, so that it must tell the harness from the payload.
    pub fn start_hook(&self, name: &str, session: &str, changes: Value) -> Process {
        let mut input = tempfile::tempfile().unwrap();
        write!(input, "{}", hook_payload(name, session, changes)).unwrap();
        input.rewind().unwrap();
        let (_, event) = name.split_once('/').unwrap();
        Process::start(self.command(&["hook", "--event", event]).stdin(input))
    }

    /// Runs a hook, and checks that it exits at once, in silence.
    #[track_caller]
    pub fn run_hook(&self, name: &str, session: &str, changes: Value) {
        let mut hook = self.start_hook(name, session, changes);
        assert!(hook.status().success());
        assert_eq!(hook.line(), None);
    }

    /// Writes a session of any harness that is in the middle of its first turn, and returns its id.
    pub fn open_session(&self, runtime: &str) -> String {
        if runtime == "claude-code" {
            return self.transcript(&["go"]).id;
        }
        let (now, id) = (
            jiff::Timestamp::now(),
            format!("{:08x}-0000-4000-8000-000000000000", runtime.len()),
        );
        let (path, records) = match runtime {
            "codex" => (
                format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl"),
                json!([
                    {"timestamp": now, "type": "session_meta", "payload": {"id": id, "cwd": CWD, "cli_version": "0.177.3"}},
                    {"timestamp": now, "type": "event_msg", "payload": {"type": "task_started"}},
                    {"timestamp": now, "type": "response_item", "payload": {
                        "type": "function_call", "name": "exec_command", "call_id": "call_1", "arguments": "{\"cmd\": \"touch a-cx\"}",
                    }},
                ]),
            ),
            "gemini-cli" => (
                format!(
                    ".gemini/tmp/shop/chats/session-2026-01-01T00-00-{}.jsonl",
                    &id[..8]
                ),
                json!([
                    {"sessionId": id, "projectHash": "0", "startTime": now},
                    {"id": "1", "timestamp": now, "type": "user", "content": [{"text": "go"}]},
                ]),
            ),
            "copilot-cli" => (
                format!(".copilot/session-state/{id}/events.jsonl"),
                json!([
                    {"type": "user.message", "id": "1", "timestamp": now, "data": {"content": "go"}},
                    {"type": "assistant.turn_start", "id": "2", "timestamp": now, "data": {}},
                ]),
            ),
            "pi" => (
                format!(".pi/agent/sessions/shop/2026-01-01T00-00-00-000Z_{id}.jsonl"),
                json!([
                    {"type": "session", "id": id, "timestamp": now, "cwd": CWD},
                    {"type": "message", "id": "1", "timestamp": now, "message": {"role": "user", "content": "go"}},
                ]),
            ),
            other => panic!("no session is known for {other}"),
        };
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let lines = records
            .as_array()
            .unwrap()
            .iter()
            .map(|record| format!("{record}\n"));
        fs::write(path, lines.collect::<String>()).unwrap();
        id
    }
}
