//! The form of a session in `sessions.json`.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Script {
    pub id: String,
    pub harness: DemoHarness,
    pub model: String,
    pub title: String,
    pub cwd: String,
    pub branch: String,
    pub work_item: String,
    /// The number of the pull request, if the session's work is finished.
    pub merged_as: Option<String>,
    /// How long ago the past steps ended.
    pub minutes_ago: i64,
    /// The steps that are in the file from the start.
    pub past: Vec<Step>,
    /// The steps that are appended while the demo runs, in an endless loop.
    #[serde(default)]
    pub live: Vec<Step>,
    /// If the last past step is a call that waits for the user, this is the reply to their answer.
    pub after_answer: Option<String>,
}

#[derive(Clone, Copy, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum DemoHarness {
    ClaudeCode,
    Codex,
    Pi,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Step {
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
