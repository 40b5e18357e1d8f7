//! What each of Codex CLI's records becomes. Text comes from its events, in either dialect.

use super::{
    calls, outputs,
    schema::{Block, Item, Line, Payload, Tokens},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Key, Part, Record, Rewind, TurnEvent,
        json::{Field, Shape, head, is_nonzero_after},
        record::EncodedImage,
    },
    model::{EntryType, Kind, Usage},
};

/// Only the oldest versions do not record a turn's end.
const REPLY_IS_FINAL_AFTER_MS: u32 = 30_000;
/// These are bookkeeping, or repeat what another record gives.
const SILENT: [&str; 2] = ["inter_agent_communication_metadata", "world_state"];
const SILENT_EVENTS: [&str; 10] = [
    "context_compacted",
    "entered_review_mode",
    "exited_review_mode",
    "mcp_tool_call_end",
    "patch_apply_end",
    "thread_name_updated",
    "thread_settings_applied",
    "undo_completed",
    "view_image_tool_call",
    "web_search_end",
];
const SILENT_ITEMS: [&str; 5] = [
    "CollabAgentToolCall",
    "ContextCompaction",
    "ImageView",
    "McpToolCall",
    "WebSearch",
];
const SILENT_RESPONSES: [&str; 4] = [
    "additional_tools",
    "compaction",
    "ghost_snapshot",
    "reasoning",
];
const INJECTED: [&str; 3] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
];

pub(super) fn read<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        ordinal: line.ordinal.parse(),
        time: line.timestamp.time(),
        ..Record::default()
    };
    if record
        .ordinal
        .is_some_and(|ordinal| (1..identity.history_start).contains(&ordinal))
    {
        return record;
    }
    let payload = line.payload.or_empty();
    match &*line.r#type.str() {
        "session_meta" => meta(&mut record, *payload, identity),
        "turn_context" => (record.cwd, record.model) = (payload.cwd.text(), payload.model.text()),
        "token_usage_record" => record
            .facts
            .push(Fact::Usage(payload.response_id.key(), usage(payload.usage))),
        "compacted" => record.compacted(payload.message.string()),
        "event_msg" => event(&mut record, payload, detail),
        "response_item" => response(&mut record, &payload, line.timestamp, detail),
        name if SILENT.contains(&name) => {}
        name => record.unknown(name),
    }
    record
}

fn meta<'a>(record: &mut Record<'a>, meta: Payload<'a>, identity: &Identity) {
    (record.cwd, record.branch) = (meta.cwd.text(), meta.git.or_empty().branch.text());
    record
        .facts
        .extend(meta.cli_version.string().map(Fact::Version));
    let base = meta.history_base.or_empty();
    if base.thread_id.str() == identity.id.as_str() {
        record.note(Kind::Notice, "Conversation rewound");
        record.facts.push(Fact::Rewind(Rewind::Ordinal(
            base.end_ordinal_exclusive.count(),
        )));
    } else if let Some(origin) = meta
        .forked_from_id
        .string()
        .or(base.thread_id.string())
        .filter(|_| identity.parent.is_none())
    {
        record.note(Kind::Notice, format!("Forked from session {origin}"));
    }
}

/// Its input includes both kinds of cached tokens.
fn usage(tokens: Shape<Tokens>) -> Usage {
    let tokens = tokens.or_empty();
    let (cache_read, cache_write) = (
        tokens.cached_input_tokens.count(),
        tokens.cache_write_input_tokens.count(),
    );
    let input = tokens
        .input_tokens
        .count()
        .saturating_sub(cache_read)
        .saturating_sub(cache_write);
    Usage {
        input,
        output: tokens.output_tokens.count(),
        cache_read,
        cache_write,
    }
}

fn event<'a>(record: &mut Record<'a>, event: Box<Payload<'a>>, detail: Detail) {
    match &*event.r#type.str() {
        "user_message" => {
            let urls: Vec<Field> = event.images.parse().unwrap_or_default();
            prompt(
                record,
                event.message.content(detail),
                urls.into_iter().map(image).collect(),
            );
        }
        "agent_message" => {
            record.say(EntryType::Agent, event.message, detail);
            record.turn(after_reply(event.phase));
        }
        "agent_reasoning" | "agent_reasoning_raw_content" => {
            record.say(EntryType::Thinking, event.text, detail)
        }
        "item_completed" => item(record, &mut event.item.or_empty(), detail),
        "task_started" => record.turn(TurnEvent::WentOn),
        "task_complete" => match event.error {
            Shape::Object(error) => record.failed(&error.message.str()),
            _ => record.turn(TurnEvent::Ended),
        },
        "error" => record.failed(&event.message.str()),
        "turn_aborted" => record.interrupted(format!(
            "Turn {}",
            event.reason.string().unwrap_or("aborted".into())
        )),
        "thread_rolled_back" => {
            record.note(Kind::Notice, "Conversation rewound");
            record
                .facts
                .push(Fact::Rewind(Rewind::LastPrompts(event.num_turns.count())));
        }
        // It is written again until the total advances.
        "token_count" => {
            let count = event.info.or_empty();
            let total = count.total_token_usage.json().map(Key::of);
            record.facts.extend(
                total.map(|total| Fact::RoughUsage(Some(total), usage(count.last_token_usage))),
            );
        }
        name if SILENT_EVENTS.contains(&name) => {}
        name => record.unknown(format!("event_msg/{name}")),
    }
}

