//! What each of Claude Code's records becomes.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    schema::{Block, Content, Line, Message, ToolUseResult},
    subagent_id, user_text,
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Part, Record, TitleRank, TurnEvent,
        json::{Field, Shape},
        record::EncodedImage,
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// Bookkeeping that gives no entry and no fact.
const SILENT: [&str; 14] = [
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
/// Older versions often give no reason for stopping.
const REPLY_IS_FINAL_AFTER_MS: u32 = 30_000;
const SILENT_FAMILIES: [&str; 2] = ["api-request", "file-history-"];

pub(super) fn read<'a>(line: &mut Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        key: line.uuid.key(),
        parent: line.parent_uuid.key(),
        ordinal: None,
        time: line.timestamp.time(),
        // In a subagent's own file, every record has this mark.
        sidechain: line.is_sidechain.is_true() && identity.id == identity.top,
        cwd: line.cwd.text(),
        branch: line.git_branch.text(),
        ..Record::default()
    };
    let facts = &mut record.facts;

    let message = std::mem::take(&mut line.message).or_empty();
    match &*line.r#type.str() {
        "user" => user(&mut record, line, message.content, identity, detail),
        "assistant" => assistant(&mut record, line, message, detail),
        "system" => system(&mut record, line),
        "attachment" => {
            let attachment = std::mem::take(&mut line.attachment).or_empty();
            if attachment.r#type.str() == "queued_command" {
                let (part, _) = said(line, attachment.prompt.parse().unwrap_or_default());
                record.parts.extend(part);
            }
        }
        "custom-title" => facts.extend(
            line.custom_title
                .string()
                .map(|title| Fact::Title(TitleRank::Chosen, title)),
        ),
        "ai-title" => facts.extend(
            line.ai_title
                .string()
                .map(|title| Fact::Title(TitleRank::Generated, title)),
        ),
        "cost-state" => facts.extend(line.total_cost_usd.parse().map(Fact::CostUsd)),
        name if SILENT.contains(&name)
            || SILENT_FAMILIES
                .iter()
                .any(|family| name.starts_with(family)) => {}
        name => facts.push(Fact::Unknown(name.into())),
    }
    record
}

fn user<'a>(
    record: &mut Record<'a>,
    line: &mut Line<'a>,
    mut content: Content<'a>,
    identity: &Identity,
    detail: Detail,
) {
    if let Shape::Array(blocks) = &mut content {
        let extra = std::mem::take(&mut line.tool_use_result).or_empty();
        let results = blocks.extract_if(.., |block| block.r#type.str() == "tool_result");
        record
            .parts
            .extend(results.map(|block| result(block, detail)));
        // What `toolUseResult` adds is about one result, and does not say which.
        if let [only] = &mut record.parts[..] {
            attach_output_file(only, &extra);
            let started = subagent_id(&identity.top, &extra.agent_id.str()).zip(only.tool.as_ref());
            record
                .facts
                .extend(started.map(|(id, call)| Fact::Subagent {
                    call: call.id.clone(),
                    id: id.to_string(),
                }));
        }
    }
    let has_results = !record.parts.is_empty();
    let (part, turn) = said(line, content);
    let turn = if has_results && turn != Some(TurnEvent::Ended) {
        Some(TurnEvent::WentOn)
    } else {
        turn
    };
    record.parts.extend(part);
    record.facts.extend(turn.map(Fact::Turn));
    if !has_results {
        record
            .facts
            .extend(line.version.string().map(Fact::Version));
    }
}

fn said<'a>(line: &Line, content: Content<'a>) -> (Option<Part<'a>>, Option<TurnEvent>) {
    let (texts, images) = texts_and_images(content);
    if texts.iter().all(|text| text.is_empty()) && images.is_empty() {
        return (None, None);
    }
    let (part, turn) = if line.is_compact_summary.is_true() {
        (
            Part::of_kind(Kind::Summary, user_text::joined(&texts)),
            None,
        )
    } else if line.is_meta.is_true() {
        (
            Part::of_kind(Kind::Context, user_text::joined(&texts)),
            None,
        )
    } else {
        user_text::read(&texts, !images.is_empty())
    };
    (Some(Part { images, ..part }), turn)
}

fn texts_and_images(content: Content<'_>) -> (Vec<Cow<'_, str>>, Vec<EncodedImage<'_>>) {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    match content {
        Shape::Text(text) => texts.push(text),
        Shape::Array(blocks) => {
            for block in blocks {
                match &*block.r#type.str() {
                    "image" => {
                        let source = block.source.or_empty();
                        images.push(EncodedImage {
                            media_type: source.media_type,
                            base64: source.data,
                        });
                    }
                    "text" => texts.push(block.text.str()),
                    "tool_reference" => texts.push(block.tool_name.str()),
                    other => texts.push(
                        block
                            .text
                            .text()
                            .unwrap_or_else(|| format!("[{other}]").into()),
                    ),
                }
            }
        }
        _ => {}
    }
    (texts, images)
}

