//! The large part of an index, which is kept in memory only while the transcript is in use.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    call_links::AnnouncedCalls,
    history::History,
    inline_subagents::InlineSubagents,
    ledger::UsageLedger,
    outline::PartOutline,
    positions::Positions,
    recent::Recent,
    steps::Steps,
    tokens::{AmbiguousResponses, RunTotals, RunningTotal},
    workflows::Workflows,
};
use crate::{
    ingest::harness::{Condition, Key, Rewind, Situation},
    model::{EntryType, Kind, Turn},
    support::time::Time,
};

/// How many failed calls are remembered before the latest, to find where a run of failures began.
const MAX_EARLIER_FAILURES: usize = 64;
/// How many results may be waiting for their calls to be written.
const MAX_EARLY_RESULTS: usize = 64;
/// How many parts are remembered in case their twins follow.
const MAX_AWAITED_TWINS: usize = 8;

/// Says where in the file an entry comes from. There is one for every entry, so it is kept small.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Slot {
    /// The byte offset of the entry's record.
    pub offset: u64,
    /// The record's length in bytes.
    pub len: u32,
    /// The low bits hold the entry's type, and the rest hold its index among the record's parts.
    part_and_type: u32,
}

impl Slot {
    const TYPE_BITS: u32 = 3;
    const TYPE_MASK: u32 = (1 << Self::TYPE_BITS) - 1;
    /// Marks bytes that are not a record. No entry type has this number.
    const DAMAGE: u32 = Self::TYPE_MASK;

    pub fn new(extent: &Range<u64>, part_index: u32, r#type: EntryType) -> Self {
        Self {
            part_and_type: (part_index << Self::TYPE_BITS) | r#type as u32,
            ..Self::whole_record(extent)
        }
    }

    /// Makes a slot that names no part, for damaged bytes or for a record that holds an image.
    pub fn whole_record(extent: &Range<u64>) -> Self {
        Self {
            offset: extent.start,
            len: (extent.end - extent.start) as u32,
            part_and_type: Self::DAMAGE,
        }
    }

    /// Returns the entry's index among its record's parts, or `None` for damaged bytes.
    pub fn part_index(self) -> Option<usize> {
        (self.part_and_type != Self::DAMAGE)
            .then_some(self.part_and_type as usize >> Self::TYPE_BITS)
    }

    /// Damaged bytes are shown as a system entry.
    fn entry_type(self) -> EntryType {
        EntryType::from_repr((self.part_and_type & Self::TYPE_MASK) as u8)
            .unwrap_or(EntryType::System)
    }
}

/// A tool call that has no result yet.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub n: u64,
    asks_user: bool,
    starts_subagent: bool,
    in_sidechain: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Prompt {
    n: u64,
    /// The harness's own number for the prompt's record, or 0 if it has none.
    ordinal: u64,
}

/// The entries that may show why the agent is blocked, each given by its `n`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BlockerCandidates {
    /// The earliest question that the user has not answered.
    pub question: Option<u64>,
    /// The calls in the open turn that have failed since the last one that succeeded.
    pub failed_calls: Vec<u64>,
    /// The last entry, if it is an API error.
    pub error: Option<u64>,
}

/// The location of every entry, and the state that is needed to index further records.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct IndexTables {
    /// One slot for each entry, indexed by `n`.
    pub(super) slots: Vec<Slot>,
    /// Every key that has been seen, which is how repeats are detected. A part's key maps to its
    /// `n`. A record's key maps to the position after its entries, or after its parent's entries
    /// if it has none of its own.
    pub(super) positions: Positions,
    /// A checkpoint stores the ledger in its own section, since usage reports need nothing else.
    #[serde(skip)]
    pub ledger: UsageLedger,
    /// Maps the `n` of a prompt that rewound the session to the `n` of the entry that it follows.
    pub(super) rewinds: HashMap<u64, u64>,
    /// Maps a call's id to the subagent that the call started, where the records name it.
    pub(super) subagents: HashMap<Key, String>,
    /// Maps a result's `n` to its call's `n`, where the harness gave the two different ids.
    pub(super) call_by_result: HashMap<u64, u64>,
    pub(super) announced_calls: AnnouncedCalls,
    pub(super) open_calls: HashMap<Key, OpenCall>,
    /// The calls in the open turn that have failed since the last one that succeeded.
    pub(super) failed_calls: Vec<u64>,
    /// An entry that is waiting for the user's answer, and is not a tool call.
    pub(super) open_question: Option<u64>,
    pub(super) history: History,
    pub(super) ambiguous_responses: AmbiguousResponses,
    pub(super) run_totals: RunTotals,
    pub(super) running_total: RunningTotal,
    pub(super) inline_subagents: InlineSubagents,
    pub(super) workflows: Workflows,
    /// Since when at least one call that starts a subagent has been open.
    pub(super) subagents_called_at: Option<Time>,
    pub(super) steps: Steps,
    /// The earliest and the latest time in each block of entries that a search reads together.
    pub(super) block_times: Vec<Option<(Time, Time)>>,
    /// The records that hold images or edits which other records refer to.
    pub(super) assets: HashMap<Key, Slot>,
    /// Results that were written before their calls, and whether each failed.
    early_results: Recent<(Key, bool), MAX_EARLY_RESULTS>,
    awaited_twins: Recent<Key, MAX_AWAITED_TWINS>,
    /// The last entry that is not injected context, with its kind.
    last_shown: Option<(u64, Option<Kind>)>,
    /// The last entry, if it is an API error.
    last_error: Option<u64>,
    /// The first prompt or command that set the agent to work, leaving out copied history.
    pub(super) opening: Option<u64>,
    /// The same, in the copied history.
    pub(super) copied_opening: Option<u64>,
    /// The latest command, which becomes `opening` if the agent goes on to answer it.
    pub(super) last_command: Option<u64>,
    /// The prompts in order, without those that a [`Rewind`] abandoned.
    prompts: Vec<Prompt>,
    /// The first entry that a [`Rewind`] abandoned. The next user entry takes it.
    abandoned_from: Option<u64>,
}

