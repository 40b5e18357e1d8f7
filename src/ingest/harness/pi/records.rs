//! What each of pi's records becomes.

use super::{
    edits::recorded_edits,
    schema::{Block, Line, Message, Tokens},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Key, Lineage, ModelUsage, Part, Record, TitleRank, TurnEvent,
        json::Shape,
        markup::{Element, strip_leading},
        record::EncodedImage,
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

pub(super) fn interpret(
    line: Line<'_>,
    detail: Detail,
    tool_kind: fn(&str) -> ToolKind,
) -> Record<'_> {
    let mut record = Record {
        key: line.id.key(),
        parent: line.parent_id.key(),
        time: line.timestamp.time(),
        ..Record::default()
    };
    // pi's ids are short enough to collide, so a response's key includes its time.
    let response_key = line
        .id
        .has_text()
        .then(|| Key::of(line.id.str_or_empty() + line.timestamp.str_or_empty()));
    match &*line.r#type.str_or_empty() {
        "session" => {
            // Older versions name the original in `branchedFrom`.
            if line.parent_session.has_text() || line.branched_from.has_text() {
                record.lineage = record.time.map(Lineage::ForkedAt);
            }
            record.cwd = line.cwd.as_str();
            // The header gives the version of the file's format, and not that of pi.
            let version = line.version.u64_or_zero().max(1);
            record
                .facts
                .push(Fact::Version(format!("format-{version}")));
        }
        "message" => add_message(
            &mut record,
            line.message.into_object(),
            response_key,
            detail,
            tool_kind,
        ),
        "model_change" => record.model = line.model_id.as_str(),
        "compaction" => record.add_compaction(line.summary.non_empty_string()),
        "branch_summary" => record.add_entry(Kind::Summary, line.summary.str_or_empty()),
        "custom_message" => {
            let kind = if line.display.is_true() {
                Kind::Notice
            } else {
                Kind::Context
            };
            let part = Part::of_kind(kind, "");
            record.parts.push(with_content(part, line.content, detail));
        }
        "session_info" => record.add_title(TitleRank::Chosen, line.name),
        "thinking_level_change" | "custom" | "label" | "context_edit" | "usage" => {}
        other => record.add_unknown_type(other),
    }
    add_tokens(
        &mut record,
        line.usage,
        response_key,
        line.model.non_empty_string(),
    );
    record
}

fn add_message<'a>(
    record: &mut Record<'a>,
    message: Message<'a>,
    response_key: Option<Key>,
    detail: Detail,
    tool_kind: fn(&str) -> ToolKind,
) {
    match &*message.role.str_or_empty() {
        "user" => add_user_message(record, message.content),
        "assistant" => add_assistant_message(record, message, response_key, detail, tool_kind),
        "toolResult" => {
            let call_id = message.tool_call_id.str_or_empty().into();
            let mut part = Part::tool_result(call_id, String::new(), message.is_error.is_true());
            part.edits = (detail == Detail::Full).then(|| recorded_edits(message.details));
            record
                .parts
                .push(with_content(part, message.content, detail));
            add_tokens(
                record,
                message.usage,
                response_key,
                message.model.non_empty_string(),
            );
        }
        "bashExecution" => {
            let command = message.command.str_or_empty();
            let failed = message
                .exit_code
                .parse::<i64>()
                .is_some_and(|code| code != 0);
            record.add_entry(Kind::Command, format!("! {command}"));
            record.add_shell_output(message.output.content_for(detail), failed);
        }
        "custom" | "hookMessage" => {
            let part = Part::of_kind(Kind::Context, "");
            record
                .parts
                .push(with_content(part, message.content, detail));
        }
        "branchSummary" | "compactionSummary" => {
            record.add_entry(Kind::Summary, message.summary.str_or_empty())
        }
        "system" => {}
        other => record.add_unknown_type(format!("message/{other}")),
    }
}

