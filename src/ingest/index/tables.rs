//! The large part of an index, which is kept in memory only while it is in use.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{
    blocker::{BlockerCandidates, FAILURES_KEPT},
    call_links::Announced,
    ledger::UsageLedger,
    scan::PartOutline,
};
use crate::{
    ingest::harness::{Key, Rewind},
    model::{EntryType, Kind},
    support::time::Time,
};

/// Where an entry comes from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Slot {
    pub offset: u64,
    pub len: u32,
    /// The entry's index among its record's parts, above three bits for its type.
    tag: u32,
}

impl Slot {
    const DAMAGE: u32 = 7;

    pub fn new(extent: &Range<u64>, index: u32, r#type: EntryType) -> Self {
        Self {
            tag: index << 3 | r#type as u32,
            ..Self::damage(extent)
        }
    }

    pub fn damage(extent: &Range<u64>) -> Self {
        Self {
            offset: extent.start,
            len: (extent.end - extent.start) as u32,
            tag: Self::DAMAGE,
        }
    }

    /// `None` for damage.
    pub fn part(self) -> Option<usize> {
        (self.tag != Self::DAMAGE).then_some(self.tag as usize >> 3)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct IndexTables {
    pub(super) slots: Vec<Slot>,
    /// For a part's key, its `n`. For a record's, the position after its entries, or after its parent's if it has none.
    pub(super) seen: HashMap<Key, u32>,
    /// A checkpoint has it apart, since it is wanted without the rest.
    #[serde(skip)]
    pub ledger: UsageLedger,
    /// The `n` that a prompt follows, by the prompt's own.
    pub(super) rewinds: HashMap<u64, u64>,
    /// The subagent that a call started, where the records say so.
    pub(super) subagents: HashMap<Key, String>,
    /// The `n` of a result's call, where the result has another id.
    pub(super) answers: HashMap<u64, u64>,
    pub(super) announced: Announced,
    /// Each one's `n`, and whether it asks the user.
    pub(super) open_calls: HashMap<Key, (u64, bool)>,
    pub(super) failed_calls: Vec<u64>,
    /// An entry that awaits the user, and is no call.
    pub(super) asked: Option<u64>,
    pub(super) replaying: Option<Time>,
    last_error: Option<u64>,
    first_prompt: Option<u64>,
    first_command: Option<u64>,
    /// Each one's `n` and ordinal, but for those that a `Rewind` abandoned.
    prompts: Vec<(u64, u64)>,
    /// The first entry that the next prompt abandons.
    abandoned_from: Option<u64>,
}

impl IndexTables {
    pub fn type_of(&self, n: u64) -> EntryType {
        EntryType::from_repr((self.slots[n as usize].tag & 7) as u8).unwrap_or(EntryType::System)
    }

    /// Enough to read the text of these entries, which count from 0 in it.
    pub fn excerpt(&self, entries: Range<u64>) -> Self {
        let [start, end] = [entries.start, entries.end].map(|n| self.slots.len().min(n as usize));
        Self {
            slots: self.slots[start..end].into(),
            ..Self::default()
        }
    }

    /// The subagents that the records name, by the hashes of their calls' ids.
    pub fn links(&self) -> impl Iterator<Item = (u64, String)> {
        self.subagents.iter().map(|(call, id)| (call.0, id.clone()))
    }

    pub fn subagents_named(&self) -> usize {
        self.subagents.len()
    }

    pub(super) fn opening(&self) -> Option<u64> {
        self.first_prompt.or(self.first_command)
    }

    pub(super) fn last_open_call(&self) -> Option<u64> {
        self.open_calls.values().map(|(n, _)| *n).max()
    }

    pub(super) fn blocker_candidates(&self) -> BlockerCandidates {
        BlockerCandidates {
            question: self
                .open_calls
                .values()
                .filter_map(|(n, asks)| asks.then_some(*n))
                .chain(self.asked)
                .min(),
            failed_calls: self.failed_calls.clone(),
            error: self.last_error,
        }
    }

    pub(super) fn rewind(&mut self, to: Rewind) {
        let kept = match to {
            Rewind::Part(key) => {
                let Some(&from) = self.seen.get(&key) else {
                    return;
                };
                self.prompts.partition_point(|(n, _)| *n < from.into())
            }
            Rewind::Ordinal(from) => self.prompts.partition_point(|(_, ordinal)| *ordinal < from),
            Rewind::LastPrompts(count) => {
                (self.prompts.len() as u64).saturating_sub(count) as usize
            }
        };
        self.abandoned_from = self
            .prompts
            .drain(kept..)
            .next()
            .map(|(n, _)| n)
            .or(self.abandoned_from);
    }

    /// Notes what the entry at `n` means for those around it. `after` is where its parent ends.
    pub(super) fn relate(
        &mut self,
        n: u64,
        part: &PartOutline,
        after: Option<u64>,
        ordinal: Option<u64>,
    ) {
        self.last_error = (part.kind == Some(Kind::Error)).then_some(n);
        match (part.r#type, part.call) {
            (EntryType::ToolCall, Some(call)) => drop(self.open_calls.insert(call, (n, part.asks))),
            (EntryType::ToolResult, Some(call)) => {
                match self.open_calls.remove(&call) {
                    Some((call, _)) if part.failed => {
                        self.failed_calls
                            .drain(..self.failed_calls.len().saturating_sub(FAILURES_KEPT));
                        self.failed_calls.push(call);
                    }
                    _ => self.failed_calls.clear(),
                }
                self.asked.take_if(|_| self.open_calls.is_empty());
            }
            (EntryType::User, _) => {
                // Parallel calls branch too, but only a rewind leaves a prompt behind.
                let branched = after.filter(|after| {
                    self.prompts
                        .last()
                        .is_some_and(|(prompt, _)| prompt >= after)
                });
                if let Some(from @ 1..) = self.abandoned_from.take().or(branched) {
                    self.rewinds.insert(n, from - 1);
                }
                self.asked = None;
                if part.kind.is_none() {
                    self.prompts.push((n, ordinal.unwrap_or_default()));
                    self.first_prompt.get_or_insert(n);
                } else {
                    self.first_command.get_or_insert(n);
                }
            }
            _ if part.kind == Some(Kind::Interrupt) => self.asked = None,
            _ => {}
        }
    }
}
