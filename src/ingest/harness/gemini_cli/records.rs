//! What each of Gemini CLI's records becomes.
//!
//! The file is a log of edits: a message is written again under the same id as it grows, and
//! `$set`, `$patch` and `$rewindTo` change earlier messages. Entries can only be added, so each
//! part of a message has a key, and becomes an entry the first time that it appears.

use super::{
    content::{self, SHELL_TOOL, TextAndImages},
    messages,
    schema::{Call, Display, Line, Set, Thought, Tokens},
};
use crate::{
    ingest::harness::{
        Condition, Detail, Fact, Identity, Key, Lineage, Part, Record, RecordedEdits, Rewind,
        Situation, TitleRank, TurnEvent,
        json::{Field, Shape},
        tool_call,
    },
    model::{Edit, EditAction, EntryType, Kind, ToolKind, Usage},
};

/// This much silence after a reply ends the turn. Any tool calls are written just after the reply.
const REPLY_TIMEOUT_MS: u32 = 2000;

pub(super) fn interpret<'a>(mut line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record::default();
    let is_header = line.session_id.has_text() && !line.r#type.has_text();
    if let Shape::Object(set) = std::mem::take(&mut line.set) {
        add_set(&mut record, &set, identity, detail);
    } else if let Some(message) = Key::for_part("text", &line.rewind_to.str_or_empty()) {
        add_rewind(&mut record, message);
    } else if line.patch.json().is_some() {
        record.lineage = Some(Lineage::ReplayEnds);
    } else if !is_header {
        // After a compaction's summary, the messages that were kept are written again, with new ids
        // and the summary's time. A `$patch` follows the last of them.
        record.lineage = is_compaction_summary(&line).then_some(Lineage::ReplayBegins);
        add_message(&mut record, line, detail);
    }
    record
}

/// Gemini CLI also writes a `$rewindTo` to take back a request that failed or was cancelled.
fn add_rewind(record: &mut Record, message: Key) {
    let was_unfinished = Situation::InUnfinishedTurn(message);
    record.mark_new_in_if(2, was_unfinished);
    record.mark_new_in_if(2, Situation::TurnIsOpen);
    record.add_rewind(
        Rewind::Part(message),
        Some(Condition::Unless(was_unfinished)),
    );
    // Outside its interactive mode, this is the only sign that the request failed.
    let notice = Part::of_kind(Kind::Notice, "The request did not complete");
    record
        .parts
        .push(notice.only(Condition::If(Situation::TurnIsOpen)));
    record.add_turn_event(TurnEvent::Ended);
}

/// A `$set` replaces the session's summary, its list of messages, or both.
fn add_set<'a>(record: &mut Record<'a>, set: &Set<'a>, identity: &Identity, detail: Detail) {
    // A subagent's summary is its report, and not a title.
    if identity.id == identity.top {
        record.add_title(TitleRank::Generated, set.summary);
    }
    let mut messages = set
        .messages
        .parse::<Shape<Line>>()
        .unwrap_or_default()
        .into_items();
    // Older versions compact by replacing the list. Only the summary in it is new.
    if let Some(index) = messages.iter().position(is_compaction_summary) {
        messages = vec![messages.swap_remove(index)];
    }
    for message in messages {
        add_message(record, message, detail);
    }
}

fn is_compaction_summary(line: &Line) -> bool {
    line.r#type.str_or_empty() == "user"
        && ["<state_snapshot>", "<scratchpad>"]
            .iter()
            .any(|tag| content::starts_with(&line.content, tag))
}

fn add_message<'a>(record: &mut Record<'a>, mut line: Line<'a>, detail: Detail) {
    let time = line.timestamp.time();
    let is_summary = is_compaction_summary(&line);
    let is_user = line.r#type.str_or_empty() == "user";
    let sent = if is_user {
        content::texts(&line.content)
    } else {
        Vec::new()
    };
    let has_display_content = !matches!(line.display_content, Shape::Other);
    record.time = record.time.max(time);

    // If a prompt mentions `@file`, `content` includes that file. `displayContent` is as typed.
    let shown = match std::mem::take(&mut line.display_content) {
        Shape::Other => std::mem::take(&mut line.content),
        typed => typed,
    };
    let parts_before = record.parts.len();
    let TextAndImages { text, images } = content::extract_results(record, shown, None, detail);
    let has_results = record.parts.len() > parts_before;

    // The message's own parts are collected apart, so that they can be given keys below.
    let mut own = Record::default();
    match &*line.r#type.str_or_empty() {
        "user" if is_summary => own.add_compaction(text),
        // Images that come with a result belong to the tool, and are not a prompt.
        "user" if text.is_none() && (images.is_empty() || has_results) => {}
        "user" => messages::add_user_message(
            &mut own,
            &sent,
            text.filter(|_| has_display_content),
            images,
        ),
        "gemini" => return add_assistant_message(record, line, text, detail),
        "error" => {
            let text = text.unwrap_or_default();
            own.add_api_error(
                text.trim_start_matches("[API Error: ")
                    .trim_end_matches(']'),
            );
        }
        "info" | "warning" => {
            if let Some(text) = text {
                messages::add_status(&mut own, text);
            }
        }
        other => record.add_unknown_type(other),
    }
    // A second part is a compaction's summary, or the output of the user's command.
    let id = line.id.str_or_empty();
    for (mut part, role) in own.parts.into_iter().zip(["text", "summary"]) {
        part.time = time;
        record.parts.push(part.deduplicated(role, &id));
    }
    record.facts.extend(own.facts);
}