fn result(block: Block<'_>, detail: Detail) -> Part<'_> {
    let content = if detail == Detail::Full {
        block.content.parse()
    } else {
        None
    };
    let (texts, images) = texts_and_images(content.unwrap_or_default());
    Part {
        images,
        ..Part::result(
            block.tool_use_id.str().into(),
            user_text::joined(&texts),
            block.is_error.is_true(),
        )
    }
}

/// Only the file's name is taken from the record, which an agent can write.
fn attach_output_file(part: &mut Part, extra: &ToolUseResult) {
    if let Some(path) = extra.persisted_output_path.text() {
        part.output_file = path.rsplit(['/', '\\']).next().map(Into::into);
        part.cut = Some(extra.persisted_output_size.count()).filter(|size| *size > 0);
    }
}

fn assistant<'a>(record: &mut Record<'a>, line: &Line, message: Message<'a>, detail: Detail) {
    if message.model.str() == "<synthetic>" || line.is_api_error_message.is_true() {
        let kind = if line.is_api_error_message.is_true() {
            Kind::Error
        } else {
            Kind::Notice
        };
        record.parts.push(Part::of_kind(
            kind,
            user_text::joined(&texts_and_images(message.content).0),
        ));
        return record.facts.push(Fact::Turn(TurnEvent::Ended));
    }
    let mut turn = match message.stop_reason.text().as_deref() {
        None => TurnEvent::Replied(REPLY_IS_FINAL_AFTER_MS),
        Some("tool_use") => TurnEvent::WentOn,
        Some(_) => TurnEvent::Ended,
    };
    let text = |r#type, field: Field| {
        field
            .has_text()
            .then(|| Part::new(r#type, field.content(detail)))
    };
    match message.content {
        Shape::Text(reply) if !reply.is_empty() => {
            record.parts.push(Part::new(EntryType::Agent, reply))
        }
        Shape::Array(blocks) => {
            for block in blocks {
                match &*block.r#type.str() {
                    "text" => record.parts.extend(text(EntryType::Agent, block.text)),
                    "thinking" => record
                        .parts
                        .extend(text(EntryType::Thinking, block.thinking)),
                    "redacted_thinking" => {}
                    "tool_use" => {
                        let name = block.name.str();
                        record.parts.push(tool_call::call(
                            block.id.str().into(),
                            &name,
                            tool_kind(&name),
                            block.input.json(),
                            detail,
                        ));
                        turn = TurnEvent::WentOn;
                    }
                    other => record
                        .facts
                        .push(Fact::Unknown(format!("assistant/{other}"))),
                }
            }
        }
        _ => {}
    }
    if let Shape::Object(tokens) = message.usage {
        let usage = Usage {
            input: tokens.input_tokens.count(),
            output: tokens.output_tokens.count(),
            cache_read: tokens.cache_read_input_tokens.count(),
            cache_write: tokens.cache_creation_input_tokens.count(),
        };
        record.facts.push(Fact::Usage(message.id.key(), usage));
    }
    record.model = message.model.text();
    record.facts.push(Fact::Turn(turn));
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

fn system(record: &mut Record, line: &Line) {
    let text = line.content.string();
    let part = match &*line.subtype.str() {
        "turn_duration" => return record.facts.push(Fact::Turn(TurnEvent::Ended)),
        "stop_hook_summary" => None,
        "compact_boundary" => Some(Part::of_kind(
            Kind::Compaction,
            text.unwrap_or("Conversation compacted".into()),
        )),
        "api_error" => Some(Part::of_kind(
            Kind::Error,
            text.unwrap_or_else(|| api_error(line.error)),
        )),
        "local_command" => text.map(|text| {
            user_text::marked_up(&text)
                .map_or_else(|| Part::of_kind(Kind::Notice, text), |(part, _)| part)
        }),
        _ => text.map(|text| Part::of_kind(Kind::Notice, text)),
    };
    record.parts.extend(part);
}

fn api_error(error: Field) -> String {
    let error: Value = error.parse().unwrap_or_default();
    let places = [
        "/formatted",
        "/message",
        "/error/error/message",
        "/error/message",
        "/cause/code",
        "",
    ];
    match (
        places
            .iter()
            .find_map(|place| error.pointer(place)?.as_str()),
        error.get("status"),
    ) {
        (Some(message), _) => format!("API Error: {message}"),
        (None, Some(status)) => format!("API Error: {status}"),
        (None, None) => "API Error".into(),
    }
}
