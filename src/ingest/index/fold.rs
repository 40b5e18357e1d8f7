//! The one fold, shared by all harnesses: it drops repeats, numbers entries and keeps the gist.

use std::{collections::hash_map::Entry, ops::Range};

use foldhash::HashMap;

use super::{
    IndexTables, LINE_CHARACTERS, SummaryFacts,
    call_links::Match,
    ledger::Occasion,
    scan::{Item, Outline},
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
    let is_replayed = tables.replaying.is_some() && tables.replaying == record.time;
    if is_replayed || record.key.is_some_and(|key| tables.seen.contains_key(&key)) {
        return;
    }
    let after_parent = record
        .parent
        .and_then(|parent| tables.seen.get(&parent).copied());
    add_parts(tables, extent, &mut record, after_parent.map(u64::from));
    let end = tables.slots.len() as u32;
    let gave_entries = u64::from(end) > facts.total;
    if let Some(key) = record.key {
        tables
            .seen
            .insert(key, after_parent.filter(|_| !gave_entries).unwrap_or(end));
    }
    facts.exited &= !gave_entries;
    if let Some(time) = record.time.filter(|_| gave_entries) {
        facts.started = Some(facts.started.map_or(time, |started| started.min(time)));
        facts.updated = facts.updated.max(Some(time));
    }
    let [cwd, branch, model] = record.setting;
    facts.start_in(cwd.as_deref());
    for (known, now) in [
        (&mut facts.branch, branch),
        (
            &mut facts.model,
            model.clone().filter(|_| !record.sidechain),
        ),
    ] {
        if let Some(now) = now.filter(|now| known.as_deref() != Some(now)) {
            *known = Some(one_line(&now, LINE_CHARACTERS));
        }
    }
    // A message that is written again says nothing new of the turn.
    let moves_turn = !record.sidechain && (gave_entries || record.parts.is_empty());
    for fact in record
        .facts
        .into_iter()
        .filter(|fact| moves_turn || !matches!(fact, Fact::Turn(_)))
    {
        add_fact(facts, tables, fact, record.time, model.as_deref());
    }
}

fn add_parts(
    tables: &mut IndexTables,
    extent: &Range<u64>,
    record: &mut Outline,
    after_parent: Option<u64>,
) {
    let (mut reported, mut last_was_dropped) = (None, false);
    for (index, part) in (0..).zip(&mut record.parts) {
        let (n, after_a_drop) = (
            tables.slots.len() as u64,
            std::mem::replace(&mut last_was_dropped, true),
        );
        match part.key.map(|key| tables.seen.entry(key)) {
            Some(Entry::Occupied(_)) => continue,
            Some(Entry::Vacant(place)) => drop(place.insert(n as u32)),
            None => {}
        }
        let matched = match (part.link, part.call) {
            (Some(CallLink::Announces { alias, group }), Some(id)) => {
                tables.announced.add(n, id, alias, group);
                Match::Unknown
            }
            (Some(CallLink::Reports(alias)), _) => match tables.announced.report(alias) {
                Match::Unknown => Match::Unknown,
                known => {
                    reported = Some(known);
                    Match::Repeats
                }
            },
            (Some(CallLink::Answers { group, last }), _) => tables.announced.answer(group, last),
            (Some(CallLink::Instead), _) if !after_a_drop => Match::Repeats,
            _ => reported.take().unwrap_or(Match::Unknown),
        };
        match matched {
            Match::Repeats => continue,
            Match::Answers(call) if part.call != Some(call.id) => {
                tables.answers.insert(n, call.n);
                part.call = Some(call.id);
            }
            _ => {}
        }
        last_was_dropped = false;
        tables.slots.push(Slot::new(extent, index, part.r#type));
        if !record.sidechain {
            tables.relate(n, part, after_parent, record.ordinal);
        }
        if part.asks && part.call.is_none() {
            tables.asked = Some(n);
        }
    }
}

fn add_fact(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    fact: Fact,
    time: Option<Time>,
    model: Option<&str>,
) {
    let mut count = |facts: &mut SummaryFacts, response, usage, is_rough| {
        let occasion = Occasion {
            time: time.or(facts.updated),
            position: tables.slots.len() as u64,
            model: model.or(facts.model.as_deref()),
        };
        facts.usage = facts.usage.with(
            tables.ledger.add(response, usage, is_rough, occasion),
            u64::saturating_add,
        );
    };
    match fact {
        Fact::Title(rank, title) => facts.name(rank, &title),
        Fact::Usage(response, usage) => count(facts, response, usage, false),
        Fact::RoughUsage(response, usage) => count(facts, response, usage, true),
        Fact::TotalUsage(total) => count(
            facts,
            None,
            total.with(facts.usage, u64::saturating_sub),
            false,
        ),
        Fact::CostUsd(cost) => facts.cost_usd = Some(cost),
        Fact::AddedCostUsd(cost) => *facts.cost_usd.get_or_insert_default() += cost,
        Fact::Version(version) => facts.version = Some(one_line(&version, LINE_CHARACTERS)),
        Fact::Turn(event) => move_turn(facts, tables, event, time),
        Fact::Rewind(to) => tables.rewind(to),
        Fact::Replay(time) => tables.replaying = time,
        Fact::Answered => tables.asked = None,
        Fact::Exited(exited) => (facts.exited, tables.asked) = (exited, None),
        Fact::Subagent { call, id } if id.parse::<SessionId>().is_ok() => {
            drop(tables.subagents.insert(Key::of(call), id))
        }
        Fact::Subagent { .. } => {}
        Fact::Unknown(name) => facts.count_unknown(&name),
    }
}

fn move_turn(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    event: TurnEvent,
    time: Option<Time>,
) {
    let event = match (event, facts.turn) {
        (TurnEvent::RoundEnded, Turn::Replied(_)) => TurnEvent::Ended,
        (TurnEvent::RoundEnded, _) => return,
        _ => event,
    };
    if matches!(event, TurnEvent::Began | TurnEvent::Ended) {
        tables.failed_calls.clear();
        if !tables.open_calls.is_empty() {
            tables.open_calls = HashMap::default();
        }
    }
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
