//! Turns a script into a Claude Code file.

#![expect(clippy::disallowed_methods, reason = "these are the demo's own files")]

use std::{
    fs::{
        File, {self},
    },
    io::Write,
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{ingest::roots::Root, node::HarnessSession, support::time::Time};

/// Between the records that are there from the start.
const PAST_STEP_MS: i64 = 2300;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Script {
    id: String,
    title: String,
    cwd: String,
    branch: String,
    pub work_item: String,
    /// The pull request, of one that is finished.
    pub merged_as: Option<String>,
    minutes_ago: i64,
    past: Vec<Step>,
    /// Played live, over and over.
    #[serde(default)]
    live: Vec<Step>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    User(String),
    Thinking(String),
    Agent(String),
    /// A reply that ends the turn.
    Answer(String),
    Call(String, Value),
    Output(String),
    Failure(String),
}

pub(super) struct Player {
    pub script: Script,
    file: File,
    written: usize,
}

impl Player {
    pub fn begin(script: Script, root: &Root) -> anyhow::Result<Self> {
        let location = root.derive(&script.id.parse()?, &script.cwd);
        fs::create_dir_all(location.path().parent().unwrap_or(Path::new("")))?;
        let mut file = File::options()
            .append(true)
            .create(true)
            .open(location.path())?;
        writeln!(
            file,
            "{}",
            json!({"type": "ai-title", "aiTitle": script.title})
        )?;
        let (past, end) = (
            script.past.clone(),
            Time::now().0 - script.minutes_ago * 60_000,
        );
        let mut player = Self {
            script,
            file,
            written: 0,
        };
        for (index, step) in past.iter().enumerate() {
            player.write(
                step,
                Time(
                    end - (past.len() - index) as i64 * PAST_STEP_MS
                        + (index * index * 373 % 1900) as i64,
                ),
            )?;
        }
        Ok(player)
    }

    pub fn session(&self) -> HarnessSession {
        let Script { id, cwd, .. } = &self.script;
        HarnessSession {
            harness: "claude".into(),
            harness_session_id: id.clone(),
            cwd: cwd.clone(),
        }
    }

    pub fn step(&mut self) -> std::io::Result<()> {
        let Script { past, live, .. } = &self.script;
        let Some(index) = (self.written - past.len()).checked_rem(live.len()) else {
            return Ok(());
        };
        self.write(&live[index].clone(), Time::now())
    }

    fn write(&mut self, step: &Step, time: Time) -> std::io::Result<()> {
        let n = self.written;
        let reply = |block: Value, stop_reason: &str| {
            let usage = json!({"input_tokens": 12, "output_tokens": block.to_string().len() / 4, "cache_read_input_tokens": 14_000 + 600 * n.min(200)});
            (
                "assistant",
                json!({"id": format!("msg_{}_{n}", self.script.id), "model": "demo-model", "content": [block], "stop_reason": stop_reason, "usage": usage}),
            )
        };
        let result = |text: &str, failed: bool| {
            let block = json!({"type": "tool_result", "tool_use_id": format!("call_{}", n - 1), "content": text, "is_error": failed});
            ("user", json!({"content": [block]}))
        };
        let (kind, message) = match step {
            Step::User(text) => ("user", json!({"content": text})),
            Step::Thinking(text) => {
                reply(json!({"type": "thinking", "thinking": text}), "tool_use")
            }
            Step::Agent(text) => reply(json!({"type": "text", "text": text}), "tool_use"),
            Step::Answer(text) => reply(json!({"type": "text", "text": text}), "end_turn"),
            Step::Call(name, input) => reply(
                json!({"type": "tool_use", "id": format!("call_{n}"), "name": name, "input": input}),
                "tool_use",
            ),
            Step::Output(text) => result(text, false),
            Step::Failure(text) => result(text, true),
        };
        let Script {
            id, cwd, branch, ..
        } = &self.script;
        let record = json!({"type": kind, "sessionId": id, "cwd": cwd, "gitBranch": branch, "timestamp": time, "message": message});
        self.written += 1;
        self.file.write_all(format!("{record}\n").as_bytes())
    }
}
