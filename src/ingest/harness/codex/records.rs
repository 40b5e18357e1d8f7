//! What each of Codex CLI's records becomes.
//!
//! Codex writes a conversation twice: as `event_msg` records for its interface, and as
//! `response_item` records for its model. Messages are taken from the events. Tool calls and
//! injected context are taken from the response items.
//!
//! Events come in two dialects. The older has types such as `user_message` and `agent_message`, and
//! the newer wraps each in an `item_completed`.

use super::{
    calls, outputs,
    schema::{Block, Item, Line, Payload, Tokens},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Key, Part, Record, Rewind, TurnEvent,
        json::{Field, Shape},
        record::EncodedImage,
        text::{first_bytes, is_nonzero_after},
    },
    model::{EntryType, Kind, Usage},
};

/// This much silence after a reply ends the turn. Only the oldest versions record no end of a turn.
const REPLY_TIMEOUT_MS: u32 = 30_000;

// The types in these four lists are bookkeeping, or repeat what another record gives.
const IGNORED_TYPES: [&str; 2] = ["inter_agent_communication_metadata", "world_state"];
const IGNORED_EVENTS: [&str; 10] = [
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
const IGNORED_ITEMS: [&str; 5] = [
    "CollabAgentToolCall",
    "ContextCompaction",
    "ImageView",
    "McpToolCall",
    "WebSearch",
];
const IGNORED_RESPONSES: [&str; 4] = [
    "additional_tools",
    "compaction",
    "ghost_snapshot",
    "reasoning",
];

/// A user message that starts with one of these is context that Codex sent in the user's name.
const CONTEXT_PREFIXES: [&str; 3] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
];

/// How many bytes at the start of a message from another agent are searched for its type.
const AGENT_HEADER_BYTES: usize = 40;

pub(super) fn interpret<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        ordinal: line.ordinal.parse(),
        time: line.timestamp.time(),
        ..Record::default()
    };
    // A subagent's file has its own header at ordinal 0, and then a copy of its parent's history.
    let copied = 1..identity.history_start;
    if record
        .ordinal
        .is_some_and(|ordinal| copied.contains(&ordinal))
    {
        return record;
    }
    let payload = line.payload.into_object();
    match &*line.r#type.str_or_empty() {
        "session_meta" => add_session_meta(&mut record, *payload, identity),
        "turn_context" => {
            record.cwd = payload.cwd.as_str();
            record.model = payload.model.as_str();
        }
        "token_usage_record" => {
            let response_key = payload.response_id.key();
            record
                .facts
                .push(Fact::Usage(response_key, usage(payload.usage)));
        }
        "compacted" => record.add_compaction(payload.message.non_empty_string()),
        "event_msg" => add_event(&mut record, payload, detail),
        "response_item" => add_response_item(&mut record, &payload, line.timestamp, detail),
        name if IGNORED_TYPES.contains(&name) => {}
        name => record.add_unknown_type(name),
    }
    record
}

fn add_session_meta<'a>(record: &mut Record<'a>, meta: Payload<'a>, identity: &Identity) {
    record.cwd = meta.cwd.as_str();
    record.branch = meta.git.into_object().branch.as_str();
    record.add_version(meta.cli_version);

    // A file whose history is based on its own session is a rewind. On another, it is a fork.
    let base = meta.history_base.into_object();
    if base.thread_id.str_or_empty() == identity.id.as_str() {
        record.add_rewind(Rewind::Ordinal(base.end_ordinal_exclusive.u64_or_zero()));
    } else if identity.parent.is_none() {
        let forked_from = meta.forked_from_id.non_empty_string();
        if let Some(origin) = forked_from.or_else(|| base.thread_id.non_empty_string()) {
            record.add_entry(Kind::Notice, format!("Forked from session {origin}"));
        }
    }
}

