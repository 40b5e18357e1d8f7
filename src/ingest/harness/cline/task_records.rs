//! What each of the records that are made from a task's items becomes.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{
    ingest::harness::{
        Detail, Part, Record, TurnEvent,
        content::{Content, tool_result},
        json::{Field, schema},
        record::EncodedImage,
        tool_call, tool_names,
    },
    model::{EntryType, Kind, ToolKind},
    support::json::parse_bounded,
};

pub(super) const TYPE: &str = "item";
pub(super) const START: &str = r#"{"type":"item""#;
/// A result says that its tool failed only in words like these.
const FAILURES: [&str; 4] = [
    "Command failed",
    "The tool execution failed",
    "The user denied this operation",
    "Error executing",
];
/// Items whose kinds start with these words repeat others, or only decorate the interface.
const IGNORED: [&str; 14] = [
    "api_req_",
    "browser_action",
    "checkpoint_",
    "clineignore_",
    "generate_explanation",
    "hook",
    "info",
    "load_mcp_",
    "mcp_",
    "rooignore_",
    "shell_integration_",
    "subagent_usage",
    "task_progress",
    "user_feedback_diff",
];
static REPLACEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?ms)^[-<]{3,} SEARCH>?\n(?::start_line:\d+\n-+\n)?(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE";
    Regex::new(pattern).expect("the pattern is valid")
});

schema! { "camelCase";
    Line { kind, ts, call, text, images }
}

pub(super) fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.ts.epoch_time(),
        ..Record::default()
    };
    let text = line.text.str_or_empty();
    match &*line.kind.str_or_empty() {
        "task" | "user_feedback" => {
            let images = line
                .images
                .items()
                .into_iter()
                .map(EncodedImage::from_data_url)
                .collect();
            record.add_prompt_of(Content {
                text: text.into(),
                images,
            });
        }
        "text" => record.add_text_entry(EntryType::Agent, line.text, detail),
        "reasoning" => record.add_text_entry(EntryType::Thinking, line.text, detail),
        "completion_result" | "plan_mode_respond" => {
            let reply = Field::of(&text).get("response").non_empty_string();
            record.add_decoded_entry(EntryType::Agent, reply.unwrap_or(text.into()));
            record.add_turn_event(TurnEvent::Ended);
        }
        "result" => {
            let failed = FAILURES.iter().any(|start| text.starts_with(start));
            record
                .parts
                .push(tool_result(line.call, line.text, failed, detail));
        }
        kind if line.call.is_present() => record.parts.push(call(line.call, kind, &text, detail)),
        "api_req_started" => record.add_turn_event(TurnEvent::Continued),
        "api_req_failed" | "mistake_limit_reached" => record.add_api_error(&text),
        "cancelled" => record.add_interrupt("Interrupted"),
        "resume_task" | "resume_completed_task" => record.add_turn_event(TurnEvent::Ended),
        "condense" | "condense_context" | "summarize_task" => {
            record.add_compaction(line.text.non_empty_string())
        }
        "error" | "error_retry" | "diff_error" | "new_task" | "act_mode_respond" => {
            record.add_entry_of(Kind::Notice, Content::of(line.text))
        }
        other if IGNORED.iter().any(|start| other.starts_with(start)) => {}
        other => record.add_unknown_type(other),
    }
    record
}

/// A command's text is the command, and any other call's is the JSON of its arguments.
fn call<'a>(id: Field, kind: &str, text: &str, detail: Detail) -> Part<'a> {
    let arguments = parse_bounded(text).filter(Value::is_object);
    let (name, input) = match (kind, arguments) {
        // Older versions mark a command that the model itself thought risky.
        ("command", _) => (
            "execute_command".into(),
            json!({"command": text.trim_end_matches("REQ_APP")}),
        ),
        ("followup", arguments) => (
            "ask_followup_question".into(),
            arguments.unwrap_or(json!({"question": text})),
        ),
        (_, Some(arguments)) => (
            arguments["tool"].as_str().unwrap_or(kind).to_owned(),
            arguments,
        ),
        (_, None) => (kind.into(), json!({"url": text})),
    };
    let (kind, input) = match &*name {
        "editedExistingFile" | "newFileCreated" | "appliedDiff" => {
            (ToolKind::Edit, edit_input(&input))
        }
        _ => (tool_names::tool_kind(&name), input),
    };
    tool_call::from_json(
        id.str_or_empty().into(),
        &name,
        kind,
        Some(&input.to_string()),
        detail,
    )
}

/// An edit's content is a list of blocks to search for and replace, or else the whole file.
fn edit_input(arguments: &Value) -> Value {
    let content = arguments["diff"].as_str().or(arguments["content"].as_str());
    let to_edit = |block: regex::Captures| json!({"old_string": block[1], "new_string": block[2]});
    let edits: Vec<_> = REPLACEMENT
        .captures_iter(content.unwrap_or_default())
        .map(to_edit)
        .collect();
    match content {
        _ if !edits.is_empty() => json!({"path": arguments["path"], "edits": edits}),
        Some(diff) if diff.starts_with("@@") => json!({"path": arguments["path"], "patch": diff}),
        _ => json!({"path": arguments["path"], "content": content}),
    }
}