impl IndexTables {
    pub fn type_of(&self, n: u64) -> EntryType {
        self.slots[n as usize].entry_type()
    }

    /// Copies just enough to read the text of these entries. In the copy they count from 0.
    pub fn excerpt(&self, entries: Range<u64>) -> Self {
        let start = self.slots.len().min(entries.start as usize);
        let end = self.slots.len().min(entries.end as usize);
        Self {
            slots: self.slots[start..end].into(),
            ..Self::default()
        }
    }

    /// Returns each subagent that the records name, after the hash of the call that started it.
    pub fn subagent_links(&self) -> impl Iterator<Item = (u64, String)> {
        self.subagents.iter().map(|(call, id)| (call.0, id.clone()))
    }

    /// Returns the numbers of the entries that a digest needs, in the order in which to add them.
    pub fn steps(&self) -> &[u32] {
        &self.steps.entries
    }

    pub fn subagent_link_count(&self) -> usize {
        self.subagents.len()
    }

    /// Returns how many entries come from the records that start in the first `len` bytes.
    pub fn entries_within(&self, len: u64) -> u64 {
        self.slots.partition_point(|slot| slot.offset < len) as u64
    }

    /// Returns the last entry that is not injected context.
    pub(super) fn last_shown(&self) -> Option<u64> {
        self.last_shown.map(|(n, _)| n)
    }

    pub(super) fn add_slot(&mut self, slot: Slot, kind: Option<Kind>) {
        if kind != Some(Kind::Context) {
            self.last_shown = Some((self.slots.len() as u64, kind));
        }
        self.slots.push(slot);
    }

    /// Returns whether a part with this condition becomes an entry.
    pub(super) fn check(&mut self, condition: Condition, turn: Turn) -> bool {
        match condition {
            Condition::If(situation) => self.is_in(situation, turn),
            Condition::Unless(situation) => !self.is_in(situation, turn),
            Condition::UnlessTwinSeen { own, twin } => {
                let is_first = self.awaited_twins.take(|key| *key == twin).is_none();
                if is_first {
                    self.awaited_twins.push(own);
                }
                is_first
            }
        }
    }

    pub(super) fn is_in(&self, situation: Situation, turn: Turn) -> bool {
        let is_after = |kinds: &[Kind]| {
            self.last_shown
                .and_then(|(_, kind)| kind)
                .is_some_and(|kind| kinds.contains(&kind))
        };
        match situation {
            Situation::TurnIsOpen => turn == Turn::Open,
            Situation::After(kinds) => is_after(kinds),
            Situation::HasHeader => self.history.has_header,
            Situation::InUnfinishedTurn(key) => {
                let turn_start = self.prompts.last().map_or(0, |prompt| prompt.n);
                // A message that gave no entry has no position.
                let is_in_turn = self
                    .positions
                    .get(key)
                    .is_none_or(|n| u64::from(n) >= turn_start);
                is_in_turn && (turn == Turn::Open || is_after(&[Kind::Interrupt, Kind::Error]))
            }
        }
    }

    pub(super) fn last_open_call(&self) -> Option<u64> {
        self.open_calls.values().map(|call| call.n).max()
    }

    pub(super) fn blocker_candidates(&self) -> BlockerCandidates {
        let asking_calls = self.open_calls.values().filter(|call| call.asks_user);
        BlockerCandidates {
            question: asking_calls
                .map(|call| call.n)
                .chain(self.open_question)
                .min(),
            failed_calls: self.failed_calls.clone(),
            error: self.last_error,
        }
    }

    /// Abandons the prompts from `to` onwards. The next user entry is marked as a rewind.
    pub(super) fn rewind(&mut self, to: Rewind, turn: Turn) {
        let kept = match to {
            // The harness only took back a request that was not answered.
            Rewind::Part(key) if self.is_in(Situation::InUnfinishedTurn(key), turn) => return,
            Rewind::Part(key) => {
                let Some(from) = self.positions.get(key) else {
                    return;
                };
                self.prompts
                    .partition_point(|prompt| prompt.n < from.into())
            }
            Rewind::Ordinal(from) => self.prompts.partition_point(|prompt| prompt.ordinal < from),
            Rewind::LastPrompts(count) => {
                (self.prompts.len() as u64).saturating_sub(count) as usize
            }
        };
        if let Some(first_abandoned) = self.prompts.get(kept) {
            self.abandoned_from = Some(first_abandoned.n);
        }
        self.prompts.truncate(kept);
    }

