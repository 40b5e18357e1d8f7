//! Writes a demo session's script to a file, as the records that Claude Code would write.

#![expect(clippy::disallowed_methods, reason = "these are the demo's own files")]

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ingest::{harness::claude_code_session_path, roots::Root},
    node::HarnessSession,
    support::time::Time,
};

/// The average time between two of the records that are in the file from the start.
const PAST_STEP_INTERVAL_MS: i64 = 2300;

/// One session of `sessions.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Script {
    id: String,
    title: String,
    cwd: String,
    branch: String,
    pub work_item: String,
    /// The number of the pull request, if the session's work is finished.
    pub merged_as: Option<String>,
    /// How long ago the past steps ended.
    minutes_ago: i64,
    /// The steps that are in the file from the start.
    past: Vec<Step>,
    /// The steps that are appended while the demo runs, in an endless loop.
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
    /// A tool's name and its input.
    Call(String, Value),
    /// The result of the call in the step before.
    Output(String),
    /// The result of the call in the step before, which failed.
    Failure(String),
}

pub(super) struct Player {
    pub script: Script,
    file: File,
    steps_written: usize,
}

impl Player {
    /// Creates the session's file under `root`, and writes its title and its past steps.
    pub fn new(script: Script, root: &Root) -> anyhow::Result<Self> {
        let location = claude_code_session_path(root, &script.id.parse()?, &script.cwd)
            .context("a demo session has no valid file name")?;
        fs::create_dir_all(location.path().parent().unwrap_or(Path::new("")))?;
        let mut file = File::options()
            .append(true)
            .create(true)
            .open(location.path())?;
        let title_record = json!({"type": "ai-title", "aiTitle": script.title});
        writeln!(file, "{title_record}")?;
        let mut player = Self {
            script,
            file,
            steps_written: 0,
        };
        player.write_past_steps()?;
        Ok(player)
    }

    fn write_past_steps(&mut self) -> std::io::Result<()> {
        let steps = self.script.past.clone();
        let end_ms = Time::now().0 - self.script.minutes_ago * 60_000;
        for (index, step) in steps.iter().enumerate() {
            let steps_left = (steps.len() - index) as i64;
            // Uneven gaps look natural. The jitter is below the interval, so the order is kept.
            let jitter_ms = (index * index * 373 % 1900) as i64;
            let time = Time(end_ms - steps_left * PAST_STEP_INTERVAL_MS + jitter_ms);
            self.write_step(step, time)?;
        }
        Ok(())
    }

    pub fn session(&self) -> HarnessSession {
        let Script { id, cwd, .. } = &self.script;
        HarnessSession {
            harness: "claude".into(),
            harness_session_id: id.clone(),
            cwd: cwd.clone(),
        }
    }

    /// Appends the next live step, if the script has any.
    pub fn write_next_live_step(&mut self) -> std::io::Result<()> {
        let Script { past, live, .. } = &self.script;
        if live.is_empty() {
            return Ok(());
        }
        let step = live[(self.steps_written - past.len()) % live.len()].clone();
        self.write_step(&step, Time::now())
    }

    fn write_step(&mut self, step: &Step, time: Time) -> std::io::Result<()> {
        let record_type = match step {
            Step::User(_) | Step::Output(_) | Step::Failure(_) => "user",
            Step::Thinking(_) | Step::Agent(_) | Step::Answer(_) | Step::Call(..) => "assistant",
        };
        let record = json!({
            "type": record_type,
            "sessionId": self.script.id,
            "cwd": self.script.cwd,
            "gitBranch": self.script.branch,
            "timestamp": time,
            "message": self.message(step),
        });
        self.steps_written += 1;
        self.file.write_all(format!("{record}\n").as_bytes())
    }

    /// Returns the `message` field of the step's record.
    fn message(&self, step: &Step) -> Value {
        match step {
            Step::User(text) => json!({"content": text}),
            Step::Thinking(text) => {
                self.reply(json!({"type": "thinking", "thinking": text}), "tool_use")
            }
            Step::Agent(text) => self.reply(json!({"type": "text", "text": text}), "tool_use"),
            Step::Answer(text) => self.reply(json!({"type": "text", "text": text}), "end_turn"),
            Step::Call(name, input) => {
                let id = format!("call_{}", self.steps_written);
                let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
                self.reply(block, "tool_use")
            }
            Step::Output(text) | Step::Failure(text) => {
                let block = json!({
                    "type": "tool_result",
                    "tool_use_id": format!("call_{}", self.steps_written - 1),
                    "content": text,
                    "is_error": matches!(step, Step::Failure(_)),
                });
                json!({"content": [block]})
            }
        }
    }

    /// Returns a model's message with one content block, and invented token counts.
    fn reply(&self, block: Value, stop_reason: &str) -> Value {
        let usage = json!({
            "input_tokens": 12,
            "output_tokens": block.to_string().len() / 4,
            "cache_read_input_tokens": 14_000 + 600 * self.steps_written.min(200),
        });
        json!({
            "id": format!("msg_{}_{}", self.script.id, self.steps_written),
            "model": "demo-model",
            "content": [block],
            "stop_reason": stop_reason,
            "usage": usage,
        })
    }
}