fn add_assistant_message<'a>(
    record: &mut Record<'a>,
    line: Line<'a>,
    text: Option<String>,
    detail: Detail,
) {
    let id = line.id.str_or_empty();
    let parts_before = record.parts.len();
    for (index, thought) in line.thoughts.into_items().iter().enumerate() {
        let part = thought_part(thought, detail).deduplicated(&format!("thought {index}"), &id);
        record.parts.push(part);
    }
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        record.mark_new_in(2);
    } else if let Some(text) = text {
        let part = if text.starts_with("[The previous response was interrupted") {
            Part::of_kind(Kind::Notice, text)
        } else {
            record.add_turn_event(TurnEvent::Replied(REPLY_TIMEOUT_MS));
            Part::new(EntryType::Agent, text)
        };
        record.parts.push(part.deduplicated("text", &id));
    }
    let calls = line.tool_calls.into_items();
    for call in &calls {
        record.parts.push(call_part(call, detail));
    }
    let time = line.timestamp.time();
    for part in &mut record.parts[parts_before..] {
        part.time = time;
    }
    for call in calls {
        add_call_outcome(record, call, detail);
    }
    if let Shape::Object(tokens) = &line.tokens {
        record.facts.push(Fact::Usage(line.id.key(), usage(tokens)));
    }
    record.model = line.model.as_str();
}

fn thought_part<'a>(thought: &Thought, detail: Detail) -> Part<'a> {
    let heading = match thought.subject.non_empty_string() {
        Some(subject) => format!("**{subject}**\n\n"),
        None => String::new(),
    };
    let text = heading + &thought.description.content_for(detail);
    Part::new(EntryType::Thinking, text)
}

fn call_part<'a>(call: &Call, detail: Detail) -> Part<'a> {
    let id = call.id.str_or_empty();
    let name = call.name.str_or_empty();
    let input = call.args.json();
    tool_call::from_json(id.to_string(), &name, tool_kind(&name), input, detail)
        .deduplicated("call", &id)
}

/// Adds a call's result if it has finished, the subagent that it started, and its turn event.
fn add_call_outcome<'a>(record: &mut Record<'a>, mut call: Call<'a>, detail: Detail) {
    let id = call.id.str_or_empty();
    let status = call.status.str_or_empty();
    let result_index = record.parts.len();
    let output = std::mem::take(&mut call.result);
    let TextAndImages { text, images } =
        content::extract_results(record, output, Some(&call), detail);

    // A finished call always gets a result, even if its output has no `functionResponse`.
    let is_finished = matches!(&*status, "success" | "error" | "cancelled");
    if is_finished && record.parts.len() == result_index {
        let part = Part::tool_result(
            id.to_string(),
            text.unwrap_or_default(),
            status != "success",
        );
        record.parts.push(part.deduplicated("result", &id));
    }
    if let Some(result) = record.parts.get_mut(result_index) {
        result.images.extend(images);
        if detail == Detail::Full {
            let display = call.result_display;
            result.edits = Some(RecordedEdits::new(move || {
                Vec::from_iter(displayed_edit(display))
            }));
        }
        result.time = call.timestamp.time();
        record.time = record.time.max(result.time);
    }
    if let Some(agent) = call.agent_id.non_empty_string() {
        if is_finished {
            record.facts.push(Fact::SubagentEnded(Key::of(&agent)));
        }
        record.facts.push(Fact::Subagent {
            call: id.to_string(),
            id: agent,
        });
    }
    match (&*call.name.str_or_empty(), &*status) {
        // A subagent calls this tool to finish.
        ("complete_task", "success") => record.add_turn_event(TurnEvent::Ended),
        (_, "cancelled") => {}
        _ => record.add_turn_event(TurnEvent::Continued),
    }
}

/// The diff that the user was shown includes any change that they made before approving it.
fn displayed_edit(display: Field) -> Option<Edit> {
    let display = display.parse::<Shape<Display>>()?.into_object();
    let path = display.file_path.as_str().or(display.file_name.as_str())?;
    let action = if display.is_new_file.is_true() {
        EditAction::Create
    } else {
        EditAction::Update
    };
    let mut edit = Edit::new(path, action);
    edit.push_hunks(&display.file_diff.as_str()?);
    Some(edit)
}

/// Gemini's input count includes cached tokens. It counts thinking and tool prompts separately.
fn usage(tokens: &Tokens) -> Usage {
    let cache_read = tokens.cached.u64_or_zero();
    let uncached = tokens.input.u64_or_zero().saturating_sub(cache_read);
    let reply = tokens.output.u64_or_zero();
    Usage {
        input: uncached.saturating_add(tokens.tool.u64_or_zero()),
        output: reply.saturating_add(tokens.thoughts.u64_or_zero()),
        cache_read,
        cache_write: 0,
    }
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "read_file" | "read_many_files" => ToolKind::Read,
        "replace" | "write_file" => ToolKind::Edit,
        "glob" | "grep_search" | "search_file_content" | "list_directory" | "google_web_search" => {
            ToolKind::Search
        }
        SHELL_TOOL => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "invoke_agent" => ToolKind::Agent,
        "ask_user" | "exit_plan_mode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}
