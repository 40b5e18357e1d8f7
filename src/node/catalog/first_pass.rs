//! The first pass, which indexes every transcript that discovery finds at startup.

use std::{cmp::Reverse, sync::Arc, time::Instant};

use futures_util::{StreamExt, stream};

use super::{Catalog, Transcript, core_count};
use crate::support::time::Time;

const CONCURRENT_REFRESHES_PER_CORE: usize = 2;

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
        let index = |pending: PendingTranscript| {
            let catalog = self.clone();
            async move {
                catalog.refresh_or_log(&pending.transcript).await;
                catalog
                    .progress
                    .send_modify(|progress| progress.bytes_read += pending.bytes);
            }
        };
        stream::iter(pending)
            .map(index)
            .buffer_unordered(core_count() * CONCURRENT_REFRESHES_PER_CORE)
            .collect::<()>()
            .await;
        self.reconcile_checkpoints().await;
        self.progress
            .send_modify(|progress| progress.finished = true);
        tracing::debug!(files, bytes, duration = ?started.elapsed(), "finished the first pass");
        Ok(())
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
            if transcript.snapshot().is_none() {
                self.refresh_or_log(transcript).await;
            }
        }
    }
}
