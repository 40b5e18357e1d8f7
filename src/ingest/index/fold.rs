//! Adds scanned records to an index, in file order.
//!
//! All harnesses share this code. It drops repeated records and parts, numbers the entries and
//! updates the summary facts.

use std::{collections::hash_map::Entry, ops::Range};

use foldhash::HashMap;

use super::{
    IndexTables, LINE_CHARACTERS, SummaryFacts,
    call_links::CallMatch,
    ledger::{Accuracy, ResponseContext},
    outline::{Outline, PartOutline},
    scan::Item,
    tables::Slot,
};
use crate::{
    ingest::{
        harness::{CallLink, Fact, Key, TurnEvent},
        roots::SessionId,
    },
    model::{Turn, one_line},
    support::time::Time,
};

/// Adds the next item of the file to the index.
pub(super) fn add(facts: &mut SummaryFacts, tables: &mut IndexTables, item: Item) {
    match item {
        Item::Record(extent, record) => add_record(facts, tables, &extent, record),
        Item::Damage {
            extent,
            first_in_line,
        } => {
            tables.slots.push(Slot::damage(&extent));
            facts.damaged += u64::from(first_in_line);
        }
    }
    facts.total = tables.slots.len() as u64;
}

fn add_record(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    extent: &Range<u64>,
    mut record: Outline,
) {
    let is_replayed = tables.replay_time.is_some() && tables.replay_time == record.time;
    if is_replayed
        || record
            .key
            .is_some_and(|key| tables.positions.contains_key(&key))
    {
        return;
    }
    let parent_end = record
        .parent
        .and_then(|parent| tables.positions.get(&parent).copied());
    add_parts(tables, extent, &mut record, parent_end.map(u64::from));
    let end = tables.slots.len() as u32;
    let added_entries = u64::from(end) > facts.total;
    if let Some(key) = record.key {
        let position = match parent_end {
            Some(parent_end) if !added_entries => parent_end,
            _ => end,
        };
        tables.positions.insert(key, position);
    }
    if added_entries {
        facts.exited = false;
        if let Some(time) = record.time {
            facts.started = Some(facts.started.map_or(time, |started| started.min(time)));
            facts.updated = facts.updated.max(Some(time));
        }
    }

    let model = record.context.model.as_deref();
    facts.set_cwd_once(record.context.cwd.as_deref());
    set_if_changed(&mut facts.branch, record.context.branch.as_deref());
    if !record.sidechain {
        set_if_changed(&mut facts.model, model);
    }

    // A record whose parts were all dropped repeats a message, so its turn events are old too.
    let affects_turn = !record.sidechain && (added_entries || record.parts.is_empty());
    for fact in record.facts {
        if affects_turn || !matches!(fact, Fact::Turn(_)) {
            add_fact(facts, tables, fact, record.time, model);
        }
    }
}

/// Stores `latest` as one line. Most records repeat the stored value, which costs no allocation.
fn set_if_changed(stored: &mut Option<String>, latest: Option<&str>) {
    if let Some(latest) = latest
        && stored.as_deref() != Some(latest)
    {
        *stored = Some(one_line(latest, LINE_CHARACTERS));
    }
}

