//! Applies the facts of a record to an index, after `fold` has added the record's entries.

use std::ops::Range;

use super::{
    IndexTables, LINE_CHARACTERS, SummaryFacts,
    ledger::{Accuracy, ResponseContext},
    tables::Slot,
};
use crate::{
    ingest::{
        harness::{Fact, Facts, Key, TurnEvent},
        roots::SessionId,
    },
    model::{Turn, Usage, one_line},
    support::time::Time,
};

/// What is needed of the record that gave a fact.
pub(super) struct FactContext<'a> {
    pub extent: &'a Range<u64>,
    pub time: Option<Time>,
    pub model: Option<&'a str>,
    pub long_cache_write: u64,
    pub sidechain: bool,
    pub agent: Option<Key>,
    /// Whether the record is copied history that is shown.
    pub is_copy: bool,
}

pub(super) fn add(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    fact: Fact,
    record: &FactContext,
) {
    match fact {
        Fact::Title(..) | Fact::AddedCostUsd(_) if record.is_copy => {}
        Fact::Title(rank, title) => facts.offer_title(rank, &title),
        Fact::Usage(..)
        | Fact::AmbiguousUsage { .. }
        | Fact::ModelUsage(..)
        | Fact::FallbackUsage(..)
        | Fact::RunningUsage(_)
        | Fact::TotalUsage { .. } => {
            let new_tokens = add_tokens(facts, tables, fact, record);
            facts.usage = facts.usage.plus(new_tokens);
        }
        Fact::InheritsRunningTotal => tables.running_total.may_be_inherited = true,
        Fact::CostUsd(cost) => facts.cost_usd = Some(cost),
        Fact::AddedCostUsd(cost) => *facts.cost_usd.get_or_insert_default() += cost,
        Fact::Version(version) => facts.version = Some(one_line(&version, LINE_CHARACTERS)),
        Fact::Turn(event) if !record.sidechain => {
            apply_turn_event(facts, tables, event, record.time)
        }
        Fact::Turn(event) => {
            if let Some(agent) = record.agent {
                tables.inline_subagents.apply_turn_event(agent, event);
            }
        }
        Fact::Rewind(to) => tables.rewind(to, facts.turn),
        Fact::Unattended(is_unattended) => facts.is_unattended = is_unattended,
        Fact::Answered => tables.open_question = None,
        Fact::Exited(exited) => {
            facts.exited = exited;
            tables.open_question = None;
            tables.inline_subagents.stop_all();
            if !exited {
                tables.run_totals.begin_run(&tables.ledger);
            }
        }
        Fact::Subagent { call, id } => {
            if id.parse::<SessionId>().is_ok() {
                tables.subagents.insert(Key::of(call), id);
            }
        }
        Fact::SubagentEnded(id) => facts.end_subagent(id, record.time),
        Fact::SubagentStopped(id) => facts.stop_subagent(id, record.time, None),
        Fact::PendingWorkflows(count) => tables.workflows.pending = count,
        Fact::WorkflowStarted(task) => tables.workflows.start(task),
        Fact::TaskEnded(task) => tables.workflows.end_task(task),
        Fact::SubagentNamed { call, name } => tables.inline_subagents.request(call, name),
        Fact::InlineSubagentStarted { call, name } => {
            if let Some(agent) = record.agent {
                tables.inline_subagents.start(agent, call, name);
            }
        }
        Fact::InlineSubagentEnded { call } => tables.inline_subagents.end(call),
        Fact::InlineSubagentsStopped => tables.inline_subagents.stop_all(),
        Fact::Repository(url) => _ = facts.repository.get_or_insert(url.0),
        Fact::Worktree(worktree) => facts.set_worktree_once(worktree),
        Fact::Edited { call, paths } => {
            let slot = Slot::whole_record(record.extent);
            tables
                .assets
                .extend(Key::for_edits_of(&call).map(|key| (key, slot)));
            tables.steps.set_edited_paths(Key::of(&call), paths);
        }
        Fact::Asset(key) => _ = tables.assets.insert(key, Slot::whole_record(record.extent)),
        Fact::NewInNumbering(numbering) => facts.mark_new_in(numbering, record.extent.start),
        // `fold` has applied this before adding the entries.
        Fact::NewInNumberingIf(..) => {}
        Fact::Unknown(name) => facts.count_unknown(&name),
    }
}

/// Applies the few facts that matter in copied history that is not shown.
pub(super) fn add_from_hidden_copy(
    facts: &mut SummaryFacts,
    tables: &mut IndexTables,
    extent: &Range<u64>,
    record_facts: Facts,
) {
    for fact in record_facts {
        match fact {
            Fact::NewInNumbering(numbering) => facts.mark_new_in(numbering, extent.start),
            // A copied count may be repeated after the copy.
            Fact::RunningUsage(count) => tables.running_total.skip(&count, &mut tables.ledger),
            _ => {}
        }
    }
}

/// Records the tokens that a fact reports, and returns those that were not counted before.
fn add_tokens(
    facts: &SummaryFacts,
    tables: &mut IndexTables,
    fact: Fact,
    record: &FactContext,
) -> Usage {
    let context = ResponseContext {
        replaces: false,
        time: record.time.or(facts.updated),
        position: tables.slots.len() as u64,
        model: record.model.or(facts.model.as_deref()),
        long_cache_write: record.long_cache_write,
        is_total: matches!(fact, Fact::TotalUsage { .. }),
    };
    let ledger = &mut tables.ledger;
    match fact {
        Fact::Usage(key, usage) => {
            let key = tables.running_total.key_for_exact(key, usage);
            ledger.add(key, usage, Accuracy::Exact, context)
        }
        Fact::AmbiguousUsage { id, record, usage } => {
            let key = tables.ambiguous_responses.key_for(id, usage, record);
            ledger.add(Some(key), usage, Accuracy::Exact, context)
        }
        Fact::ModelUsage(key, tokens) => {
            let context = ResponseContext {
                model: Some(&tokens.model),
                long_cache_write: 0,
                ..context
            };
            ledger.add(key, tokens.usage, Accuracy::Exact, context)
        }
        Fact::FallbackUsage(key, usage) => ledger.add(key, usage, Accuracy::Rough, context),
        Fact::RunningUsage(count) => tables.running_total.apply(&count, ledger, context),
        Fact::TotalUsage { models, requests } => {
            tables.run_totals.apply(models, requests, ledger, context)
        }
        _ => Usage::default(),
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
        tables.close_turn();
    }
    if event == TurnEvent::Began {
        tables.open_with_last_command();
        tables.ambiguous_responses.close_all();
        tables.running_total.close_response();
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
