//! Adds scanned records to an index, in file order.
//!
//! All harnesses share this code. It drops repeated records and parts, numbers the entries and
//! updates the summary facts.

use std::{hint::black_box, mem::take, ops::Range};

use super::{
    IndexTables, LINE_CHARACTERS, SummaryFacts,
    call_links::CallMatch,
    fold_facts::{self, FactContext},
    history::Provenance,
    outline::{Outline, PartOutline},
    scan::Item,
    tables::Slot,
};
use crate::{
    ingest::harness::{CallLink, Fact, Lineage, TurnEvent},
    model::{EntryType, Kind, Usage, one_line},
    support::time::Time,
};

/// Adds the next items of the file to the index. It may take their contents.
pub(super) fn add_all(facts: &mut SummaryFacts, tables: &mut IndexTables, items: &mut [Item]) {
    if items.len() > 1 {
        warm_cache(tables, items);
    }
    for item in items {
        add(facts, tables, item);
    }
    facts.price = tables.ledger.update_price();
}

/// A large transcript's maps do not fit in the processor's cache. Lookups that follow one another
/// directly wait for memory together, so this is faster than letting each record's first one wait.
fn warm_cache(tables: &IndexTables, items: &[Item]) {
    for item in items {
        let Item::Record(_, record) = item else {
            continue;
        };
        black_box(record.key.and_then(|key| tables.positions.get(key)));
        if let Some(Fact::Usage(Some(key), _)) = record.facts.first() {
            black_box(tables.ledger.usage_of(*key));
        }
    }
}

fn add(facts: &mut SummaryFacts, tables: &mut IndexTables, item: &mut Item) {
    match item {
        Item::Record(extent, record) => add_record(facts, tables, extent, record),
        Item::Damage {
            extent,
            first_in_line,
        } => {
            tables.add_slot(Slot::whole_record(extent), Some(Kind::Damaged));
            facts.damaged += u64::from(*first_in_line);
        }
    }
    facts.total = tables.slots.len() as u64;
}

fn add_record(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    extent: &Range<u64>,
    record: &mut Outline,
) {
    if record
        .key
        .is_some_and(|key| tables.positions.get(key).is_some())
    {
        return;
    }
    let begins_turn = || {
        record
            .facts
            .iter()
            .any(|fact| matches!(fact, Fact::Turn(TurnEvent::Began)))
    };
    let provenance = tables
        .history
        .classify(record.lineage, record.time, begins_turn);
    match provenance {
        Provenance::HiddenCopy | Provenance::Replay => {
            // A copied part, such as a goal, is not new when the harness later writes it again.
            if provenance == Provenance::HiddenCopy {
                for part in &record.parts {
                    register_part_key(tables, part, facts.total);
                }
            }
            return fold_facts::add_from_hidden_copy(
                facts,
                tables,
                extent,
                take(&mut record.facts),
            );
        }
        Provenance::OwnAfterCopies => mark_all_as_copied(facts, tables),
        Provenance::Own | Provenance::ShownCopy => {}
    }
    // The record's own entries change the situation, so it is examined first.
    for fact in &record.facts {
        if let Fact::NewInNumberingIf(numbering, situation) = *fact
            && tables.is_in(situation, facts.turn)
        {
            facts.mark_new_in(numbering, extent.start);
        }
    }
    let parent_end = record
        .parent
        .and_then(|parent| tables.positions.get(parent));
    add_parts(facts, tables, extent, record, parent_end.map(u64::from));
    tables.history.has_header |= matches!(record.lineage, Some(Lineage::Header(_)));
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
    if !record.sidechain {
        set_if_changed(&mut facts.branch, record.context.branch.as_deref());
        set_if_changed(&mut facts.model, model);
    }

    // A record whose parts were all dropped repeats a message, so its turn events are old too.
    let is_new = added_entries || record.parts.is_empty();
    let context = FactContext {
        extent,
        time: record.time,
        model,
        long_cache_write: record.long_cache_write,
        sidechain: record.sidechain,
        agent: record.agent,
        is_copy: provenance == Provenance::ShownCopy,
    };
    for fact in record.facts.drain(..) {
        if is_new || !matches!(fact, Fact::Turn(_)) {
            fold_facts::add(facts, tables, fact, &context);
        }
    }
    if provenance == Provenance::ShownCopy {
        mark_all_as_copied(facts, tables);
    }
}

/// Takes the records so far out of the transcript's own title and totals. Their responses stay in
/// the ledger, so that a usage report counts them once even if the original is gone.
fn mark_all_as_copied(facts: &mut SummaryFacts, tables: &mut IndexTables) {
    let opening = tables.opening.take();
    tables.copied_opening = tables.copied_opening.or(opening);
    tables.last_command = None;
    facts.usage = Usage::default();
    facts.first_own_entry = tables.slots.len() as u64;
    tables.ledger.restart_price(facts.first_own_entry);
    facts.edited.forget_recent();
    facts.forget_copied_title();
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
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    extent: &Range<u64>,
    record: &mut Outline,
    parent_end: Option<u64>,
) {
    let mut linker = PartLinker::default();
    for (index, part) in (0..).zip(&mut record.parts) {
        let n = tables.slots.len() as u64;
        let condition = part.condition.as_deref();
        let is_kept = register_part_key(tables, part, n)
            && condition.is_none_or(|condition| tables.check(*condition, facts.turn))
            && linker.link(tables, part, n);
        linker.previous_was_dropped = !is_kept;
        if !is_kept {
            continue;
        }
        tables.add_slot(Slot::new(extent, index, part.r#type), part.kind);
        if let Some(time) = record.time {
            tables.note_time(n, time);
        }
        if let Some(paths) = tables.steps.add(n as u32, part) {
            facts
                .edited
                .add(paths, record.context.cwd.as_deref(), record.time);
        }
        track_subagent_call(facts, tables, part, record.time);
        if record.sidechain {
            tables.track_sidechain_entry(n, part);
        } else {
            tables.track_entry(n, part, parent_end, record.ordinal);
        }
        if part.asks_user && part.call.is_none() {
            tables.open_question = Some(n);
        }
    }
}

/// A subagent that was interrupted or has crashed writes nothing to say so, but its call fails.
fn track_subagent_call(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    part: &PartOutline,
    time: Option<Time>,
) {
    let Some(call) = part.call else {
        return;
    };
    match part.r#type {
        EntryType::ToolCall if part.starts_subagent && !tables.has_other_subagent_call(call) => {
            tables.subagents_called_at = time;
        }
        EntryType::ToolResult if part.failed && tables.is_subagent_call(call) => {
            let called_at = tables
                .subagents_called_at
                .filter(|_| !tables.has_other_subagent_call(call));
            facts.stop_subagent(call, time, called_at);
        }
        _ => {}
    }
}

/// Remembers the part's key, if it has one. Returns false if an earlier part had the same key.
fn register_part_key(tables: &mut IndexTables, part: &PartOutline, n: u64) -> bool {
    let Some(key) = part.key else {
        return true;
    };
    let is_new = tables.positions.get(key).is_none();
    if is_new {
        tables.positions.insert(key, n as u32);
    }
    is_new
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
