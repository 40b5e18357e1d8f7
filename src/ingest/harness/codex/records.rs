//! What each of Codex CLI's records becomes.
//!
//! Codex writes a conversation twice: as `event_msg` records for its interface, and as
//! `response_item` records for its model. Messages are taken from the events. Tool calls and
//! injected context are taken from the response items.
//!
//! Events come in two dialects. The older has types such as `user_message` and `agent_message`, and
//! the newer wraps each in an `item_completed`.

use super::{
    calls, edits, header, hosted_tools,
    messages::{self, join_texts},
    outputs,
    schema::{Block, Item, Line, Payload, TokenCount, Tokens},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Key, Lineage, Part, Record, Rewind, RunningUsage, TurnEvent,
        json::{Field, Shape},
        record::EncodedImage,
    },
    model::{EntryType, Usage},
};

/// This much silence after a reply ends the turn. Only the oldest versions record no end of a turn.
const REPLY_TIMEOUT_MS: u32 = 30_000;

// The types in these four lists are bookkeeping, or repeat what another record gives.
const IGNORED_TYPES: &[&str] = &[
    "inter_agent_communication_metadata",
    "retained_context",
    "world_state",
];
const IGNORED_EVENTS: &[&str] = &[
    "collab_agent_interaction_end",
    "collab_agent_spawn_end",
    "collab_resume_end",
    "collab_waiting_end",
    "context_compacted",
    "dynamic_tool_call_request",
    "dynamic_tool_call_response",
    "exec_command_end",
    "guardian_assessment",
    "thread_name_updated",
    "undo_completed",
    "view_image_tool_call",
    "web_search_end",
];
const IGNORED_ITEMS: &[&str] = &[
    "ContextCompaction",
    "DynamicToolCall",
    "Extension",
    "FunctionCallOutput",
    "ImageView",
    "WebSearch",
];
const IGNORED_RESPONSES: &[&str] = &[
    "additional_tools",
    "compaction",
    "context_compaction",
    "ghost_snapshot",
    "reasoning",
];

pub(super) fn interpret<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        ordinal: line.ordinal.parse(),
        time: line.timestamp.time(),
        ..Record::default()
    };
    let payload = line.payload.into_object();
    // A subagent's file has its own header at ordinal 0, and then a copy of its parent's history.
    let copied = 1..identity.history_start;
    if record
        .ordinal
        .is_some_and(|ordinal| copied.contains(&ordinal))
    {
        // These two may be written again after the copy, and must then be recognised.
        match &*payload.r#type.str_or_empty() {
            "token_count" => add_token_count(&mut record, payload.info.into_object()),
            "thread_goal_updated" => {
                messages::add_goal(&mut record, &payload);
                record.facts.clear();
            }
            _ => {}
        }
        record.lineage = Some(Lineage::HiddenCopy);
        return record;
    }
    match &*line.r#type.str_or_empty() {
        "session_meta" => header::add_session_meta(&mut record, *payload, identity),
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
        "event_msg" => add_event(&mut record, payload, identity, detail),
        "inter_agent_communication" => {
            record.mark_new_in(2);
            messages::add_message_from_agent(&mut record, payload.content.str_or_empty().into());
        }
        "response_item" => add_response_item(&mut record, &payload, line.timestamp, detail),
        name if IGNORED_TYPES.contains(&name) => {}
        name => record.add_unknown_type(name),
    }
    record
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

fn add_event<'a>(
    record: &mut Record<'a>,
    event: Box<Payload<'a>>,
    identity: &Identity,
    detail: Detail,
) {
    match &*event.r#type.str_or_empty() {
        "user_message" => {
            let urls: Vec<Field> = event.images.parse().unwrap_or_default();
            let images = urls.into_iter().map(EncodedImage::from_data_url).collect();
            messages::add_user_message(
                record,
                event.message.str_or_empty().into(),
                images,
                identity,
            );
        }
        "agent_message" => {
            record.add_text_entry(EntryType::Agent, event.message, detail);
            record.add_turn_event(turn_event_for_reply(event.phase));
        }
        "agent_reasoning" | "agent_reasoning_raw_content" => {
            record.add_text_entry(EntryType::Thinking, event.text, detail)
        }
        "item_completed" => {
            add_completed_item(record, &mut event.item.into_object(), identity, detail)
        }
        "task_started" => {
            record.lineage = header::turn_lineage(&event);
            record.facts.push(Fact::Answered);
            record.add_turn_event(TurnEvent::Continued);
        }
        // Codex writes nothing when a plan is dismissed. A change of mode is the first sign of it.
        "thread_settings_applied" => record.facts.push(Fact::Answered),
        "thread_goal_updated" => messages::add_goal(record, &event),
        "sub_agent_activity" => {
            add_subagent_activity(record, event.kind, event.event_id, event.agent_thread_id)
        }
        "patch_apply_end" => edits::add_patch_end(record, &event),
        "mcp_tool_call_end" => hosted_tools::add_mcp_event(record, &event, detail),
        "image_generation_end" => hosted_tools::add_generated_image(
            record,
            event.call_id,
            event.revised_prompt,
            event.result,
            detail,
        ),
        "entered_review_mode" => hosted_tools::add_review_start(record, event.user_facing_hint),
        "exited_review_mode" => hosted_tools::add_review_end(record, event.review_output),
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
            record.add_rewind(Rewind::LastPrompts(event.num_turns.u64_or_zero()), None)
        }
        "token_count" => add_token_count(record, event.info.into_object()),
        "collab_close_end" => {
            let closed = event.receiver_thread_id.key();
            record.facts.extend(closed.map(Fact::SubagentStopped));
        }
        name if IGNORED_EVENTS.contains(&name) => {}
        name => record.add_unknown_type(format!("event_msg/{name}")),
    }
}

