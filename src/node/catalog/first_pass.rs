//! The first pass, which indexes every transcript that discovery finds at startup.

use std::{
    cmp::Reverse,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
    vec::IntoIter,
};

use futures_util::future::try_join_all;
use parking_lot::Mutex;

use super::{Catalog, Transcript, core_count, transcript::Need};
use crate::support::{platform, time::Time};

/// There are more threads than cores, since some are waiting for the disk.
const THREADS_PER_CORE: usize = 2;

/// A transcript that is waiting for the first pass.
#[derive(Clone)]
pub(super) struct PendingTranscript {
    transcript: Arc<Transcript>,
    modified: Time,
    bytes: u64,
}

impl PendingTranscript {
    /// Takes the stat of the transcript's files, so it blocks.
    pub fn new(transcript: Arc<Transcript>) -> Self {
        let stat = transcript.stat().unwrap_or_default();
        Self {
            transcript,
            modified: stat.modified(),
            bytes: stat.len,
        }
    }
}

impl Catalog {
    /// Indexes the transcripts, newest first, and reports its progress as it goes.
    pub(super) async fn run_first_pass(
        self: Arc<Self>,
        mut pending: Vec<PendingTranscript>,
    ) -> anyhow::Result<()> {
        let started = Instant::now();
        pending.sort_by_key(|pending| Reverse(pending.modified));
        let files = pending.len();
        let bytes: u64 = pending.iter().map(|pending| pending.bytes).sum();
        self.progress.send_modify(|progress| {
            progress.files = files;
            progress.bytes = bytes;
        });
        let queue = Arc::new(Mutex::new(pending.into_iter()));
        let workers = (0..core_count() * THREADS_PER_CORE).map(|_| {
            let (catalog, queue) = (self.clone(), queue.clone());
            tokio::task::spawn_blocking(move || catalog.index_queued(&queue))
        });
        for left_over in try_join_all(workers).await? {
            for transcript in left_over {
                self.refresh_or_log(&transcript).await;
            }
        }
        self.reconcile_checkpoints().await;
        self.complete_prices().await?;
        self.progress
            .send_modify(|progress| progress.finished = true);
        tokio::task::spawn_blocking(platform::release_free_memory);
        tracing::debug!(files, bytes, duration = ?started.elapsed(), "finished the first pass");
        Ok(())
    }

    /// Indexes transcripts until the queue is empty. It returns those that a request is using, or
    /// that failed, for an ordinary refresh.
    fn index_queued(&self, queue: &Mutex<IntoIter<PendingTranscript>>) -> Vec<Arc<Transcript>> {
        let mut left_over = Vec::new();
        for pending in std::iter::from_fn(|| queue.lock().next()) {
            // A panic over one file must not keep the others from being indexed.
            let index = AssertUnwindSafe(|| self.index_if_unused(&pending.transcript));
            if !catch_unwind(index).unwrap_or(false) {
                left_over.push(pending.transcript);
            }
            // The bar polls this, and those who wait for the end need not wake.
            self.progress.send_if_modified(|progress| {
                progress.bytes_read += pending.bytes;
                false
            });
        }
        left_over
    }

    fn index_if_unused(&self, transcript: &Arc<Transcript>) -> bool {
        let Ok(mut state) = transcript.index_state.try_write() else {
            return false;
        };
        let is_indexed = !transcript.is_followed()
            && self
                .update_index(transcript, &mut state, Need::Summary)
                .is_ok();
        self.unload_if_many_are_loaded(transcript, &mut state);
        transcript.pack(&mut state, &self.packed_snapshots);
        is_indexed
    }

    /// Deals with the checkpoints of transcripts that discovery did not find. A transcript whose
    /// file is unreadable is restored to the catalog, and the other checkpoints are removed.
    async fn reconcile_checkpoints(self: &Arc<Self>) {
        let catalog = self.clone();
        let restore_or_remove = move || {
            let found = catalog.all();
            let ids = found.iter().map(|transcript| transcript.id());
            catalog.checkpoints.remove_orphans(ids, |last_location| {
                catalog.restore_unreadable(last_location).is_some() || catalog.keeps_orphans
            });
            if !catalog.keeps_orphans {
                let known = || {
                    catalog
                        .all()
                        .iter()
                        .map(|known| known.id().clone())
                        .collect()
                };
                catalog.converted.assemblies.remove_orphans(known);
            }
        };
        if tokio::task::spawn_blocking(restore_or_remove)
            .await
            .is_err()
        {
            tracing::debug!("the removal of orphaned checkpoints did not finish");
        }
        // A restored transcript gets its snapshot from a refresh, even though that refresh fails.
        for transcript in &self.all() {
            if !transcript.has_snapshot() {
                self.refresh_or_log(transcript).await;
            }
        }
    }
}
