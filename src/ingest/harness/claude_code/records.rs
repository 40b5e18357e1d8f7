//! What each of Claude Code's records becomes.

use serde_json::Value;

use super::{
    assistant::add_assistant_message,
    content::{self, TextsAndImages, join_lines},
    edits::recorded_edits,
    ids::{PRINT_MODE, subagent_id},
    schema::{Block, Content, Line, ToolUseResult, WorktreeSession},
    user_text::{self, UserText},
};
use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Key, Lineage, Part, Record, TitleRank, TurnEvent,
        json::{Field, Shape},
        text::file_name,
    },
    model::{Kind, Worktree},
};

/// Types of record that are only bookkeeping, and give no entry and no fact.
const IGNORED_TYPES: [&str; 17] = [
    "agent-name",
    "agent-setting",
    "atis-latch",
    "bridge-session",
    "call-started",
    "declined-call",
    "frame-link",
    "history-suppression",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "summary",
    "tools-used",
];
/// Types of record that start with one of these are ignored too.
const IGNORED_PREFIXES: [&str; 3] = ["api-request", "artifact-", "file-history-"];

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
        "user" => {
            record.lineage = lineage(line, identity);
            add_user_message(&mut record, line, message.content, identity, detail);
        }
        "assistant" => {
            record.lineage = lineage(line, identity);
            add_assistant_message(&mut record, line, message, detail);
        }
        "continued-in" => {
            let session = line.continued_in_session_id.str_or_empty();
            record.mark_new_in(2);
            record.add_entry(Kind::Notice, format!("Continued in session {session}"));
            record.add_turn_event(TurnEvent::Ended);
            record.facts.push(Fact::Exited(true));
        }
        "system" => add_system_message(&mut record, line),
        "attachment" => add_attachment(&mut record, line, identity),
        "custom-title" => {
            let rank = match line.session_id.as_str() {
                Some(session) if session != identity.top.as_str() => TitleRank::ChosenElsewhere,
                _ => TitleRank::Chosen,
            };
            record.add_title(rank, line.custom_title);
        }
        "ai-title" => record.add_title(TitleRank::Generated, line.ai_title),
        "worktree-state" => record.facts.extend(worktree(line.worktree_session)),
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

/// A fork names the original session in its copied records, in a way that depends on the version.
fn lineage(line: &Line, identity: &Identity) -> Option<Lineage> {
    let is_other = |session: Field| session.as_str().map(|id| id != identity.top.as_str());
    if line.forked_from.json().is_some() || is_other(line.request_session_id) == Some(true) {
        return Some(Lineage::CopiedUpToHere);
    }
    // A subagent's own records have `isSidechain`, so one that denies it is its parent's.
    let is_parents = identity.id != identity.top && line.is_sidechain.json() == Some("false");
    Some(if is_parents || is_other(line.session_id)? {
        Lineage::OtherSession
    } else {
        Lineage::OwnSession
    })
}

fn worktree(session: Field) -> Option<Fact> {
    let session = session.parse::<Shape<WorktreeSession>>()?.into_object();
    let worktree = Worktree {
        root: session.worktree_path.non_empty_string()?,
        main: session.original_cwd.non_empty_string()?,
    };
    Some(Fact::Worktree(worktree.into()))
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
        if let ([result], Detail::Full) = (&mut record.parts[..], detail) {
            result.edits = recorded_edits(details);
        }
    }
    let has_results = !record.parts.is_empty();
    let mut turn_event = None;
    if let Some(text) = user_text_in(line, content, identity) {
        turn_event = text.add_to(record, identity);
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
        if let Some(entrypoint) = line.entrypoint.as_str() {
            record
                .facts
                .push(Fact::Unattended(entrypoint == PRINT_MODE));
        }
    }
}

fn add_attachment<'a>(record: &mut Record<'a>, line: &mut Line<'a>, identity: &Identity) {
    let attachment = std::mem::take(&mut line.attachment).into_object();
    let hook = attachment.hook_name.str_or_empty();
    let notice = match &*attachment.r#type.str_or_empty() {
        // A message that arrives during a turn is recorded only in this way.
        "queued_command" => {
            if attachment.is_meta.is_true() {
                record.mark_new_in(2);
                line.is_meta = attachment.is_meta;
            }
            line.origin = attachment.origin;
            let content = attachment.prompt.parse().unwrap_or_default();
            if let Some(text) = user_text_in(line, content, identity) {
                text.add_to(record, identity);
            }
            return;
        }
        "hook_system_message" => format!("{hook} says: {}", attachment.content.str_or_empty()),
        "hook_non_blocking_error" => {
            format!("{hook} hook error: {}", attachment.stderr.str_or_empty())
        }
        "hook_stopped_continuation" => {
            format!(
                "{hook} hook stopped the turn: {}",
                attachment.message.str_or_empty()
            )
        }
        _ => return,
    };
    record.mark_new_in(2);
    record.add_entry(Kind::Notice, notice);
}

/// Makes one entry of the text and images that were sent in the user's name, if there are any.
fn user_text_in<'a>(
    line: &Line,
    content: Content<'a>,
    identity: &Identity,
) -> Option<UserText<'a>> {
    let TextsAndImages { texts, images } = content::split(content);
    if texts.iter().all(|text| text.is_empty()) && images.is_empty() {
        return None;
    }
    // A subagent's prompts always come from a program, and are its `user` entries all the same.
    let is_from_program = identity.id == identity.top
        && matches!(&line.origin, Shape::Object(sender) if sender.kind.as_str().is_some_and(|kind| kind != "human"));
    let mut text = if line.is_compact_summary.is_true() {
        UserText::of_kind(Kind::Summary, join_lines(&texts))
    } else if line.is_meta.is_true() {
        user_text::classify_hidden(join_lines(&texts))
    } else {
        user_text::classify(&texts, &images, is_from_program)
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
    if details.task_type.str_or_empty() == "local_workflow" {
        record
            .facts
            .extend(details.task_id.key().map(Fact::WorkflowStarted));
    }
    if let Some(id) = subagent_id(&identity.top, &details.agent_id.str_or_empty())
        && let Some(call) = &result.tool
    {
        record.facts.push(Fact::Subagent {
            call: call.id.clone(),
            id: id.to_string(),
        });
        if details.status.str_or_empty() == "completed" {
            record.facts.push(Fact::SubagentEnded(Key::of(id.as_str())));
        }
    }
}

fn add_system_message(record: &mut Record, line: &Line) {
    match (
        &*line.subtype.str_or_empty(),
        line.content.non_empty_string(),
    ) {
        ("turn_duration", _) => {
            record.add_turn_event(TurnEvent::Ended);
            let pending = line.pending_workflow_count.u64_or_zero();
            record.facts.push(Fact::PendingWorkflows(pending));
        }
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