/// Codex's input count includes cached tokens, which loggia counts separately.
fn usage(tokens: Shape<Tokens>) -> Usage {
    let tokens = tokens.into_object();
    let cache_read = tokens.cached_input_tokens.u64_or_zero();
    let cache_write = tokens.cache_write_input_tokens.u64_or_zero();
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

fn add_event<'a>(record: &mut Record<'a>, event: Box<Payload<'a>>, detail: Detail) {
    match &*event.r#type.str_or_empty() {
        "user_message" => {
            let urls: Vec<Field> = event.images.parse().unwrap_or_default();
            let images = urls.into_iter().map(EncodedImage::from_data_url).collect();
            record.add_prompt(event.message.content_for(detail), images);
        }
        "agent_message" => {
            record.add_text_entry(EntryType::Agent, event.message, detail);
            record.add_turn_event(turn_event_for_reply(event.phase));
        }
        "agent_reasoning" | "agent_reasoning_raw_content" => {
            record.add_text_entry(EntryType::Thinking, event.text, detail)
        }
        "item_completed" => add_completed_item(record, &mut event.item.into_object(), detail),
        "task_started" => record.add_turn_event(TurnEvent::Continued),
        "task_complete" => match event.error {
            Shape::Object(error) => record.add_api_error(&error.message.str_or_empty()),
            _ => record.add_turn_event(TurnEvent::Ended),
        },
        "error" => record.add_api_error(&event.message.str_or_empty()),
        "turn_aborted" => {
            let reason = event.reason.non_empty_string().unwrap_or("aborted".into());
            record.add_interrupt(format!("Turn {reason}"));
        }
        "thread_rolled_back" => {
            record.add_rewind(Rewind::LastPrompts(event.num_turns.u64_or_zero()))
        }
        "token_count" => {
            // The same count may be written many times. Its running total tells repeats apart.
            let count = event.info.into_object();
            if let Some(total) = count.total_token_usage.json() {
                let usage = usage(count.last_token_usage);
                record
                    .facts
                    .push(Fact::FallbackUsage(Some(Key::of(total)), usage));
            }
        }
        name if IGNORED_EVENTS.contains(&name) => {}
        name => record.add_unknown_type(format!("event_msg/{name}")),
    }
}

/// A reply in the `commentary` phase is a progress note, so the turn goes on after it.
fn turn_event_for_reply(phase: Field) -> TurnEvent {
    if phase.str_or_empty() == "commentary" {
        TurnEvent::Continued
    } else {
        TurnEvent::Replied(REPLY_TIMEOUT_MS)
    }
}

/// Joins the blocks' texts, or returns `None` if no block has any.
fn join_texts(blocks: &[Block], detail: Detail) -> Option<String> {
    let texts: Vec<_> = blocks
        .iter()
        .filter(|block| block.text.has_text())
        .map(|block| block.text.content_for(detail))
        .collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

fn add_completed_item<'a>(record: &mut Record<'a>, item: &mut Item<'a>, detail: Detail) {
    let blocks = std::mem::take(&mut item.content).into_items();
    match &*item.r#type.str_or_empty() {
        "UserMessage" => {
            let text = join_texts(&blocks, detail).unwrap_or_default();
            record.add_prompt(text, outputs::images_in(&blocks));
        }
        "AgentMessage" => {
            if let Some(text) = join_texts(&blocks, detail) {
                record.parts.push(Part::new(EntryType::Agent, text));
            }
            record.add_turn_event(turn_event_for_reply(item.phase));
        }
        "Reasoning" => {
            let paragraphs = [item.summary_text, item.raw_content]
                .into_iter()
                .filter_map(Field::parse::<Vec<String>>)
                .find(|paragraphs| !paragraphs.is_empty());
            if let Some(paragraphs) = paragraphs {
                record
                    .parts
                    .push(Part::new(EntryType::Thinking, paragraphs.join("\n\n")));
            }
        }
        // After a plan, Codex asks the user whether to carry it out.
        "Plan" => record.parts.push(Part {
            awaits_user: true,
            ..Part::new(EntryType::Agent, item.text.content_for(detail))
        }),
        // The user's own commands are taken from response items, which both dialects have.
        "CommandExecution" if item.source.str_or_empty() == "user_shell" => {}
        "CommandExecution" => calls::add_command_report(record, item, detail),
        "FileChange" => calls::add_file_change_report(record, item, detail),
        "SubAgentActivity" if item.kind.str_or_empty() == "started" => {
            record.facts.push(Fact::Subagent {
                call: item.id.str_or_empty().into(),
                id: item.agent_thread_id.str_or_empty().into(),
            });
        }
        name if name == "SubAgentActivity" || IGNORED_ITEMS.contains(&name) => {}
        name => record.add_unknown_type(format!("item_completed/{name}")),
    }
}

