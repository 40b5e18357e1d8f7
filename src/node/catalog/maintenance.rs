//! Periodically saves changed indexes as checkpoints, and unloads the tables of unused ones.

use std::{
    io,
    sync::{Arc, Once, atomic::Ordering},
    time::Duration,
};

use super::{Catalog, Transcript, transcript::IndexState};
use crate::{
    ingest::{
        index::{Fingerprint, IndexHeader, LastLocation},
        roots::FileStat,
    },
    support::{platform, time::until_next_poll},
};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(2);

/// A checkpoint is always written whole. So an index that is in use is saved only once one byte
/// in this many is missing from its checkpoint.
const UNSAVED_RATIO: u64 = 8;

const MAX_WAITING_TO_BE_SAVED: usize = 1200;
/// After a round in which this many transcripts went cold, their memory is given back to the system.
const MANY_GONE_COLD: usize = 100;

/// The parts of a header that show whether a refresh has changed the index.
#[derive(PartialEq)]
struct IndexVersion {
    fingerprint: Fingerprint,
    stat: FileStat,
    settled: bool,
}

impl From<&IndexHeader> for IndexVersion {
    fn from(header: &IndexHeader) -> Self {
        Self {
            fingerprint: header.fingerprint,
            stat: header.stat,
            settled: header.settled,
        }
    }
}

impl Catalog {
    pub(super) async fn run_maintenance(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(until_next_poll(MAINTENANCE_INTERVAL)).await;
            let gone_cold = self.maintain_all(false).await;
            self.converted.drop_unused();
            if gone_cold >= MANY_GONE_COLD {
                tokio::task::spawn_blocking(platform::release_free_memory).await?;
            }
        }
    }

    /// Runs one round of maintenance. With `stopping`, every index that has changed is saved.
    /// Returns how many transcripts have left the `warm` list.
    pub async fn maintain_all(self: &Arc<Self>, stopping: bool) -> usize {
        // The list is copied so that its lock is not held across an await.
        let warm = self.warm.lock().clone();
        for transcript in warm {
            // An index that is being updated is skipped until the next round.
            let is_loaded = transcript
                .index_state
                .try_read()
                .is_ok_and(|state| state.tables.is_some());
            if is_loaded {
                self.save_or_unload(transcript, stopping).await;
            }
        }
        self.prune_warm_list()
    }

    /// Adds the transcript to the `warm` list. Only the caller that sets the flag adds it, so the
    /// list never holds a transcript twice.
    pub(super) fn keep_warm(&self, transcript: &Arc<Transcript>) {
        if !transcript.in_warm_list.swap(true, Ordering::SeqCst) {
            self.warm.lock().push(transcript.clone());
        }
    }

    /// Packs and removes the transcripts that are cold and have no tables in memory. Returns their
    /// number.
    fn prune_warm_list(&self) -> usize {
        let mut warm = self.warm.lock();
        let len_before = warm.len();
        warm.retain(|transcript| {
            // Clear the flag before the checks, so any use from here on adds the transcript back.
            transcript.in_warm_list.store(false, Ordering::SeqCst);
            if transcript.is_cold()
                && let Ok(mut state) = transcript.index_state.try_write()
                && state.tables.is_none()
            {
                transcript.pack(&mut state);
                return false;
            }
            // If `keep_warm` set the flag meanwhile, it is about to add the transcript itself.
            let is_being_added = transcript.in_warm_list.swap(true, Ordering::SeqCst);
            !is_being_added
        });
        len_before - warm.len()
    }

    /// Saves the index if that is due, and unloads its tables if the transcript is cold.
    ///
    /// Saving holds only the read lock, so requests go on meanwhile. The write lock is taken
    /// afterwards, and the result is recorded only if no refresh came between the two locks.
    async fn save_or_unload(self: &Arc<Self>, transcript: Arc<Transcript>, stopping: bool) {
        let is_cold = transcript.is_cold();
        let state = transcript.index_state.clone().read_owned().await;
        let Some(header) = state.ready_to_save() else {
            return;
        };
        let version = IndexVersion::from(header);
        let indexed_bytes = header.fingerprint.len();
        if state.has_unsaved_changes {
            let unsaved_bytes = indexed_bytes.saturating_sub(state.saved_bytes);
            let is_due = stopping || is_cold || unsaved_bytes * UNSAVED_RATIO >= indexed_bytes;
            if !is_due {
                return;
            }
            let catalog = self.clone();
            let transcript = transcript.clone();
            // The closure takes the read guard, and releases it when the save ends.
            let save = move || catalog.save_checkpoint(&transcript, &state);
            if let Ok(Err(cause)) = tokio::task::spawn_blocking(save).await {
                warn_once_of_failed_save(&cause);
                return;
            }
        } else if is_cold {
            drop(state);
        } else {
            return;
        }
        let mut state = transcript.index_state.write().await;
        if state.header.as_deref().map(IndexVersion::from) == Some(version) {
            state.mark_saved(indexed_bytes);
            if is_cold {
                state.tables = None;
            }
        }
    }

    /// Saves and unloads an index at once, if the first pass has loaded more of them than the
    /// periodic rounds keep up with. If that fails, the next round tries again and reports it.
    pub(super) fn unload_if_many_are_loaded(
        &self,
        transcript: &Transcript,
        state: &mut IndexState,
    ) {
        let Some(header) = state.ready_to_save() else {
            return;
        };
        let indexed_bytes = header.fingerprint.len();
        if self.warm.lock().len() > MAX_WAITING_TO_BE_SAVED
            && transcript.is_cold()
            && self.save_checkpoint(transcript, state).is_ok()
        {
            state.mark_saved(indexed_bytes);
            state.tables = None;
        }
    }

    fn save_checkpoint(&self, transcript: &Transcript, state: &IndexState) -> io::Result<()> {
        let (header, tables) = state.expect_loaded();
        let location = LastLocation {
            runtime: transcript.runtime().into(),
            numbering: transcript.harness.numbering(),
            identity: transcript.identity.clone(),
            files: transcript
                .files()
                .iter()
                .map(|file| file.path().into())
                .collect(),
        };
        self.checkpoints.save(&location, header, tables)
    }
}

/// A failed save is tried again in every round, so only the first failure is logged.
fn warn_once_of_failed_save(cause: &io::Error) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        tracing::warn!("cannot save an index, so the next start will be slower: {cause}")
    });
}
