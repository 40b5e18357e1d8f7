//! What each of Copilot CLI's records becomes.

use std::collections::BTreeMap;

use super::{
    schema::{Data, HookOutput, Line, Metrics, Permission, TaskArguments, Tokens},
    tools::{add_tool_result, call_part, images_in},
};
use crate::ingest::harness::PERMISSION_NOTICE;
use crate::{
    ingest::harness::{
        Condition, Detail, Fact, Identity, Key, Lineage, ModelUsage, Part, Record, TitleRank,
        TurnEvent,
        json::{Field, Shape},
        record::EncodedImage,
    },
    model::{EntryType, Kind, Usage},
};

/// This much silence after a reply ends the turn. An `assistant.turn_end` usually ends it sooner.
const REPLY_TIMEOUT_MS: u32 = 30_000;
/// Types of record that are only bookkeeping, and give no entry and no fact.
const IGNORED_TYPES: &[&str] = &[
    "assistant.intent",
    "assistant.usage",
    "human_response.recorded",
    "session.auto_mode_resolved",
    "session.autopilot_objective_changed",
    "session.compaction_start",
    "session.completion_receipt",
    "session.handoff",
    "session.idle",
    "session.mode_changed",
    "session.mode_notice_delivered",
    "session.model_deselected",
    "session.permission_recovery",
    "session.permissions_changed",
    "session.plan_changed",
    "session.remote_steerable_changed",
    "session.session_limits_changed",
    "session.truncation",
    "session.usage_checkpoint",
    "session.workspace_file_changed",
    "skill.invoked",
    "system.message",
    "tool_search.activated",
];
/// Types of record that start with one of these are ignored too, unless they are handled by name.
const IGNORED_PREFIXES: &[&str] = &[
    "assistant.fusion_",
    "external_tool.",
    "hook.",
    "permission.",
    "session.canvas.",
    "session.fusion_",
    "session.schedule_",
    "subagent.",
];

