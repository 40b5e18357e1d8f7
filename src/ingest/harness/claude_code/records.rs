//! What each of Claude Code's records becomes.

use serde_json::Value;

use super::{
    content::{self, TextsAndImages, join_lines},
    ids::subagent_id,
    schema::{Block, Content, Line, Message, Tokens, ToolUseResult},
    user_text::{self, UserText},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Part, Record, TitleRank, TurnEvent,
        json::{Field, Shape},
        text::file_name,
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// Types of record that are only bookkeeping, and give no entry and no fact.
const IGNORED_TYPES: [&str; 14] = [
    "agent-name",
    "atis-latch",
    "call-started",
    "declined-call",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "summary",
    "tools-used",
    "worktree-state",
];
/// Types of record that start with one of these are ignored too.
const IGNORED_PREFIXES: [&str; 2] = ["api-request", "file-history-"];
/// Older versions often give no stop reason, so this much silence after a reply ends the turn.
const REPLY_TIMEOUT_MS: u32 = 30_000;

pub(super) fn interpret<'a>(
    line: &mut Line<'a>,
    identity: &Identity,
    detail: Detail,
) -> Record<'a> {
    let mut record = Record {
        key: line.uuid.key(),
        parent: line.parent_uuid.key(),
        time: line.timestamp.time(),
        // Every record in a subagent's own file has `isSidechain`, so it is ignored there.
        sidechain: line.is_sidechain.is_true() && identity.id == identity.top,
        cwd: line.cwd.as_str(),
        branch: line.git_branch.as_str(),
        ..Record::default()
    };
    let message = std::mem::take(&mut line.message).into_object();
    match &*line.r#type.str_or_empty() {
        "user" => add_user_message(&mut record, line, message.content, identity, detail),
        "assistant" => add_assistant_message(&mut record, line, message, detail),
        "system" => add_system_message(&mut record, line),
        "attachment" => add_attachment(&mut record, line),
        "custom-title" => record.add_title(TitleRank::Chosen, line.custom_title),
        "ai-title" => record.add_title(TitleRank::Generated, line.ai_title),
        "cost-state" => {
            if let Some(cost) = line.total_cost_usd.parse() {
                record.facts.push(Fact::CostUsd(cost));
            }
        }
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

/// A `user` record holds tool results, text, or both.
fn add_user_message<'a>(
    record: &mut Record<'a>,
    line: &mut Line<'a>,
    mut content: Content<'a>,
    identity: &Identity,
    detail: Detail,
) {
    if let Shape::Array(blocks) = &mut content {
        let results = blocks.extract_if(.., |block| block.r#type.str_or_empty() == "tool_result");
        record
            .parts
            .extend(results.map(|block| tool_result(block, detail)));
        let details = std::mem::take(&mut line.tool_use_result).into_object();
        add_result_details(record, &details, identity);
    }
    let has_results = !record.parts.is_empty();
    let mut turn_event = None;
    if let Some(text) = user_text_in(line, content) {
        record.parts.push(text.part);
        turn_event = text.turn_event;
    }
    // The model goes on after a tool's result, unless the user interrupted it.
    if has_results && turn_event != Some(TurnEvent::Ended) {
        turn_event = Some(TurnEvent::Continued);
    }
    if let Some(event) = turn_event {
        record.add_turn_event(event);
    }
    if !has_results {
        record.add_version(line.version);
    }
}

/// A prompt that is typed during a turn is recorded only as a `queued_command` attachment.
fn add_attachment<'a>(record: &mut Record<'a>, line: &mut Line<'a>) {
    let attachment = std::mem::take(&mut line.attachment).into_object();
    if attachment.r#type.str_or_empty() == "queued_command"
        && let Some(text) = user_text_in(line, attachment.prompt.parse().unwrap_or_default())
    {
        record.parts.push(text.part);
    }
}

/// Makes one entry of the text and images that were sent in the user's name, if there are any.
fn user_text_in<'a>(line: &Line, content: Content<'a>) -> Option<UserText<'a>> {
    let TextsAndImages { texts, images } = content::split(content);
    if texts.iter().all(|text| text.is_empty()) && images.is_empty() {
        return None;
    }
    let mut text = if line.is_compact_summary.is_true() {
        UserText::of_kind(Kind::Summary, join_lines(&texts))
    } else if line.is_meta.is_true() {
        UserText::of_kind(Kind::Context, join_lines(&texts))
    } else {
        user_text::classify(&texts, &images)
    };
    text.part.images = images;
    Some(text)
}

