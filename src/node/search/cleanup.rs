//! Takes deleted and rewritten transcripts out of the search index, one small step at a time.

use std::collections::VecDeque;

use foldhash::{HashSet, fast::RandomState};
use indexmap::IndexSet;

use super::batcher::source_of;
use crate::{
    ingest::roots::SessionId,
    store::search::{Index, SourceRemoval},
    support::error::Result,
};

/// A removal holds its transcripts' ids in memory, and its last step deletes a row for each.
const MAX_TRANSCRIPTS_PER_REMOVAL: usize = 10_000;
/// A rewritten transcript is not indexed again until its removal ends, so these are kept small.
const MAX_TRANSCRIPTS_PER_URGENT_REMOVAL: usize = 50;

#[derive(Default)]
pub(super) struct Cleanup {
    /// The removals take turns, so that a large one holds up no other.
    removals: VecDeque<(SourceRemoval, Vec<SessionId>)>,
    being_removed: HashSet<SessionId>,
    /// These wait until no removal is running, because it is faster to remove many together.
    deleted: IndexSet<SessionId, RandomState>,
    has_space_to_free: bool,
    is_shrinking_postponed: bool,
}

impl Cleanup {
    /// Takes up any shrinking that was left undone when the node last stopped.
    pub async fn resume(index: Index) -> Result<Self> {
        Ok(Self {
            has_space_to_free: index.is_shrinking_postponed().await?,
            ..Self::default()
        })
    }

    /// Nothing may be added to the index for such a transcript until its removal has ended.
    pub fn is_removing(&self, id: &SessionId) -> bool {
        self.being_removed.contains(id)
    }

    pub fn has_removals(&self) -> bool {
        !self.removals.is_empty() || !self.deleted.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.has_removals() || self.has_space_to_free
    }

    /// Starts to remove these transcripts with the next step.
    pub fn add_urgent(&mut self, ids: &[SessionId]) {
        for ids in ids.chunks(MAX_TRANSCRIPTS_PER_URGENT_REMOVAL) {
            self.start_removal(ids.into());
        }
    }

    pub fn add_deleted(&mut self, id: SessionId) {
        self.deleted.insert(id);
    }

    /// Calls off the removal of a deleted transcript, unless that has started.
    pub fn withdraw_deleted(&mut self, id: &SessionId) {
        self.deleted.swap_remove(id);
    }

    fn start_removal(&mut self, ids: Vec<SessionId>) {
        self.being_removed.extend(ids.iter().cloned());
        let removal = SourceRemoval::new(ids.iter().map(source_of).collect());
        self.removals.push_front((removal, ids));
    }

    /// Does one step, and returns the transcripts of which the index now holds nothing.
    pub async fn step(&mut self, index: &Index) -> Result<Vec<SessionId>> {
        if self.removals.is_empty() && !self.deleted.is_empty() {
            let count = self.deleted.len().min(MAX_TRANSCRIPTS_PER_REMOVAL);
            let ids = self.deleted.drain(..count).collect();
            self.start_removal(ids);
        }
        if let Some((mut removal, ids)) = self.removals.pop_front() {
            if !std::mem::replace(&mut self.is_shrinking_postponed, true) {
                index.postpone_shrinking().await?;
            }
            self.has_space_to_free = true;
            if removal.step(index).await? {
                ids.iter().for_each(|id| _ = self.being_removed.remove(id));
                return Ok(ids);
            }
            self.removals.push_back((removal, ids));
        } else if self.has_space_to_free {
            self.is_shrinking_postponed = false;
            if !index.shrink_step().await? {
                // This also frees the memory of the collections, which are empty.
                *self = Self::default();
                index.0.truncate_wal().await?;
            }
        }
        Ok(Vec::new())
    }
}
