//! What each of Copilot CLI's records becomes.

use std::collections::BTreeMap;

use super::schema::{Binary, Data, Line, Metrics, Permission, Tokens};
use crate::{
    ingest::harness::{
        Detail, Fact, Part, Record, TitleRank, TurnEvent,
        json::{Field, Shape},
        patch,
        record::EncodedImage,
        text::{is_nonzero_after, last_bytes},
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// This much silence after a reply ends the turn. An `assistant.turn_end` usually ends it sooner.
const REPLY_TIMEOUT_MS: u32 = 30_000;
/// Types of record that are only bookkeeping, and give no entry and no fact.
const IGNORED_TYPES: [&str; 14] = [
    "assistant.intent",
    "assistant.reasoning",
    "assistant.usage",
    "session.auto_mode_resolved",
    "session.compaction_start",
    "session.idle",
    "session.mode_changed",
    "session.permissions_changed",
    "session.plan_changed",
    "session.truncation",
    "session.usage_checkpoint",
    "session.workspace_file_changed",
    "skill.invoked",
    "system.message",
];
/// Types of record that start with one of these are ignored too.
const IGNORED_PREFIXES: [&str; 2] = ["hook.", "subagent."];

/// How many bytes at the end of a command's output are searched for its exit code.
const EXIT_TRAILER_BYTES: usize = 60;

pub(super) fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        key: line.id.key(),
        time: line.timestamp.time(),
        sidechain: line.agent_id.has_text(),
        ..Record::default()
    };
    let data = line.data.into_object();
    match &*line.r#type.str_or_empty() {
        "session.start" | "session.resume" => {
            let context = data.context.into_object();
            record.cwd = context.cwd.as_str();
            record.branch = context.branch.as_str();
            record.add_version(data.copilot_version);
            record.facts.push(Fact::Exited(false));
        }
        "session.shutdown" => record.facts.extend([
            Fact::TotalUsage(total_usage(data.model_metrics)),
            Fact::Turn(TurnEvent::Ended),
            Fact::Exited(true),
        ]),
        "session.usage_record" => {
            let tokens = data.usage.into_object();
            record.model = tokens.model.as_str();
            record.facts.push(Fact::Usage(record.key, usage(&tokens)));
        }
        "session.context_changed" => record.branch = data.branch.as_str(),
        "session.model_change" => record.model = data.new_model.as_str(),
        "session.title_changed" => record.add_title(TitleRank::Generated, data.title),
        "session.info" | "session.warning" => {
            record.add_entry(Kind::Notice, data.message.str_or_empty())
        }
        "session.error" => record.add_api_error(&data.message.str_or_empty()),
        "session.compaction_complete" if data.success.is_true() => {
            record.add_compaction(data.summary_content.non_empty_string())
        }
        "session.compaction_complete" => record.add_entry(Kind::Notice, "Compaction failed"),
        "session.task_complete" => record.add_turn_event(TurnEvent::Ended),
        "system.notification" => record.add_entry(Kind::Notification, data.content.str_or_empty()),
        "abort" => record.add_interrupt("Interrupted"),
        "user.message" => add_user_message(&mut record, data, detail),
        "assistant.turn_start" => record.add_turn_event(TurnEvent::Continued),
        // What Copilot calls a turn is one request to the model.
        "assistant.turn_end" => record.add_turn_event(TurnEvent::RoundEnded),
        "assistant.message" => add_assistant_message(&mut record, data, detail),
        "tool.execution_start" => {
            let call = call_part(data.tool_call_id, data.tool_name, data.arguments, detail);
            record.parts.push(call);
        }
        "tool.execution_complete" => add_tool_result(&mut record, data, detail),
        "tool.user_requested" => add_user_command(&mut record, &data),
        "permission.requested" => {
            add_permission_request(&mut record, &data.permission_request.into_object())
        }
        "permission.completed" => record.facts.push(Fact::Answered),
        name if is_ignored(name) => {}
        name => record.add_unknown_type(name),
    }
    record
}

fn is_ignored(name: &str) -> bool {
    IGNORED_TYPES.contains(&name)
        || IGNORED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Adds up the tokens that a shutdown reports for each model.
fn total_usage(model_metrics: Field) -> Usage {
    let by_model: BTreeMap<String, Shape<Metrics>> = model_metrics.parse().unwrap_or_default();
    by_model
        .into_values()
        .map(|metrics| usage(&metrics.into_object().usage.into_object()))
        .sum()
}

/// Copilot's input count includes cached tokens, which loggia counts separately.
fn usage(tokens: &Tokens) -> Usage {
    let cache_read = tokens.cache_read_tokens.u64_or_zero();
    let cache_write = tokens.cache_write_tokens.u64_or_zero();
    let all_input = tokens.input_tokens.u64_or_zero();
    Usage {
        input: all_input
            .saturating_sub(cache_read)
            .saturating_sub(cache_write),
        output: tokens.output_tokens.u64_or_zero(),
        cache_read,
        cache_write,
    }
}

fn images_in<'a>(binaries: Shape<'a, Binary<'a>>) -> Vec<EncodedImage<'a>> {
    binaries
        .into_items()
        .into_iter()
        .filter(|binary| {
            binary.mime_type.str_or_empty().starts_with("image/") && binary.data.has_text()
        })
        .map(|image| EncodedImage {
            media_type: image.mime_type,
            base64: image.data,
        })
        .collect()
}

fn add_user_message<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let text = data.content.content_for(detail);
    let images = images_in(data.attachments);
    if !data.content.has_text() && images.is_empty() {
        record.add_turn_event(TurnEvent::Continued);
    } else if record.sidechain || matches!(&*data.source.str_or_empty(), "" | "user") {
        record.add_prompt(text, images);
    } else {
        // Any other source means that Copilot sent the message in the user's name.
        record.add_entry(Kind::Context, text);
    }
}