fn add_response_item<'a>(
    record: &mut Record<'a>,
    item: &Payload<'a>,
    timestamp: Field,
    detail: Detail,
) {
    let blocks = || {
        item.content
            .parse::<Shape<Block>>()
            .unwrap_or_default()
            .into_items()
    };
    match &*item.r#type.str_or_empty() {
        "message" if item.role.str_or_empty() == "user" => {
            add_injected_message(record, &blocks(), detail)
        }
        "agent_message" => add_message_from_agent(record, &blocks()),
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            calls::add_requested_call(record, item, detail)
        }
        "function_call_output" | "custom_tool_call_output" => {
            outputs::add_output(record, item, detail)
        }
        "web_search_call" => calls::add_web_search(record, item, timestamp, detail),
        name if name == "message" || IGNORED_RESPONSES.contains(&name) => {}
        name => record.add_unknown_type(format!("response_item/{name}")),
    }
}

/// Adds a message that Codex sent in the user's name. Real prompts are skipped, because they are
/// taken from the events.
fn add_injected_message(record: &mut Record, blocks: &[Block], detail: Detail) {
    let Some(first) = blocks.first() else {
        return;
    };
    let undecoded = first.text.json_or_empty().trim_start_matches('"');
    if CONTEXT_PREFIXES
        .iter()
        .any(|prefix| undecoded.starts_with(prefix))
    {
        record.add_entry(
            Kind::Context,
            join_texts(blocks, detail).unwrap_or_default(),
        );
    } else if undecoded.starts_with("<user_shell_command>") {
        add_user_command(record, &first.text.str_or_empty());
    }
}

/// Adds a shell command that the user ran, from text with a `<command>` and a `<result>` element.
fn add_user_command(record: &mut Record, text: &str) {
    let (command, result) = text.split_once("\n</command>").unwrap_or((text, ""));
    let command = command
        .split_once("<command>\n")
        .map_or(command, |(_, command)| command);
    record.add_entry(Kind::Command, format!("! {command}"));

    let (header, output) = result.split_once("Output:\n").unwrap_or((result, ""));
    let output = output
        .rsplit_once("</result>")
        .map_or(output, |(output, _)| output);
    let failed = is_nonzero_after(header, "Exit code:") == Some(true);
    record.add_shell_output(output.trim_end(), failed);
}

/// A message that gives this agent a task is its prompt. Any other message is a notification.
fn add_message_from_agent(record: &mut Record, blocks: &[Block]) {
    let text: String = blocks.iter().map(readable_text).collect();
    if first_bytes(&text, AGENT_HEADER_BYTES).contains("NEW_TASK")
        && let Some((_, task)) = text.split_once("Payload:\n")
    {
        record.add_prompt(task.into(), Vec::new());
    } else {
        record.add_entry(Kind::Notification, text);
    }
}

/// `encrypted_content` may hold plain text. Real ciphertext is a Fernet token, which starts
/// `gAAAA`.
fn readable_text(block: &Block) -> String {
    match block.encrypted_content.non_empty_string() {
        Some(content) if content.starts_with("gAAAA") => "[encrypted]".into(),
        Some(content) => content,
        None => block.text.str_or_empty().into(),
    }
}