    /// Updates the open calls, failures, questions and prompts for the new entry `n`.
    /// `parent_end` is the position just after the entries of its record's parent.
    pub(super) fn track_entry(
        &mut self,
        n: u64,
        part: &PartOutline,
        parent_end: Option<u64>,
        ordinal: Option<u64>,
    ) {
        self.last_error = (part.kind == Some(Kind::Error)).then_some(n);
        match (part.r#type, part.call) {
            (EntryType::ToolCall, Some(call)) => self.track_call(n, call, part),
            (EntryType::ToolResult, Some(call)) => self.track_result(call, part.failed),
            (EntryType::User, _) => self.track_user_entry(n, part, parent_end, ordinal),
            _ if part.kind == Some(Kind::Interrupt) => self.open_question = None,
            // Whatever the agent does next answers the notification, and not a command.
            _ if part.kind == Some(Kind::Notification) => self.last_command = None,
            _ => {}
        }
        if matches!(
            part.r#type,
            EntryType::Agent | EntryType::Thinking | EntryType::ToolCall
        ) {
            self.open_with_last_command();
            self.running_total.may_be_inherited = false;
        }
    }

    /// Of an inline subagent's entries, only its questions to the user affect the session's state.
    pub(super) fn track_sidechain_entry(&mut self, n: u64, part: &PartOutline) {
        match (part.r#type, part.call) {
            (EntryType::ToolCall, Some(call)) if part.asks_user => {
                let open = OpenCall {
                    n,
                    asks_user: true,
                    starts_subagent: false,
                    in_sidechain: true,
                };
                self.open_calls.insert(call, open);
            }
            (EntryType::ToolResult, Some(call)) => _ = self.open_calls.remove(&call),
            _ => {}
        }
    }

    pub(super) fn open_with_last_command(&mut self) {
        self.opening = self.opening.or(self.last_command);
    }

    /// Returns whether this call is open, and started a subagent.
    pub(super) fn is_subagent_call(&self, call: Key) -> bool {
        self.open_calls
            .get(&call)
            .is_some_and(|call| call.starts_subagent)
    }

    /// Returns whether a call other than this one is open, and started a subagent.
    pub(super) fn has_other_subagent_call(&self, call: Key) -> bool {
        self.open_calls
            .iter()
            .any(|(id, open)| open.starts_subagent && *id != call)
    }

    fn track_call(&mut self, n: u64, call: Key, part: &PartOutline) {
        let open = OpenCall {
            n,
            asks_user: part.asks_user,
            starts_subagent: part.starts_subagent,
            in_sidechain: false,
        };
        self.open_calls.insert(call, open);
        if let Some((_, failed)) = self.early_results.take(|(id, _)| *id == call) {
            self.track_result(call, failed);
        }
    }

    /// Forgets the calls and the failures of a turn that is over.
    pub(super) fn close_turn(&mut self) {
        self.failed_calls.clear();
        self.early_results.clear();
        if self.inline_subagents.is_any_working() {
            // A subagent in the background may still be waiting for its answer.
            self.open_calls
                .retain(|_, call| call.asks_user && call.in_sidechain);
        } else if !self.open_calls.is_empty() {
            // Unlike `clear`, this frees the map's memory.
            self.open_calls = HashMap::default();
        }
    }

    fn track_result(&mut self, call: Key, failed: bool) {
        match self.open_calls.remove(&call) {
            Some(call) if failed => {
                let excess = self.failed_calls.len().saturating_sub(MAX_EARLIER_FAILURES);
                self.failed_calls.drain(..excess);
                self.failed_calls.push(call.n);
            }
            Some(_) => self.failed_calls.clear(),
            None => {
                self.early_results.push((call, failed));
                if !failed {
                    self.failed_calls.clear();
                }
            }
        }
        if self.open_calls.is_empty() {
            self.open_question = None;
        }
    }

    fn track_user_entry(
        &mut self,
        n: u64,
        part: &PartOutline,
        parent_end: Option<u64>,
        ordinal: Option<u64>,
    ) {
        // Parallel tool calls also give a record several children. So a branch counts as a rewind
        // only if it skips over an earlier prompt.
        let branched_from =
            parent_end.filter(|&end| self.prompts.last().is_some_and(|prompt| prompt.n >= end));
        if let Some(from) = self.abandoned_from.take().or(branched_from)
            && from > 0
        {
            self.rewinds.insert(n, from - 1);
        }
        self.open_question = None;
        let is_prompt = part.kind.is_none();
        if is_prompt {
            let ordinal = ordinal.unwrap_or_default();
            self.prompts.push(Prompt { n, ordinal });
            self.opening.get_or_insert(n);
            self.ambiguous_responses.close_all();
        } else {
            self.last_command = Some(n);
        }
    }
}