/// Adds a shell command that the user ran directly.
fn add_user_command(record: &mut Record, data: &Data) {
    let arguments = data.arguments.to_value().unwrap_or_default();
    let tool_name = data.tool_name.str_or_empty();
    let command = arguments["command"].as_str().unwrap_or(&tool_name);
    record.add_entry(Kind::Command, format!("! {command}"));
}

fn add_permission_request(record: &mut Record, request: &Permission) {
    let descriptions = [
        request.full_command_text,
        request.file_name,
        request.path,
        request.url,
        request.intention,
        request.kind,
    ];
    let subject = descriptions
        .into_iter()
        .find_map(Field::non_empty_string)
        .unwrap_or("a tool".into());
    let mut part = Part::of_kind(Kind::Notice, format!("Asks permission for {subject}"));
    part.awaits_user = true;
    record.parts.push(part);
}

fn add_assistant_message<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    record.add_text_entry(EntryType::Thinking, data.reasoning_text, detail);
    record.add_text_entry(EntryType::Agent, data.content, detail);
    let requests = data.tool_requests.into_items();
    record.add_turn_event(if requests.is_empty() {
        TurnEvent::Replied(REPLY_TIMEOUT_MS)
    } else {
        TurnEvent::Continued
    });
    let calls = requests.iter().map(|request| {
        call_part(
            request.tool_call_id,
            request.name,
            request.arguments,
            detail,
        )
    });
    record.parts.extend(calls);
    record.model = data.model.as_str();
    // Older versions report input and cached tokens only when they shut down.
    let usage = Usage {
        output: data.output_tokens.u64_or_zero(),
        ..Usage::default()
    };
    record.facts.push(Fact::FallbackUsage(record.key, usage));
}

/// A call is written twice: in the model's message, and when it starts to run. The first is kept.
fn call_part<'a>(id: Field, name: Field, arguments: Field, detail: Detail) -> Part<'a> {
    let id = id.str_or_empty();
    let name = name.str_or_empty();
    let kind = tool_kind(&name);
    let part = if name == "apply_patch" && arguments.has_text() {
        let input = || patch::to_tool_input(&arguments.str_or_empty());
        tool_call::from_value(id.to_string(), &name, kind, input, detail)
    } else {
        tool_call::from_json(id.to_string(), &name, kind, arguments.json(), detail)
    };
    part.deduplicated("call", &id)
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "view" => ToolKind::Read,
        "create" | "edit" | "apply_patch" => ToolKind::Edit,
        "grep" | "glob" | "rg" | "web_search" => ToolKind::Search,
        "bash" | "powershell" | "read_bash" | "write_bash" | "stop_bash" => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "task" => ToolKind::Agent,
        "ask_user" | "exit_plan_mode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

fn add_tool_result<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let outcome = data.result.into_object();
    // A command that exits with an error still has `success: true`.
    let exited_with_error = match data.shell_execution.into_object().exit_code.parse::<i64>() {
        Some(code) => code != 0,
        None => ends_with_error_code(outcome.content),
    };
    let failed = exited_with_error || data.success.json() == Some("false");
    let output = if outcome.content.has_text() {
        outcome.content
    } else {
        data.error.into_object().message
    };
    let text = output.content_for(detail);
    if data.is_user_requested.is_true() {
        record.add_shell_output(text, failed);
        return;
    }
    let id = data.tool_call_id.str_or_empty();
    let mut part = Part::tool_result(id.to_string(), text, failed).deduplicated("result", &id);
    part.images = images_in(outcome.binary_results_for_llm);
    record.parts.push(part);
}

/// Older versions give the exit code only in a last line, such as `<exited with exit code 1>`.
fn ends_with_error_code(output: Field) -> bool {
    let end = last_bytes(output.json_or_empty(), EXIT_TRAILER_BYTES);
    end.rsplit_once('<').is_some_and(|(_, trailer)| {
        trailer.ends_with(">\"") && is_nonzero_after(trailer, "with exit code") == Some(true)
    })
}