/// pi puts the text of a skill, and of each file named on its command line, before the prompt.
fn add_user_message<'a>(record: &mut Record<'a>, content: Shape<'a, Block<'a>>) {
    let mut part = with_content(Part::new(EntryType::User, ""), content, Detail::Full);
    let text = std::mem::take(&mut part.content);
    let is_injected = |name: &str| matches!(name, "skill" | "file");
    let injected = Element::leading(&text).filter(|element| is_injected(element.name));
    match injected.and_then(|element| Some((element.name, element.attribute("name")?))) {
        Some((tag, name)) => {
            let typed = strip_leading(&text, is_injected);
            record.mark_new_in(2);
            record.add_entry(Kind::Context, text[..text.len() - typed.len()].trim_end());
            part.content = match tag {
                "skill" => format!("/skill:{name} {typed}").trim_end().into(),
                _ if typed.is_empty() => format!("@{name}"),
                _ => typed.into(),
            };
            part.kind = (tag == "skill").then_some(Kind::Command);
        }
        None => part.content = text,
    }
    record.parts.push(part);
    record.add_turn_event(TurnEvent::Began);
}

/// `model` is the model that used the tokens, where that may not be the session's.
fn add_tokens(record: &mut Record, tokens: Shape<Tokens>, key: Option<Key>, model: Option<String>) {
    let Shape::Object(tokens) = tokens else {
        return;
    };
    let usage = usage(&tokens);
    record.long_cache_write = tokens.cache_write1h.u64_or_zero();
    record.facts.push(match model {
        Some(model) => Fact::ModelUsage(key, ModelUsage { model, usage }.into()),
        None => Fact::Usage(key, usage),
    });
    if let Some(cost) = tokens.cost.into_object().total.cost() {
        record.facts.push(Fact::AddedCostUsd(cost));
    }
}

fn add_assistant_message<'a>(
    record: &mut Record<'a>,
    message: Message<'a>,
    response_key: Option<Key>,
    detail: Detail,
    tool_kind: fn(&str) -> ToolKind,
) {
    for block in message.content.into_items() {
        match &*block.r#type.str_or_empty() {
            "text" => record.add_text_entry(EntryType::Agent, block.text, detail),
            "thinking" => record.add_text_entry(EntryType::Thinking, block.thinking, detail),
            "toolCall" => {
                let id = block.id.str_or_empty().into();
                let name = block.name.str_or_empty();
                let input = block.arguments.json();
                let call = tool_call::from_json(id, &name, tool_kind(&name), input, detail);
                record.parts.push(call);
            }
            other => record.add_unknown_type(format!("assistant/{other}")),
        }
    }
    add_tokens(record, message.usage, response_key, None);
    record.model = message.model.as_str();
    match &*message.stop_reason.str_or_empty() {
        "toolUse" => record.add_turn_event(TurnEvent::Continued),
        "aborted" => {
            let reason = message.error_message.non_empty_string();
            record.add_interrupt(reason.unwrap_or("Interrupted".into()));
        }
        "error" => record.add_api_error(&message.error_message.str_or_empty()),
        _ => record.add_turn_event(TurnEvent::Ended),
    }
}

fn usage(tokens: &Tokens) -> Usage {
    Usage {
        input: tokens.input.u64_or_zero(),
        output: tokens.output.u64_or_zero(),
        cache_read: tokens.cache_read.u64_or_zero(),
        cache_write: tokens.cache_write.u64_or_zero(),
    }
}

/// Fills in a part's text and images from content that is either a string or an array of blocks.
fn with_content<'a>(mut part: Part<'a>, content: Shape<'a, Block<'a>>, detail: Detail) -> Part<'a> {
    if let Shape::Text(text) = content {
        part.content = text.into();
        return part;
    }
    let mut texts = Vec::new();
    for block in content.into_items() {
        if block.data.has_text() {
            part.images
                .push(EncodedImage::new(block.mime_type, block.data));
        } else {
            texts.push(block.text.content_for(detail));
        }
    }
    part.content = texts.join("\n");
    part
}

pub(super) fn tool_kind(name: &str) -> ToolKind {
    match name {
        "read" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "grep" | "find" | "ls" => ToolKind::Search,
        "bash" => ToolKind::Execute,
        "subagent" => ToolKind::Agent,
        // pi has no tool of its own for asking the user. Extensions give theirs these names.
        "question" | "questionnaire" | "ask_user" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}
