//! The large part of an index, which is kept in memory only while the transcript is in use.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{call_links::AnnouncedCalls, ledger::UsageLedger, outline::PartOutline};
use crate::{
    ingest::harness::{Key, Rewind},
    model::{EntryType, Kind},
    support::time::Time,
};

/// How many failed calls are remembered before the latest, to find where a run of failures began.
const MAX_EARLIER_FAILURES: usize = 64;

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
            ..Self::damage(extent)
        }
    }

    /// Makes the slot for bytes that could not be parsed.
    pub fn damage(extent: &Range<u64>) -> Self {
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
    n: u64,
    asks_user: bool,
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
    pub(super) positions: HashMap<Key, u32>,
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
    /// While this is set, records with exactly this time are copies of earlier ones.
    pub(super) replay_time: Option<Time>,
    /// The last entry, if it is an API error.
    last_error: Option<u64>,
    first_prompt: Option<u64>,
    first_command: Option<u64>,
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

    pub fn subagent_link_count(&self) -> usize {
        self.subagents.len()
    }

    /// Returns the first prompt, or the first command if there is no prompt.
    pub(super) fn opening_entry(&self) -> Option<u64> {
        self.first_prompt.or(self.first_command)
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
    pub(super) fn rewind(&mut self, to: Rewind) {
        let kept = match to {
            Rewind::Part(key) => {
                let Some(&from) = self.positions.get(&key) else {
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
            (EntryType::ToolCall, Some(call)) => {
                let asks_user = part.asks_user;
                self.open_calls.insert(call, OpenCall { n, asks_user });
            }
            (EntryType::ToolResult, Some(call)) => self.track_result(call, part),
            (EntryType::User, _) => self.track_user_entry(n, part, parent_end, ordinal),
            _ if part.kind == Some(Kind::Interrupt) => self.open_question = None,
            _ => {}
        }
    }

    fn track_result(&mut self, call: Key, result: &PartOutline) {
        match self.open_calls.remove(&call) {
            Some(call) if result.failed => {
                let excess = self.failed_calls.len().saturating_sub(MAX_EARLIER_FAILURES);
                self.failed_calls.drain(..excess);
                self.failed_calls.push(call.n);
            }
            _ => self.failed_calls.clear(),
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
            self.first_prompt.get_or_insert(n);
        } else {
            self.first_command.get_or_insert(n);
        }
    }
}
