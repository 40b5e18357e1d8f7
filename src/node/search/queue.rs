//! Decides which transcript the indexer reads next.

use std::{cmp::Reverse, collections::VecDeque, time::Duration};

use foldhash::HashSet;
use tokio::time::Instant;

use crate::{
    ingest::roots::SessionId,
    node::{catalog::Catalog, journal::Journal},
};

const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// The transcripts that may differ from what the search index holds.
pub(super) struct IndexQueue {
    pub pending: VecDeque<SessionId>,
    /// Transcripts that could not be read. They are retried on a timer, because a file can become
    /// readable without changing.
    pub postponed: HashSet<SessionId>,
    /// When the postponed transcripts are next retried.
    pub retry_at: Instant,
    /// The last journal sequence number whose changes have been queued.
    pub seen: u64,
}

impl IndexQueue {
    /// Queues every transcript, the most recently active first. After them come those of
    /// `indexed_ids` that no longer exist, so that they are removed from the index.
    pub fn new<'a>(catalog: &Catalog, indexed_ids: impl Iterator<Item = &'a SessionId>) -> Self {
        let seen = catalog.journal.latest();
        let mut transcripts = catalog.all();
        transcripts.sort_by_cached_key(|transcript| {
            Reverse(transcript.snapshot().map(|snapshot| snapshot.last_entry()))
        });
        let existing = transcripts.iter().map(|transcript| transcript.id().clone());
        let deleted = indexed_ids
            .filter(|id| !catalog.keeps_orphans && catalog.get(id.as_str()).is_none())
            .cloned();
        Self {
            pending: existing.chain(deleted).collect(),
            postponed: HashSet::default(),
            retry_at: Instant::now() + RETRY_INTERVAL,
            seen,
        }
    }

    /// Queues the postponed transcripts again, if it is time to retry them.
    pub fn add_retries(&mut self) {
        if self.retry_at <= Instant::now() {
            self.pending.extend(self.postponed.drain());
            self.retry_at = Instant::now() + RETRY_INTERVAL;
        }
    }

    /// Puts the transcripts that have just changed ahead of the backlog.
    pub fn add_changes(&mut self, journal: &Journal) {
        let (changed, latest) = journal.changes_since(self.seen);
        self.seen = latest;
        self.put_first(changed);
    }

    /// Puts transcripts at the front of the queue, with the last of them first.
    pub fn put_first(&mut self, ids: Vec<SessionId>) {
        if ids.is_empty() {
            return;
        }
        // A transcript may appear only once in a batch, so it gives up its earlier place.
        let moved: HashSet<_> = ids.iter().collect();
        self.pending.retain(|id| !moved.contains(id));
        self.postponed.retain(|id| !moved.contains(id));
        for id in ids {
            self.pending.push_front(id);
        }
    }
}