/// The same count may be written many times. Its running total tells repeats apart.
fn add_token_count(record: &mut Record, count: TokenCount) {
    if let Some(json) = count.total_token_usage.json() {
        let count = RunningUsage {
            // Archives have stored this key, so the way it is computed must not change.
            key: Key::of(json),
            last: usage(count.last_token_usage),
            total: usage(count.total_token_usage.parse().unwrap_or_default()),
        };
        record.facts.push(Fact::RunningUsage(count.into()));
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

fn add_subagent_activity(record: &mut Record, kind: Field, call: Field, subagent: Field) {
    let id = subagent.str_or_empty();
    match &*kind.str_or_empty() {
        "started" => record.facts.push(Fact::Subagent {
            call: call.str_or_empty().into(),
            id: id.into(),
        }),
        "interrupted" => record.facts.push(Fact::SubagentEnded(Key::of(id))),
        _ => {}
    }
}

fn add_completed_item<'a>(
    record: &mut Record<'a>,
    item: &mut Item<'a>,
    identity: &Identity,
    detail: Detail,
) {
    let blocks = std::mem::take(&mut item.content).into_items();
    match &*item.r#type.str_or_empty() {
        "UserMessage" => {
            let text = join_texts(&blocks, Detail::Full).unwrap_or_default();
            messages::add_user_message(record, text, outputs::images_in(&blocks), identity);
        }
        "AgentMessage" => {
            match &blocks[..] {
                [only] => record.add_text_entry(EntryType::Agent, only.text, detail),
                _ => record.add_decoded_entry(
                    EntryType::Agent,
                    join_texts(&blocks, Detail::Full).unwrap_or_default(),
                ),
            }
            record.add_turn_event(turn_event_for_reply(item.phase));
        }
        "Reasoning" => {
            let paragraphs = [item.summary_text, item.raw_content]
                .into_iter()
                .filter_map(Field::parse::<Vec<String>>)
                .find(|paragraphs| !paragraphs.is_empty());
            if let Some(paragraphs) = paragraphs {
                if paragraphs.concat().is_empty() {
                    record.mark_new_in(2);
                }
                record.add_decoded_entry(EntryType::Thinking, paragraphs.join("\n\n"));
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
        "SubAgentActivity" => {
            add_subagent_activity(record, item.kind, item.id, item.agent_thread_id)
        }
        "CollabAgentToolCall" => {
            if item.tool.str_or_empty() == "close_agent" && item.status.str_or_empty() != "failed" {
                let closed: Vec<Field> = item.receiver_thread_ids.parse().unwrap_or_default();
                let keys = closed.into_iter().filter_map(Field::key);
                record.facts.extend(keys.map(Fact::SubagentStopped));
            }
        }
        "HookPrompt" => messages::add_hook_item(record, item.fragments),
        "McpToolCall" => hosted_tools::add_mcp_item(record, item, detail),
        "ImageGeneration" => hosted_tools::add_generated_image(
            record,
            item.id,
            item.revised_prompt,
            item.result,
            detail,
        ),
        "EnteredReviewMode" => hosted_tools::add_review_start(record, item.user_facing_hint),
        "ExitedReviewMode" => hosted_tools::add_review_end(record, item.review_output),
        name if IGNORED_ITEMS.contains(&name) => {}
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
            messages::add_injected_message(record, &blocks(), detail)
        }
        "agent_message" => messages::add_message_from_agent(
            record,
            blocks().iter().map(messages::readable_text).collect(),
        ),
        "tool_search_call" => hosted_tools::add_tool_search_call(record, item, detail),
        "tool_search_output" => hosted_tools::add_tool_search_output(record, item),
        "image_generation_call" => hosted_tools::add_generated_image(
            record,
            item.id,
            item.revised_prompt,
            item.result,
            detail,
        ),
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
