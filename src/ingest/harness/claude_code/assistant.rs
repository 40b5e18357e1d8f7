//! What Claude Code's `assistant` records become: replies, thinking, tool calls and token counts.

use super::{
    content::{self, join_lines},
    schema::{Block, ForkOrigin, Line, Message, ServerResult, Tokens},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Key, ModelUsage, Part, Record, TurnEvent, json::Shape, tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// Older versions often give no stop reason, so this much silence after a reply ends the turn.
const REPLY_TIMEOUT_MS: u32 = 30_000;
/// The type of an item in `usage.iterations` that is not included in the response's own counts.
const ADVISOR_ITERATION: &str = "advisor_message";

pub(super) fn add_assistant_message<'a>(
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
        Shape::Text(reply) => record.add_decoded_entry(EntryType::Agent, reply.into()),
        Shape::Array(blocks) => {
            for block in &blocks {
                add_assistant_block(record, block, detail);
            }
        }
        _ => {}
    }
    if let Shape::Object(tokens) = &message.usage {
        add_tokens(record, line, message.id.key(), tokens);
    }
    record.model = message.model.as_str();

    // A tool that the provider runs has its result in the middle of the response.
    let calls_a_tool = record
        .parts
        .last()
        .is_some_and(|part| part.r#type == EntryType::ToolResult)
        || record
            .parts
            .iter()
            .filter(|part| part.r#type == EntryType::ToolCall)
            .count()
            > record
                .parts
                .iter()
                .filter(|part| part.r#type == EntryType::ToolResult)
                .count();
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
        block_type @ ("tool_use" | "server_tool_use" | "mcp_tool_use") => {
            if block_type != "tool_use" {
                record.mark_new_in(2);
            }
            let id = block.id.str_or_empty().into();
            let name = block.name.str_or_empty();
            let call =
                tool_call::from_json(id, &name, tool_kind(&name), block.input.json(), detail);
            record.parts.push(call);
        }
        block_type if block_type.ends_with("_tool_result") => {
            record.mark_new_in(2);
            record.parts.push(server_tool_result(block));
        }
        other => record.add_unknown_type(format!("assistant/{other}")),
    }
}

/// Makes the result of a tool that the provider ran, such as the advisor or a web search.
fn server_tool_result<'a>(block: &Block) -> Part<'a> {
    let (items, mut lines) = match block.content.parse().unwrap_or_default() {
        Shape::<ServerResult>::Object(item) => (vec![item], Vec::new()),
        Shape::Text(text) => (Vec::new(), vec![text.into_owned()]),
        other => (other.into_items(), Vec::new()),
    };
    let mut failed = block.is_error.is_true();
    for item in items {
        let item_type = item.r#type.str_or_empty();
        failed |= item_type.ends_with("_error");
        let fields = [
            item.text,
            item.error_code,
            item.stdout,
            item.stderr,
            item.title,
            item.url,
        ];
        let texts: Vec<_> = fields
            .into_iter()
            .filter_map(|field| field.non_empty_string())
            .collect();
        // A redacted result has no text, so its type is shown instead.
        lines.push(if texts.is_empty() {
            format!("[{item_type}]")
        } else {
            texts.join(" ")
        });
    }
    Part::tool_result(
        block.tool_use_id.str_or_empty().into(),
        lines.join("\n"),
        failed,
    )
}

fn add_tokens(record: &mut Record, line: &Line, response: Option<Key>, tokens: &Tokens) {
    // Only Anthropic's own API gives a request id, and a relay may give every response one id.
    let is_id_unique = line.request_id.has_text();
    let own_usage = usage(tokens);
    if let Shape::Object(writes) = &tokens.cache_creation {
        record.long_cache_write = writes.ephemeral_1h_input_tokens.u64_or_zero();
    }
    record.facts.push(match (response, original_key(line)) {
        (Some(id), Some(original)) if !is_id_unique => Fact::AmbiguousUsage {
            id,
            record: original,
            usage: own_usage,
        },
        _ => Fact::Usage(response, own_usage),
    });
    if !tokens
        .iterations
        .json_or_empty()
        .contains(ADVISOR_ITERATION)
    {
        return;
    }
    let iterations = tokens
        .iterations
        .parse::<Shape<Tokens>>()
        .unwrap_or_default()
        .into_items();
    for (index, iteration) in iterations.iter().enumerate() {
        if iteration.r#type.str_or_empty() != ADVISOR_ITERATION {
            continue;
        }
        let tokens = ModelUsage {
            model: iteration
                .model
                .non_empty_string()
                .unwrap_or("advisor".into()),
            usage: usage(iteration),
        };
        // Every record of the response repeats its iterations.
        let Usage {
            input, cache_read, ..
        } = tokens.usage;
        let key = response.map(|Key(id)| Key::of(format!("{id} {index} {input} {cache_read}")));
        record.facts.push(Fact::ModelUsage(key, tokens.into()));
    }
}

/// Some forks give each copied record a new uuid, and name the old one in `forkedFrom`.
fn original_key(line: &Line) -> Option<Key> {
    let origin: Option<Shape<ForkOrigin>> = line.forked_from.parse();
    let copied = origin.and_then(|origin| origin.into_object().message_uuid.key());
    copied.or_else(|| line.uuid.key())
}

fn usage(tokens: &Tokens) -> Usage {
    Usage {
        input: tokens.input_tokens.u64_or_zero(),
        output: tokens.output_tokens.u64_or_zero(),
        cache_read: tokens.cache_read_input_tokens.u64_or_zero(),
        cache_write: tokens.cache_creation_input_tokens.u64_or_zero(),
    }
}

pub(super) fn tool_kind(name: &str) -> ToolKind {
    match name {
        "Read" | "NotebookRead" => ToolKind::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => ToolKind::Edit,
        "Grep" | "Glob" | "LS" | "WebSearch" | "web_search" | "ToolSearch" => ToolKind::Search,
        "Bash" | "PowerShell" | "BashOutput" | "KillShell" | "KillBash" => ToolKind::Execute,
        "WebFetch" | "web_fetch" => ToolKind::Fetch,
        "Agent" | "Task" | "Workflow" => ToolKind::Agent,
        "AskUserQuestion" | "ExitPlanMode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}
