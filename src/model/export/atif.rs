//! The Agent Trajectory Interchange Format, v1.8. A step is one response, with its calls' results.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ExportFormat, Item};
use crate::{
    model::{Entry, EntryType, Summary, sanitized_json},
    support::time::Time,
};

const CALLS_IN_A_STEP: usize = 64;

#[derive(Default, Serialize)]
struct Step {
    step_id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Time>,
    source: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    observation: Observation,
    extra: Map<String, Value>,
    #[serde(skip)]
    sidechain: bool,
    /// The `n` of its first result. A call after that is from another response.
    #[serde(skip)]
    answered_at: Option<u64>,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Steps {
    open: Option<Step>,
    written: u64,
}

/// An object without the fields that have no value.
fn filled(mut object: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

pub(super) fn opening(summary: &Summary) -> String {
    let Summary {
        id,
        runtime,
        runtime_version,
        model,
        title,
        cwd,
        branch,
        parent,
        ..
    } = summary;
    let head = json!({
        "schema_version": "ATIF-v1.8", "session_id": id, "trajectory_id": id,
        "agent": filled(json!({"name": runtime, "version": runtime_version.as_deref().unwrap_or("unknown"), "model_name": model})),
        "extra": filled(json!({"title": title, "cwd": cwd, "branch": branch, "parent": parent})),
    });
    let mut text = sanitized_json(&head);
    text.pop();
    text + ",\"steps\":[\n"
}

impl Step {
    fn begun_by(entry: &Entry) -> Self {
        let source = match entry.known_type() {
            EntryType::User => "user",
            EntryType::System | EntryType::ToolResult => "system",
            _ => "agent",
        };
        let extra = json!({"n": entry.n, "kind": entry.kind, "rewind": entry.rewind, "sidechain": entry.sidechain.then_some(true)});
        let Value::Object(extra) = filled(extra) else {
            unreachable!()
        };
        Self {
            timestamp: entry.time,
            source,
            extra,
            sidechain: entry.sidechain,
            ..Self::default()
        }
    }

    fn takes(&self, entry: &Entry) -> bool {
        let fits = match entry.known_type() {
            EntryType::Agent => self.message.is_empty() && self.tool_calls.is_empty(),
            EntryType::ToolCall => {
                self.tool_calls.len() < CALLS_IN_A_STEP
                    && self.answered_at.is_none_or(|n| entry.n < n)
            }
            _ => false,
        };
        fits && self.source == "agent" && self.sidechain == entry.sidechain
    }

    fn observe(&mut self, call: Option<&Entry>, result: &Entry) {
        let subagent = call.and_then(|call| call.subagent.as_ref()).map(|id| {
            json!([{"session_id": id, "trajectory_path": format!("{id}.{}", ExportFormat::Atif.extension())}])
        });
        self.answered_at = self.answered_at.into_iter().chain([result.n]).min();
        self.observation.results.push(filled(json!({
            "source_call_id": call.and_then(|call| Some(&call.tool.as_ref()?.id)),
            "content": result.content,
            "subagent_trajectory_ref": subagent,
            "extra": result.error.then(|| json!({"error": true})),
        })));
    }
}

impl Steps {
    pub fn add(&mut self, Item { entry, result }: Item, out: &mut String) {
        if self.open.as_ref().is_some_and(|step| !step.takes(&entry)) {
            self.write(out);
        }
        let step = self.open.get_or_insert_with(|| Step::begun_by(&entry));
        match (entry.known_type(), &entry.tool) {
            (EntryType::Thinking, _) => step.reasoning_content = Some(entry.content),
            (EntryType::ToolResult, _) => step.observe(None, &entry),
            (EntryType::ToolCall, Some(tool)) => {
                let arguments = tool.input_tree().map_or(json!({}), |input| {
                    if input.is_object() {
                        input
                    } else {
                        json!({"input": input})
                    }
                });
                let name = tool.name.as_deref().unwrap_or_default();
                step.tool_calls.push(
                    json!({"tool_call_id": tool.id, "function_name": name, "arguments": arguments}),
                );
                result
                    .iter()
                    .for_each(|result| step.observe(Some(&entry), result));
            }
            _ => step.message = entry.content,
        }
    }

    /// The format wants at least one step, so an empty transcript gets an empty one.
    fn write(&mut self, out: &mut String) {
        self.written += 1;
        let step = self.open.take().unwrap_or(Step {
            source: "system",
            ..Step::default()
        });
        out.extend([
            if self.written > 1 { ",\n" } else { "" },
            &sanitized_json(&Step {
                step_id: self.written,
                ..step
            }),
        ]);
    }

    pub fn close(
        &mut self,
        Summary {
            usage, cost_usd, ..
        }: &Summary,
        out: &mut String,
    ) {
        self.write(out);
        let metrics = json!({
            "total_prompt_tokens": usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write),
            "total_completion_tokens": usage.output,
            "total_cached_tokens": usage.cache_read,
            "total_cost_usd": cost_usd,
            "total_steps": self.written,
        });
        *out += &format!("\n],\"final_metrics\":{}}}\n", filled(metrics));
    }
}
