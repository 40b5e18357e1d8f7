//! Decides when a transcript's index is updated, and takes the locks for it.
//!
//! The blocking work of reading the file is in `indexing`.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use super::{
    Catalog, Transcript,
    transcript::{IndexGuard, Need},
};
use crate::support::error::{Code, Result};

/// This is longer than a file can pass for half written.
const FIRST_READ_RETRY_DELAY: Duration = Duration::from_secs(3);

/// Whether an update may be skipped for an index that is ready but behind its file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    AllowStale,
    RequireCurrent,
}

impl Catalog {
    /// Brings the transcript's index up to date, if its files may have changed.
    pub async fn refresh(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<()> {
        if transcript.is_stale() {
            self.update(transcript, Need::Summary, Freshness::RequireCurrent)
                .await?;
        }
        Ok(())
    }

    /// Refreshes a transcript for a background task, which has no caller to report an error to.
    /// A request for the transcript will meet the same error and report it.
    pub(super) async fn refresh_or_log(self: &Arc<Self>, transcript: &Arc<Transcript>) {
        if let Err(error) = self.refresh(transcript).await {
            tracing::debug!(transcript = %transcript.id(), %error, "a background refresh failed");
            // A document that looked half written may get no further write to prompt a refresh.
            if !transcript.has_snapshot() && error.code != Code::NotFound {
                let (catalog, transcript) = (self.clone(), transcript.clone());
                tokio::spawn(async move {
                    tokio::time::sleep(FIRST_READ_RETRY_DELAY).await;
                    let _permit = catalog.background_permits.acquire().await;
                    _ = catalog.refresh(&transcript).await;
                });
            }
        }
    }

    /// Returns every transcript, after refreshing any that has lost its snapshot. It is for a caller
    /// that decides something lasting from the snapshots.
    pub async fn all_with_snapshots(self: &Arc<Self>) -> Vec<Arc<Transcript>> {
        let all = self.all();
        for transcript in &all {
            if transcript.snapshot().is_none() {
                self.refresh_or_log(transcript).await;
            }
        }
        all
    }

    /// Refreshes a transcript in the background. All calls before the refresh starts share it.
    pub(super) fn schedule_refresh(self: &Arc<Self>, transcript: Arc<Transcript>) {
        // The task would postpone it too, but thousands of waiting tasks take much memory.
        let is_postponed = self.missing.are_many() && self.postpone_if_missing(&transcript);
        if is_postponed || transcript.refresh_scheduled.swap(true, Ordering::SeqCst) {
            return;
        }
        let catalog = self.clone();
        tokio::spawn(async move {
            // Wait for a running refresh first, so a slow file never holds two permits.
            drop(transcript.index_state.read().await);
            // A follower is waiting for the result, so its transcript does not queue for a permit.
            let _permit = if transcript.is_followed() {
                None
            } else {
                catalog.background_permits.acquire().await.ok()
            };
            // Clear the flag before reading, so a change during the read schedules another refresh.
            transcript.refresh_scheduled.store(false, Ordering::SeqCst);
            if !catalog.postpone_if_missing(&transcript) {
                // Thousands of these tasks may be waiting, and the box keeps each of them small.
                Box::pin(catalog.refresh_or_log(&transcript)).await;
            }
        });
    }

    /// Leaves the transcript to the next poll if its file is one of many that have gone missing.
    /// Returns whether it did.
    fn postpone_if_missing(&self, transcript: &Arc<Transcript>) -> bool {
        !transcript.is_followed()
            && !transcript.is_in_database()
            && transcript.stat().is_none()
            // A file in a folder that cannot be read has no stat either.
            && !transcript.location().exists()
            && self.missing.postpone_if_many(transcript)
    }

    /// Locks the index for reading, after loading whatever `need` asks for. An index that already
    /// satisfies `need` is returned as of its last refresh, without a check of the file.
    ///
    /// This does not keep the tables loaded, since some callers go through every transcript. A caller
    /// that expects to be back calls [`Transcript::mark_used`].
    pub(super) async fn lock_index(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
    ) -> Result<IndexGuard> {
        self.keep_warm(transcript);
        let state = transcript.index_state.clone().read_owned().await;
        if state.satisfies(need) {
            return Ok(state);
        }
        // The update takes the write lock, and would wait for ever behind this read lock.
        drop(state);
        self.update(transcript, need, Freshness::AllowStale).await
    }

    /// Runs the update in its own task, so that a caller who disconnects leaves nothing half done.
    async fn update(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        need: Need,
        freshness: Freshness,
    ) -> Result<IndexGuard> {
        tokio::spawn(self.clone().run_update(transcript.clone(), need, freshness)).await?
    }

    /// Holds the write lock while it loads the epoch, indexes the file and commits the epoch. So
    /// a follower that is woken by the indexing cannot read a position before it is committed.
    ///
    /// The lock is then downgraded, so nothing can unload the index before the caller has read it.
    async fn run_update(
        self: Arc<Self>,
        transcript: Arc<Transcript>,
        need: Need,
        freshness: Freshness,
    ) -> Result<IndexGuard> {
        let mut state = transcript.index_state.clone().write_owned().await;
        // Another update may have done the work while this one waited for the lock.
        if state.satisfies(need) && (freshness == Freshness::AllowStale || !transcript.is_stale()) {
            return Ok(state.downgrade());
        }
        // Every follower will ask for the entries next, so they are prepared once, here.
        let need = if transcript.is_followed() {
            Need::Entries
        } else {
            need
        };
        let numbering = transcript.harness.numbering();
        if need.includes_positions() {
            state.epoch.load(&self.db, transcript.id()).await?;
        }
        // The write guard moves to the blocking thread and back, so it is never released.
        let index_file = {
            let catalog = self.clone();
            let transcript = transcript.clone();
            move || {
                catalog
                    .update_index(&transcript, &mut state, need)
                    .inspect_err(|_| catalog.record_unreadable_files(&transcript))
                    .map(|()| state)
            }
        };
        let mut guard = tokio::task::spawn_blocking(index_file).await??;
        let state = &mut *guard;
        if need.includes_positions()
            && let Some(header) = &state.header
        {
            state
                .epoch
                .commit(&self.db, transcript.id(), numbering, header)
                .await?;
        }
        Ok(guard.downgrade())
    }
}
