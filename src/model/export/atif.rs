//! Writes a transcript in the Agent Trajectory Interchange Format (ATIF), version 1.8.
//!
//! ATIF has one step for each prompt or response. A response is several entries in loggia (its
//! thinking, its text, its calls and their results), so this file groups them again.

use serde::Serialize;
use serde_json::{Value, json};

use super::{ExportFormat, pairing::Item};
use crate::{
    model::{Entry, EntryType, Summary, Tool, sanitized_json},
    support::time::Time,
};

const MAX_CALLS_PER_STEP: usize = 64;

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
    extra: Value,
    #[serde(skip)]
    sidechain: bool,
    /// The `n` of the step's first result. A call that comes after it belongs to a later response.
    #[serde(skip)]
    first_result_n: Option<u64>,
}

/// The results of a step's calls.
#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

/// Groups items into steps, and writes each step when it is complete.
#[derive(Default)]
pub(super) struct StepWriter {
    /// The step that later items may still belong to.
    current: Option<Step>,
    steps_written: u64,
}

/// Returns the object without its null fields.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Returns the start of the document, up to the first step.
pub(super) fn header(summary: &Summary) -> String {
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
    let agent = json!({
        "name": runtime,
        "version": runtime_version.as_deref().unwrap_or("unknown"),
        "model_name": model,
    });
    let extra = json!({"title": title, "cwd": cwd, "branch": branch, "parent": parent});
    let document = json!({
        "schema_version": "ATIF-v1.8",
        "session_id": id,
        "trajectory_id": id,
        "agent": without_nulls(agent),
        "extra": without_nulls(extra),
    });
    let mut text = sanitized_json(&document);
    // Remove the closing brace, so that the steps can be streamed into the same object.
    text.pop();
    text + ",\"steps\":[\n"
}

impl Step {
    fn starting_with(entry: &Entry) -> Self {
        let source = match entry.known_type() {
            EntryType::User => "user",
            EntryType::System | EntryType::ToolResult => "system",
            _ => "agent",
        };
        let extra = without_nulls(json!({
            "n": entry.n,
            "kind": entry.kind,
            "rewind": entry.rewind,
            "sidechain": entry.sidechain.then_some(true),
        }));
        Self {
            timestamp: entry.time,
            source,
            extra,
            sidechain: entry.sidechain,
            ..Self::default()
        }
    }

    /// Returns whether the entry is part of the same response as this step. A response's thinking
    /// comes first, then its text, and then its calls.
    fn can_include(&self, entry: &Entry) -> bool {
        let fits = match entry.known_type() {
            EntryType::Agent => self.message.is_empty() && self.tool_calls.is_empty(),
            EntryType::ToolCall => {
                self.tool_calls.len() < MAX_CALLS_PER_STEP
                    && self.first_result_n.is_none_or(|n| entry.n < n)
            }
            _ => false,
        };
        fits && self.source == "agent" && self.sidechain == entry.sidechain
    }

    /// Adds a tool's result. `call` is `None` if the result could not be paired with its call.
    fn add_result(&mut self, call: Option<&Entry>, result: &Entry) {
        let subagent = call.and_then(|call| call.subagent.as_ref()).map(|id| {
            let path = format!("{id}.{}", ExportFormat::Atif.extension());
            json!([{"session_id": id, "trajectory_path": path}])
        });
        self.first_result_n = Some(self.first_result_n.map_or(result.n, |n| n.min(result.n)));
        self.observation.results.push(without_nulls(json!({
            "source_call_id": call.and_then(|call| Some(&call.tool.as_ref()?.id)),
            "content": result.content,
            "subagent_trajectory_ref": subagent,
            "extra": result.error.then(|| json!({"error": true})),
        })));
    }
}

impl StepWriter {
    /// Adds the item to the current step, after writing that step out if the item starts a new one.
    pub fn add(&mut self, Item { entry, result }: Item, out: &mut String) {
        if let Some(finished) = self.current.take_if(|step| !step.can_include(&entry)) {
            self.write_step(finished, out);
        }
        let step = self
            .current
            .get_or_insert_with(|| Step::starting_with(&entry));
        match (entry.known_type(), &entry.tool) {
            (EntryType::Thinking, _) => step.reasoning_content = Some(entry.content),
            (EntryType::ToolResult, _) => step.add_result(None, &entry),
            (EntryType::ToolCall, Some(tool)) => {
                step.tool_calls.push(tool_call(tool));
                if let Some(result) = &result {
                    step.add_result(Some(&entry), result);
                }
            }
            _ => step.message = entry.content,
        }
    }

    /// Writes the last step and the totals, which ends the document.
    pub fn finish(&mut self, summary: &Summary, out: &mut String) {
        // ATIF requires at least one step, so an empty transcript gets an empty one.
        let last_step = self.current.take().unwrap_or_else(|| Step {
            source: "system",
            extra: json!({}),
            ..Step::default()
        });
        self.write_step(last_step, out);

        let usage = summary.usage;
        let prompt_tokens = usage
            .input
            .saturating_add(usage.cache_read)
            .saturating_add(usage.cache_write);
        let metrics = without_nulls(json!({
            "total_prompt_tokens": prompt_tokens,
            "total_completion_tokens": usage.output,
            "total_cached_tokens": usage.cache_read,
            "total_cost_usd": summary.cost_usd,
            "total_steps": self.steps_written,
        }));
        *out += &format!("\n],\"final_metrics\":{metrics}}}\n");
    }

    fn write_step(&mut self, mut step: Step, out: &mut String) {
        if self.steps_written > 0 {
            *out += ",\n";
        }
        self.steps_written += 1;
        step.step_id = self.steps_written;
        *out += &sanitized_json(&step);
    }
}

fn tool_call(tool: &Tool) -> Value {
    // ATIF requires the arguments to be an object.
    let arguments = match tool.parse_input() {
        Some(input) if input.is_object() => input,
        Some(input) => json!({"input": input}),
        None => json!({}),
    };
    let name = tool.name.as_deref().unwrap_or_default();
    json!({"tool_call_id": tool.id, "function_name": name, "arguments": arguments})
}