pub(super) fn image(url: Field<'_>) -> EncodedImage<'_> {
    EncodedImage {
        media_type: Field::default(),
        base64: url,
    }
}

fn prompt<'a>(record: &mut Record<'a>, text: String, images: Vec<EncodedImage<'a>>) {
    record.parts.push(Part {
        images,
        ..Part::new(EntryType::User, text)
    });
    record.turn(TurnEvent::Began);
}

fn after_reply(phase: Field) -> TurnEvent {
    if phase.str() == "commentary" {
        TurnEvent::WentOn
    } else {
        TurnEvent::Replied(REPLY_IS_FINAL_AFTER_MS)
    }
}

fn texts(blocks: &[Block], detail: Detail) -> Option<String> {
    let texts: Vec<_> = blocks
        .iter()
        .filter(|block| block.text.has_text())
        .map(|block| block.text.content(detail))
        .collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

fn item<'a>(record: &mut Record<'a>, item: &mut Item<'a>, detail: Detail) {
    let blocks = std::mem::take(&mut item.content).items();
    match &*item.r#type.str() {
        "UserMessage" => {
            let urls = blocks
                .iter()
                .map(|block| block.image_url)
                .filter(|url| url.has_text());
            prompt(
                record,
                texts(&blocks, detail).unwrap_or_default(),
                urls.map(image).collect(),
            );
        }
        "AgentMessage" => {
            record
                .parts
                .extend(texts(&blocks, detail).map(|text| Part::new(EntryType::Agent, text)));
            record.turn(after_reply(item.phase));
        }
        "Reasoning" => {
            let mut forms = [item.summary_text, item.raw_content]
                .into_iter()
                .filter_map(Field::parse::<Vec<String>>);
            let text = forms
                .find(|texts| !texts.is_empty())
                .map(|texts| texts.join("\n\n"));
            record
                .parts
                .extend(text.map(|text| Part::new(EntryType::Thinking, text)));
        }
        // Codex then asks whether to carry it out.
        "Plan" => record.parts.push(Part {
            asks: true,
            ..Part::new(EntryType::Agent, item.text.content(detail))
        }),
        // Both dialects have the user's own commands as messages.
        "CommandExecution" if item.source.str() == "user_shell" => {}
        "CommandExecution" => calls::command_ran(record, item, detail),
        "FileChange" => calls::files_changed(record, item, detail),
        "SubAgentActivity" if item.kind.str() == "started" => {
            record.facts.push(Fact::Subagent {
                call: item.id.str().into(),
                id: item.agent_thread_id.str().into(),
            });
        }
        name if name == "SubAgentActivity" || SILENT_ITEMS.contains(&name) => {}
        name => record.unknown(format!("item_completed/{name}")),
    }
}

fn response<'a>(record: &mut Record<'a>, response: &Payload<'a>, timestamp: Field, detail: Detail) {
    let blocks = || {
        response
            .content
            .parse::<Shape<Block>>()
            .unwrap_or_default()
            .items()
    };
    match &*response.r#type.str() {
        "message" if response.role.str() == "user" => injected(record, &blocks(), detail),
        "agent_message" => from_another_agent(record, &blocks()),
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            calls::call(record, response, detail)
        }
        "function_call_output" | "custom_tool_call_output" => {
            outputs::read(record, response, detail)
        }
        "web_search_call" => calls::web_search(record, response, timestamp, detail),
        name if name == "message" || SILENT_RESPONSES.contains(&name) => {}
        name => record.unknown(format!("response_item/{name}")),
    }
}

/// What was sent in the user's name. Their prompts are here too, but are taken from the events.
fn injected(record: &mut Record, blocks: &[Block], detail: Detail) {
    let Some(first) = blocks.first().map(|block| block.text) else {
        return;
    };
    let opening = first.raw().trim_start_matches('"');
    if INJECTED.iter().any(|start| opening.starts_with(start)) {
        record.note(Kind::Context, texts(blocks, detail).unwrap_or_default());
    } else if opening.starts_with("<user_shell_command>") {
        let text = first.str();
        let (command, result) = text.split_once("\n</command>").unwrap_or((&text, ""));
        let (header, output) = result.split_once("Output:\n").unwrap_or((result, ""));
        record.note(
            Kind::Command,
            format!(
                "! {}",
                command
                    .split_once("<command>\n")
                    .map_or(command, |(_, command)| command)
            ),
        );
        let output = output
            .rsplit_once("</result>")
            .map_or(output, |(output, _)| output);
        record.shell_output(
            output.trim_end(),
            is_nonzero_after(header, "Exit code:") == Some(true),
        );
    }
}

fn from_another_agent(record: &mut Record, blocks: &[Block]) {
    let readable = |block: &Block| match block.encrypted_content.string() {
        Some(sealed) if sealed.starts_with("gAAAA") => "[encrypted]".into(),
        open => open.or(block.text.string()).unwrap_or_default(),
    };
    let text: String = blocks.iter().map(readable).collect();
    match text
        .split_once("Payload:\n")
        .filter(|_| head(&text, 40).contains("NEW_TASK"))
    {
        Some((_, task)) => prompt(record, task.into(), Vec::new()),
        None => record.note(Kind::Notification, text),
    }
}