pub(super) fn interpret<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        key: line.id.key(),
        time: line.timestamp.time(),
        sidechain: line.agent_id.has_text(),
        agent: line.agent_id.key(),
        ..Record::default()
    };
    let data = line.data.into_object();
    let record_type = line.r#type.str_or_empty();
    record.lineage = lineage(&record_type, &data, identity);
    match &*record_type {
        "session.start" | "session.resume" => {
            let context = data.context.into_object();
            record.cwd = context.cwd.as_str();
            record.branch = context.branch.as_str();
            record.model = data.selected_model.as_str();
            record.add_version(data.copilot_version);
            record.facts.push(Fact::Exited(false));
        }
        "session.shutdown" => record.facts.extend([
            total_usage(data.model_metrics),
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
        "session.context_cleared" => {
            record.mark_new_in(2);
            record.add_entry(Kind::Notice, "Context cleared");
        }
        "session.task_complete" => {
            record.mark_new_in(2);
            record.add_text_entry(EntryType::Agent, data.summary, detail);
            record.add_turn_event(TurnEvent::Ended);
        }
        "session.binary_asset" => {
            record.mark_new_in(2);
            record.asset = Some(EncodedImage::new(data.mime_type, data.data));
            record.facts.extend(data.asset_id.key().map(Fact::Asset));
        }
        "assistant.reasoning" => {
            record.mark_new_in(2);
            add_thinking(&mut record, data.content, ["event", "message"], detail);
        }
        "subagent.started" => {
            let name = data
                .agent_display_name
                .non_empty_string()
                .or(data.agent_name.non_empty_string());
            record.mark_new_in(2);
            record.facts.push(Fact::InlineSubagentStarted {
                call: Key::of(data.tool_call_id.str_or_empty()),
                name: name.unwrap_or("Subagent".into()),
            });
        }
        "subagent.completed" | "subagent.failed" if record.sidechain => {
            record.add_turn_event(TurnEvent::Ended)
        }
        "subagent.completed" | "subagent.failed" => {
            let call = data.tool_call_id.key();
            record
                .facts
                .extend(call.map(|call| Fact::InlineSubagentEnded { call }));
        }
        "hook.end" if data.hook_type.str_or_empty() == "agentStop" => {
            add_stop_hook(&mut record, data.output)
        }
        "system.notification" => record.add_entry(Kind::Notification, data.content.str_or_empty()),
        "abort" => {
            if !record.sidechain {
                record.facts.push(Fact::InlineSubagentsStopped);
            }
            record.add_interrupt("Interrupted");
        }
        "user.message" => add_user_message(&mut record, data, detail),
        "assistant.turn_start" => record.add_turn_event(TurnEvent::Continued),
        // What Copilot calls a turn is one request to the model.
        "assistant.turn_end" => record.add_turn_event(TurnEvent::RoundEnded),
        "assistant.message" => add_assistant_message(&mut record, data, detail),
        "tool.execution_start" => {
            add_subagent_name(&mut record, &data);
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

/// A fork has a notice after the records that it copied. A copy without one can be told only if it
/// still starts with the original's id, and then ends no earlier than its first resume.
fn lineage(record_type: &str, data: &Data, identity: &Identity) -> Option<Lineage> {
    match record_type {
        "session.start" if data.session_id.as_str()? != identity.id.as_str() => {
            Some(Lineage::OtherSession)
        }
        "session.start" | "session.resume" => Some(Lineage::OwnSession),
        // The original gets a notice of the same type, in other words.
        "session.info"
            if data.info_type.str_or_empty() == "fork"
                && data.message.starts_with("Forked from") =>
        {
            Some(Lineage::CopiedUpToHere)
        }
        _ => None,
    }
}

fn is_ignored(name: &str) -> bool {
    IGNORED_TYPES.contains(&name)
        || IGNORED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Returns the tokens that a shutdown reports for each model.
fn total_usage(model_metrics: Field) -> Fact {
    let by_model: BTreeMap<String, Shape<Metrics>> = model_metrics.parse().unwrap_or_default();
    let mut models = Vec::new();
    let mut requests = 0_u64;
    for (model, metrics) in by_model {
        let metrics = metrics.into_object();
        requests = requests.saturating_add(metrics.requests.into_object().count.u64_or_zero());
        let usage = usage(&metrics.usage.into_object());
        models.push(ModelUsage { model, usage });
    }
    Fact::TotalUsage { models, requests }
}

/// Returns a key for a text in one of the forms in which it may be written.
fn form_key(form: &str, text: Field) -> Key {
    Key::for_part(form, text.json_or_empty()).unwrap_or(Key(0))
}

/// Thinking may be written both as an event and in its message. `forms` names this form first.
fn add_thinking(record: &mut Record, text: Field, forms: [&str; 2], detail: Detail) {
    record.add_text_entry(EntryType::Thinking, text, detail);
    if let Some(part) = record.parts.last_mut() {
        let [own, twin] = forms.map(|form| form_key(form, text));
        part.condition = Some(Condition::UnlessTwinSeen { own, twin }.into());
    }
}

/// A stop hook's reason is sent to the model next, in a message that looks like the user's own.
fn add_stop_hook(record: &mut Record, output: Field) {
    let output = output
        .parse::<Shape<HookOutput>>()
        .unwrap_or_default()
        .into_object();
    if output.decision.str_or_empty() != "block" || !output.reason.has_text() {
        return;
    }
    let condition = Condition::UnlessTwinSeen {
        own: form_key("hook", output.reason),
        twin: Key(0),
    };
    record.mark_new_in(2);
    record
        .parts
        .push(Part::of_kind(Kind::Notification, output.reason.str_or_empty()).only(condition));
    record.add_turn_event(TurnEvent::Continued);
}

/// Older versions give a subagent's own name only in the call that starts it.
fn add_subagent_name(record: &mut Record, call: &Data) {
    if call.tool_name.str_or_empty() != "task" {
        return;
    }
    let arguments = call
        .arguments
        .parse::<Shape<TaskArguments>>()
        .unwrap_or_default()
        .into_object();
    if let Some((call, name)) = call
        .tool_call_id
        .key()
        .zip(arguments.name.non_empty_string())
    {
        record.facts.push(Fact::SubagentNamed { call, name });
    }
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

fn add_user_message<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let text = data.content.content_for(detail);
    let images = images_in(data.attachments);
    if !data.content.has_text() && images.is_empty() {
        record.add_turn_event(TurnEvent::Continued);
    } else if data.is_autopilot_continuation.is_true() {
        record.mark_new_in(2);
        record.add_entry(Kind::Context, text);
    } else if record.sidechain || matches!(&*data.source.str_or_empty(), "" | "user") {
        let [own, twin] = ["prompt", "hook"].map(|form| form_key(form, data.content));
        let prompt = Part {
            images,
            ..Part::new(EntryType::User, text)
        };
        record
            .parts
            .push(prompt.only(Condition::UnlessTwinSeen { own, twin }));
        record.add_turn_event(TurnEvent::Began);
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
    let mut part = Part::of_kind(Kind::Notice, format!("{PERMISSION_NOTICE}{subject}"));
    part.awaits_user = true;
    record.parts.push(part);
}

fn add_assistant_message<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    add_thinking(record, data.reasoning_text, ["message", "event"], detail);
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
