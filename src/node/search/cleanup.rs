//! Takes deleted and rewritten transcripts out of the search index, one small step at a time.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::batcher::source_of;
use crate::{
    ingest::roots::SessionId,
    store::search::{Index, SourceRemoval},
    support::error::Result,
};

#[derive(Default)]
pub(super) struct Cleanup {
    /// The removals take turns, so that a large one holds up no other.
    removals: VecDeque<(SourceRemoval, Vec<SessionId>)>,
    being_removed: HashSet<SessionId>,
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
        !self.removals.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.has_removals() || self.has_space_to_free
    }

    pub fn add(&mut self, ids: &[SessionId]) {
        self.being_removed.extend(ids.iter().cloned());
        for ids in ids.chunks(SourceRemoval::MAX_SOURCES) {
            let removal = SourceRemoval::new(ids.iter().map(source_of).collect());
            self.removals.push_front((removal, ids.into()));
        }
    }

    /// Does one step, and returns the transcripts of which the index now holds nothing.
    pub async fn step(&mut self, index: &Index) -> Result<Vec<SessionId>> {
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
                self.has_space_to_free = false;
                index.0.truncate_wal().await?;
            }
        }
        Ok(Vec::new())
    }
}