fn tool_result(block: Block<'_>, detail: Detail) -> Part<'_> {
    let output = match detail {
        Detail::Full => content::split(block.content.parse().unwrap_or_default()),
        Detail::Outline => TextsAndImages::default(),
    };
    let call_id = block.tool_use_id.str_or_empty().into();
    let mut part = Part::tool_result(call_id, join_lines(&output.texts), block.is_error.is_true());
    part.images = output.images;
    part
}

/// Applies `toolUseResult`, which may name a file of output or a subagent. It does not say which
/// result it describes, so it is used only if the record has exactly one.
fn add_result_details(record: &mut Record, details: &ToolUseResult, identity: &Identity) {
    let [result] = &mut record.parts[..] else {
        return;
    };
    if let Some(path) = details.persisted_output_path.as_str() {
        // An agent can write to its own transcript, so only the file's name is trusted.
        result.output_file = Some(file_name(&path).into());
        result.cut = Some(details.persisted_output_size.u64_or_zero()).filter(|size| *size > 0);
    }
    if let Some(id) = subagent_id(&identity.top, &details.agent_id.str_or_empty())
        && let Some(call) = &result.tool
    {
        record.facts.push(Fact::Subagent {
            call: call.id.clone(),
            id: id.to_string(),
        });
    }
}

fn add_assistant_message<'a>(
    record: &mut Record<'a>,
    line: &Line,
    message: Message<'a>,
    detail: Detail,
) {
    // Claude Code writes its own errors and notices as if a model had sent them.
    let is_error = line.is_api_error_message.is_true();
    if is_error || message.model.str_or_empty() == "<synthetic>" {
        let kind = if is_error { Kind::Error } else { Kind::Notice };
        record.add_entry(kind, join_lines(&content::split(message.content).texts));
        record.add_turn_event(TurnEvent::Ended);
        return;
    }
    match message.content {
        Shape::Text(reply) if !reply.is_empty() => {
            record.parts.push(Part::new(EntryType::Agent, reply))
        }
        Shape::Array(blocks) => {
            for block in &blocks {
                add_assistant_block(record, block, detail);
            }
        }
        _ => {}
    }
    if let Shape::Object(tokens) = &message.usage {
        record
            .facts
            .push(Fact::Usage(message.id.key(), usage(tokens)));
    }
    record.model = message.model.as_str();

    let calls_a_tool = record
        .parts
        .iter()
        .any(|part| part.r#type == EntryType::ToolCall);
    record.add_turn_event(match message.stop_reason.as_str().as_deref() {
        _ if calls_a_tool => TurnEvent::Continued,
        None => TurnEvent::Replied(REPLY_TIMEOUT_MS),
        Some("tool_use") => TurnEvent::Continued,
        Some(_) => TurnEvent::Ended,
    });
}

fn add_assistant_block(record: &mut Record, block: &Block, detail: Detail) {
    match &*block.r#type.str_or_empty() {
        "text" => record.add_text_entry(EntryType::Agent, block.text, detail),
        "thinking" => record.add_text_entry(EntryType::Thinking, block.thinking, detail),
        "redacted_thinking" => {}
        "tool_use" => {
            let id = block.id.str_or_empty().into();
            let name = block.name.str_or_empty();
            let call =
                tool_call::from_json(id, &name, tool_kind(&name), block.input.json(), detail);
            record.parts.push(call);
        }
        other => record.add_unknown_type(format!("assistant/{other}")),
    }
}

fn usage(tokens: &Tokens) -> Usage {
    Usage {
        input: tokens.input_tokens.u64_or_zero(),
        output: tokens.output_tokens.u64_or_zero(),
        cache_read: tokens.cache_read_input_tokens.u64_or_zero(),
        cache_write: tokens.cache_creation_input_tokens.u64_or_zero(),
    }
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "Read" | "NotebookRead" => ToolKind::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => ToolKind::Edit,
        "Grep" | "Glob" | "LS" | "WebSearch" | "ToolSearch" => ToolKind::Search,
        "Bash" | "PowerShell" | "BashOutput" | "KillShell" | "KillBash" => ToolKind::Execute,
        "WebFetch" => ToolKind::Fetch,
        "Agent" | "Task" | "Workflow" => ToolKind::Agent,
        "AskUserQuestion" | "ExitPlanMode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

fn add_system_message(record: &mut Record, line: &Line) {
    match (
        &*line.subtype.str_or_empty(),
        line.content.non_empty_string(),
    ) {
        ("turn_duration", _) => record.add_turn_event(TurnEvent::Ended),
        ("stop_hook_summary", _) => {}
        ("compact_boundary", Some(text)) => record.add_entry(Kind::Compaction, text),
        ("compact_boundary", None) => record.add_compaction(None),
        ("api_error", Some(text)) => record.add_entry(Kind::Error, text),
        ("api_error", None) => record.add_entry(Kind::Error, describe_api_error(line.error)),
        ("local_command", Some(text)) => match user_text::parse_markup(&text) {
            Some(marked) => record.parts.push(marked.part),
            None => record.add_entry(Kind::Notice, text),
        },
        (_, Some(text)) => record.add_entry(Kind::Notice, text),
        (_, None) => {}
    }
}

fn describe_api_error(error: Field) -> String {
    // The empty pointer matches an error that is itself a string.
    const MESSAGE_POINTERS: [&str; 6] = [
        "/formatted",
        "/message",
        "/error/error/message",
        "/error/message",
        "/cause/code",
        "",
    ];
    let error: Value = error.parse().unwrap_or_default();
    let message = MESSAGE_POINTERS
        .iter()
        .find_map(|pointer| error.pointer(pointer)?.as_str());
    match (message, error.get("status")) {
        (Some(message), _) => format!("API Error: {message}"),
        (None, Some(status)) => format!("API Error: {status}"),
        (None, None) => "API Error".into(),
    }
}
