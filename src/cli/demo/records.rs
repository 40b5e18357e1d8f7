//! Turns a demo session's steps into the records that its harness would write.

use serde_json::{Value, json};

use super::script::{DemoHarness, Script, Step};
use crate::support::time::Time;

const INPUT_TOKENS: usize = 12;

/// Returns the session's file, below its harness's root.
pub(super) fn file_name(
    Script {
        id, harness, cwd, ..
    }: &Script,
) -> String {
    let folder = cwd.replace('/', "-");
    match harness {
        DemoHarness::ClaudeCode => format!("{folder}/{id}.jsonl"),
        DemoHarness::Codex => format!("2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl"),
        DemoHarness::Pi => format!("-{folder}--/2026-01-01T00-00-00-000Z_{id}.jsonl"),
    }
}

/// Returns the records that a session's file begins with.
pub(super) fn header(script: &Script, time: Time) -> Vec<Value> {
    let Script {
        id,
        cwd,
        title,
        branch,
        model,
        ..
    } = script;
    match script.harness {
        DemoHarness::ClaudeCode => vec![json!({"type": "ai-title", "aiTitle": title})],
        DemoHarness::Codex => vec![
            json!({"type": "session_meta", "timestamp": time, "payload": {"id": id, "cwd": cwd, "git": {"branch": branch}}}),
            json!({"type": "turn_context", "timestamp": time, "payload": {"cwd": cwd, "model": model}}),
        ],
        DemoHarness::Pi => vec![
            json!({"type": "session", "version": 3, "id": id, "timestamp": time, "cwd": cwd}),
            json!({"type": "session_info", "name": title}),
        ],
    }
}

/// One step at its place in a session.
pub(super) struct PlayedStep<'a> {
    pub script: &'a Script,
    pub step: &'a Step,
    pub number: usize,
    pub time: Time,
}

impl PlayedStep<'_> {
    pub fn records(&self) -> Vec<Value> {
        match self.script.harness {
            DemoHarness::ClaudeCode => vec![self.claude_code_record()],
            DemoHarness::Codex => self.codex_records(),
            DemoHarness::Pi => vec![
                json!({"type": "message", "timestamp": self.time, "message": self.pi_message()}),
            ],
        }
    }

    /// A result has the id of the call in the step before it.
    fn call_id(&self) -> String {
        let is_call = matches!(self.step, Step::Call(..));
        format!("call_{}", self.number + usize::from(is_call))
    }

    fn failed(&self) -> bool {
        matches!(self.step, Step::Failure(_))
    }

    /// Returns invented counts of the output tokens and of those read from the cache.
    fn tokens(&self) -> (usize, usize) {
        (
            180 + self.number * 97 % 400,
            34_000 + 1600 * self.number.min(100),
        )
    }

    fn claude_code_record(&self) -> Value {
        let Script {
            id,
            cwd,
            branch,
            model,
            ..
        } = self.script;
        let (output, cached) = self.tokens();
        let reply = |block: Value, stop_reason: &str| {
            let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": output, "cache_read_input_tokens": cached});
            let id = format!("msg_{id}_{}", self.number);
            (
                "assistant",
                json!({"id": id, "model": model, "content": [block], "stop_reason": stop_reason, "usage": usage}),
            )
        };
        let (r#type, message) = match self.step {
            Step::User(text) => ("user", json!({"content": text})),
            Step::Thinking(text) => {
                reply(json!({"type": "thinking", "thinking": text}), "tool_use")
            }
            Step::Agent(text) => reply(json!({"type": "text", "text": text}), "tool_use"),
            Step::Answer(text) => reply(json!({"type": "text", "text": text}), "end_turn"),
            Step::Call(name, input) => reply(
                json!({"type": "tool_use", "id": self.call_id(), "name": name, "input": input}),
                "tool_use",
            ),
            Step::Output(text) | Step::Failure(text) => {
                let block = json!({"type": "tool_result", "tool_use_id": self.call_id(), "content": text, "is_error": self.failed()});
                ("user", json!({"content": [block]}))
            }
        };
        json!({"type": r#type, "sessionId": id, "cwd": cwd, "gitBranch": branch, "timestamp": self.time, "message": message})
    }

    fn pi_message(&self) -> Value {
        let (output, cached) = self.tokens();
        let reply = |block: Value, stop_reason: &str| {
            let usage = json!({"input": INPUT_TOKENS, "output": output, "cacheRead": cached});
            json!({"role": "assistant", "model": self.script.model, "content": [block], "stopReason": stop_reason, "usage": usage})
        };
        match self.step {
            Step::User(text) => json!({"role": "user", "content": text}),
            Step::Thinking(text) => reply(json!({"type": "thinking", "thinking": text}), "toolUse"),
            Step::Agent(text) => reply(json!({"type": "text", "text": text}), "toolUse"),
            Step::Answer(text) => reply(json!({"type": "text", "text": text}), "stop"),
            Step::Call(name, input) => reply(
                json!({"type": "toolCall", "id": self.call_id(), "name": name, "arguments": input}),
                "toolUse",
            ),
            Step::Output(text) | Step::Failure(text) => {
                let content = json!([{"type": "text", "text": text}]);
                json!({"role": "toolResult", "toolCallId": self.call_id(), "content": content, "isError": self.failed()})
            }
        }
    }

    fn codex_records(&self) -> Vec<Value> {
        let event = |payload: Value| json!({"type": "event_msg", "timestamp": self.time, "payload": payload});
        let item = |payload: Value| json!({"type": "response_item", "timestamp": self.time, "payload": payload});
        let say = |text: &str| event(json!({"type": "agent_message", "message": text}));
        match self.step {
            Step::User(text) => vec![event(json!({"type": "user_message", "message": text}))],
            Step::Thinking(text) => vec![item(
                json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]}),
            )],
            Step::Agent(text) => vec![say(text)],
            Step::Answer(text) => {
                let (output, cached) = self.tokens();
                let tokens = json!({"input_tokens": cached * 2, "cached_input_tokens": cached, "output_tokens": output});
                let counts = json!({"total_token_usage": tokens, "last_token_usage": tokens});
                vec![
                    say(text),
                    event(json!({"type": "token_count", "info": counts})),
                    event(json!({"type": "task_complete"})),
                ]
            }
            Step::Call(name, input) => {
                vec![item(
                    json!({"type": "function_call", "call_id": self.call_id(), "name": name, "arguments": input.to_string()}),
                )]
            }
            Step::Output(text) | Step::Failure(text) => {
                let output =
                    json!({"output": text, "metadata": {"exit_code": u8::from(self.failed())}});
                vec![item(
                    json!({"type": "function_call_output", "call_id": self.call_id(), "output": output.to_string()}),
                )]
            }
        }
    }
}
