//! Periodically saves changed indexes as checkpoints, and unloads and packs unused ones.

use std::{
    io,
    sync::{Arc, Once, atomic::Ordering},
    time::Duration,
};

use tokio::time::{Instant, timeout_at};

use super::{Catalog, Transcript, transcript::IndexState};
use crate::{
    ingest::{
        index::{Fingerprint, IndexHeader, LastLocation},
        roots::FileStat,
    },
    support::{error::Result, platform, time::until_next_poll},
};

const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(2);
/// A stopping node waits this long in all for running updates, and does not save those that go on.
const MAX_WAIT_WHEN_STOPPING: Duration = Duration::from_millis(500);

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
            self.maintain_all(false).await;
            self.converted.drop_unused();
            let gone_cold = self.prune_warm_list();
            if !gone_cold.is_empty() {
                let catalog = self.clone();
                tokio::task::spawn_blocking(move || catalog.pack_all(&gone_cold)).await?;
            }
        }
    }

    /// Saves and unloads the indexes that are due. With `stopping`, all that have changed are saved.
    pub async fn maintain_all(self: &Arc<Self>, stopping: bool) {
        // The list is copied so that its lock is not held across an await.
        let warm = self.warm.lock().clone();
        let deadline = Instant::now() + MAX_WAIT_WHEN_STOPPING;
        for transcript in warm {
            // An index that is being updated is left to the next round, unless there will be none.
            let state = match transcript.index_state.try_read() {
                Err(_) if stopping => timeout_at(deadline, transcript.index_state.read())
                    .await
                    .ok(),
                state => state.ok(),
            };
            let is_loaded = state.is_some_and(|state| state.tables.is_some());
            if is_loaded {
                self.save_or_unload(transcript, stopping).await;
            }
        }
    }

    /// Adds the transcript to the `warm` list. Only the caller that sets the flag adds it, so the
    /// list never holds a transcript twice.
    pub(super) fn keep_warm(&self, transcript: &Arc<Transcript>) {
        if !transcript.in_warm_list.swap(true, Ordering::SeqCst) {
            self.warm.lock().push(transcript.clone());
        }
    }

    /// Removes and returns the transcripts that are cold and have no tables in memory.
    fn prune_warm_list(&self) -> Vec<Arc<Transcript>> {
        let mut gone_cold = Vec::new();
        self.warm.lock().retain(|transcript| {
            // Clear the flag before the checks, so any use from here on adds the transcript back.
            transcript.in_warm_list.store(false, Ordering::SeqCst);
            if transcript.is_cold()
                && let Ok(state) = transcript.index_state.try_write()
                && state.tables.is_none()
            {
                gone_cold.push(transcript.clone());
                return false;
            }
            // If `keep_warm` set the flag meanwhile, it is about to add the transcript itself.
            let is_being_added = transcript.in_warm_list.swap(true, Ordering::SeqCst);
            !is_being_added
        });
        gone_cold
    }

    /// Packs the transcripts that have left the `warm` list. It writes to a file, so it blocks.
    fn pack_all(&self, gone_cold: &[Arc<Transcript>]) {
        for transcript in gone_cold {
            match transcript.index_state.try_write() {
                Ok(mut state) if transcript.is_cold() => {
                    transcript.pack(&mut state, &self.packed_snapshots)
                }
                _ => self.keep_warm(transcript),
            }
        }
        if gone_cold.len() >= MANY_GONE_COLD {
            platform::release_free_memory();
        }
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

    /// Unloads and packs an index at once, if it is cold and has nothing to save. A task that goes
    /// through every transcript would otherwise have thousands loaded between two rounds.
    pub async fn unload_if_cold(self: &Arc<Self>, transcript: Arc<Transcript>) -> Result<()> {
        if transcript.is_cold()
            && let Ok(mut state) = transcript.index_state.clone().try_write_owned()
            && state.ready_to_save().is_some()
            && !state.has_unsaved_changes
        {
            let file = self.packed_snapshots.clone();
            state.tables = None;
            tokio::task::spawn_blocking(move || transcript.pack(&mut state, &file)).await?;
        }
        Ok(())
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
