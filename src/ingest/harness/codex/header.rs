//! Reads Codex CLI's `session_meta`, which says whether a file is a fork, a subagent or a rewind.

use std::ops::Range;

use super::schema::{Goal, Payload};
use crate::{
    ingest::harness::{
        Condition, Fact, Identity, Lineage, Part, Record, Rewind, Situation, TitleRank, json::Field,
    },
    model::Kind,
    support::time::Time,
};

/// A header that was made this long after its session's id is that of a later file.
const MAX_CREATION_DELAY_MS: i64 = 2000;
/// A goal's date outside this range, which is from 2001 to 2286, was not in seconds since 1970.
const GOAL_TIMES_MS: Range<i64> = 1_000_000_000_000..10_000_000_000_000;

pub(super) fn add_session_meta<'a>(
    record: &mut Record<'a>,
    meta: Payload<'a>,
    identity: &Identity,
) {
    let own_id = identity.id.as_str();
    // In the older dialect, a fork or a subagent goes on with a copy of its parent's file.
    if meta.id.as_str().is_some_and(|id| id != own_id) {
        record.lineage = Some(Lineage::CopiedHeader);
        record.mark_new_in(2);
        return;
    }
    let written = meta.timestamp.time().or(record.time);
    let created = time_in_uuid(own_id).or(written);
    record.lineage = Some(Lineage::Header(created));
    record.cwd = meta.cwd.as_str();
    record.add_version(meta.cli_version);
    if let Some(task) = automatic_task(&meta) {
        record.mark_new_in(2);
        record.facts.push(Fact::Title(TitleRank::Generated, task));
    }
    let git = meta.git.into_object();
    record.branch = git.branch.as_str();
    record
        .facts
        .extend(git.repository_url.key().map(Fact::Repository));

    let base = meta.history_base.into_object();
    let base_file = base.thread_id.non_empty_string();
    if base_file.is_some() || identity.history_start > 0 {
        record.facts.push(Fact::InheritsRunningTotal);
    }
    let rewind = Rewind::Ordinal(base.end_ordinal_exclusive.u64_or_zero());
    let is_later_file = written
        .zip(created)
        .is_some_and(|(written, created)| written.0 - created.0 > MAX_CREATION_DELAY_MS);
    let forked_from = meta.forked_from_id.non_empty_string();
    if base_file.as_deref() == Some(own_id) {
        record.add_rewind(rewind, None);
    } else if base_file.is_some() && is_later_file && forked_from.is_none() {
        // A second rewind names the file of the first one.
        record.mark_new_in(2);
        record.add_rewind(rewind, None);
    } else {
        if let Some(origin) = forked_from
            .or(base_file.clone())
            .filter(|_| identity.parent.is_none())
        {
            record.mark_new_in_if(2, Situation::HasHeader);
            let notice = Part::of_kind(Kind::Notice, format!("Forked from session {origin}"));
            record
                .parts
                .push(notice.only(Condition::Unless(Situation::HasHeader)));
        }
        // A fork's rewind keeps the fork's fields, and differs only by not being the first file.
        if base_file.is_some() {
            record.add_rewind(rewind, Some(Condition::If(Situation::HasHeader)));
            record.mark_new_in_if(2, Situation::HasHeader);
        }
    }
}

/// Returns a title for a session that Codex started for a task of its own, with its own prompts.
pub(super) fn automatic_task(meta: &Payload) -> Option<String> {
    let source = meta.source.to_value()?;
    let subagent = source.get("subagent")?;
    match subagent.as_str().or_else(|| subagent["other"].as_str())? {
        "guardian" => Some("Codex's review of an approval".into()),
        "compact" => Some("Codex's compaction of a session".into()),
        "memory_consolidation" => Some("Codex's update of its memories".into()),
        _ => None,
    }
}

/// Says when the turn that a `task_started` begins first ran, which a copy of the record keeps.
pub(super) fn turn_lineage(event: &Payload) -> Option<Lineage> {
    time_in_uuid(&event.turn_id.str_or_empty())
        .or_else(|| end_of_second(event.started_at))
        .map(Lineage::TurnDated)
}

/// A goal is recorded before the turn that pursues it, so it may be a fork's first own record.
pub(super) fn goal_lineage(goal: &Goal) -> Lineage {
    let created = end_of_second(goal.created_at);
    Lineage::BeforeTurn(created.filter(|created| GOAL_TIMES_MS.contains(&created.0)))
}

/// Returns the latest time that a count of whole seconds can stand for.
fn end_of_second(seconds: Field) -> Option<Time> {
    let start = seconds.parse::<i64>()?.checked_mul(1000)?;
    start.checked_add(999).map(Time)
}

/// A version 7 UUID starts with its time in milliseconds, as twelve hex digits.
fn time_in_uuid(id: &str) -> Option<Time> {
    let mut groups = id.split('-');
    let digits = [groups.next()?, groups.next()?].concat();
    if digits.len() != 12 || !groups.next()?.starts_with('7') {
        return None;
    }
    i64::from_str_radix(&digits, 16).ok().map(Time)
}