/// Adds an entry for each part of the record that does not repeat an earlier part.
/// `parent_end` is the position just after the entries of the record's parent.
fn add_parts(
    tables: &mut IndexTables,
    extent: &Range<u64>,
    record: &mut Outline,
    parent_end: Option<u64>,
) {
    let mut linker = PartLinker::default();
    for (index, part) in (0..).zip(&mut record.parts) {
        let n = tables.slots.len() as u64;
        let is_kept = register_part_key(tables, part, n) && linker.link(tables, part, n);
        linker.previous_was_dropped = !is_kept;
        if !is_kept {
            continue;
        }
        tables.slots.push(Slot::new(extent, index, part.r#type));
        if !record.sidechain {
            tables.track_entry(n, part, parent_end, record.ordinal);
        }
        if part.asks_user && part.call.is_none() {
            tables.open_question = Some(n);
        }
    }
}

/// Remembers the part's key, if it has one. Returns false if an earlier part had the same key.
fn register_part_key(tables: &mut IndexTables, part: &PartOutline, n: u64) -> bool {
    match part.key.map(|key| tables.positions.entry(key)) {
        Some(Entry::Occupied(_)) => false,
        Some(Entry::Vacant(vacant)) => {
            vacant.insert(n as u32);
            true
        }
        None => true,
    }
}

/// Applies the [`CallLink`]s of one record's parts. A link can depend on the parts before it.
#[derive(Default)]
struct PartLinker {
    /// Set when a call was dropped because it had been announced. It applies to the call's result,
    /// which comes next.
    next_result: Option<CallMatch>,
    previous_was_dropped: bool,
}

impl PartLinker {
    /// Points a result at the call that it answers. Returns false if the part must be dropped.
    fn link(&mut self, tables: &mut IndexTables, part: &mut PartOutline, n: u64) -> bool {
        let calls = &mut tables.announced_calls;
        let matched = match (part.link, part.call) {
            (Some(CallLink::Announces { alias, group }), Some(id)) => {
                calls.add(n, id, alias, group);
                CallMatch::Unmatched
            }
            (Some(CallLink::Reports(alias)), _) => match calls.match_alias(alias) {
                CallMatch::Unmatched => CallMatch::Unmatched,
                announced => {
                    self.next_result = Some(announced);
                    CallMatch::Duplicate
                }
            },
            (Some(CallLink::Answers { group, last }), _) => {
                if last {
                    calls.expect_no_more_reports(group);
                }
                calls.match_group(group)
            }
            (Some(CallLink::Fallback), _) if !self.previous_was_dropped => CallMatch::Duplicate,
            _ => self.next_result.take().unwrap_or(CallMatch::Unmatched),
        };
        match matched {
            CallMatch::Duplicate => return false,
            CallMatch::Answers(call) if part.call != Some(call.id) => {
                tables.call_by_result.insert(n, call.n);
                part.call = Some(call.id);
            }
            _ => {}
        }
        true
    }
}

/// Applies one fact. `time` and `model` come from the record that gave it.
fn add_fact(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    fact: Fact,
    time: Option<Time>,
    model: Option<&str>,
) {
    let mut add_usage = |facts: &mut SummaryFacts, response, usage, accuracy| {
        let context = ResponseContext {
            time: time.or(facts.updated),
            position: tables.slots.len() as u64,
            model: model.or(facts.model.as_deref()),
        };
        let new_tokens = tables.ledger.add(response, usage, accuracy, context);
        facts.usage = facts.usage.combine(new_tokens, u64::saturating_add);
    };
    match fact {
        Fact::Title(rank, title) => facts.offer_title(rank, &title),
        Fact::Usage(response, usage) => add_usage(facts, response, usage, Accuracy::Exact),
        Fact::FallbackUsage(response, usage) => add_usage(facts, response, usage, Accuracy::Rough),
        Fact::TotalUsage(total) => {
            let increase = total.combine(facts.usage, u64::saturating_sub);
            add_usage(facts, None, increase, Accuracy::Exact);
        }
        Fact::CostUsd(cost) => facts.cost_usd = Some(cost),
        Fact::AddedCostUsd(cost) => *facts.cost_usd.get_or_insert_default() += cost,
        Fact::Version(version) => facts.version = Some(one_line(&version, LINE_CHARACTERS)),
        Fact::Turn(event) => apply_turn_event(facts, tables, event, time),
        Fact::Rewind(to) => tables.rewind(to),
        Fact::Replay(time) => tables.replay_time = time,
        Fact::Answered => tables.open_question = None,
        Fact::Exited(exited) => {
            facts.exited = exited;
            tables.open_question = None;
        }
        Fact::Subagent { call, id } => {
            if id.parse::<SessionId>().is_ok() {
                tables.subagents.insert(Key::of(call), id);
            }
        }
        Fact::Unknown(name) => facts.count_unknown(&name),
    }
}

fn apply_turn_event(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    event: TurnEvent,
    time: Option<Time>,
) {
    // The end of a round ends the turn only if the model last replied without calling a tool.
    let event = match (event, facts.turn) {
        (TurnEvent::RoundEnded, Turn::Replied(_)) => TurnEvent::Ended,
        (TurnEvent::RoundEnded, _) => return,
        _ => event,
    };
    if matches!(event, TurnEvent::Began | TurnEvent::Ended) {
        tables.failed_calls.clear();
        if !tables.open_calls.is_empty() {
            // Unlike `clear`, this frees the map's memory.
            tables.open_calls = HashMap::default();
        }
    }
    // Activity after the end of a turn starts a new turn, even if no record says so.
    if event == TurnEvent::Began || (event != TurnEvent::Ended && facts.turn == Turn::Over) {
        facts.turn_began = time;
    }
    facts.turn = match event {
        TurnEvent::Ended => Turn::Over,
        TurnEvent::Replied(final_after) if tables.open_calls.is_empty() => {
            Turn::Replied(final_after)
        }
        _ => Turn::Open,
    };
}
