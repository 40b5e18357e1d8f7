//! The first pass, and the saving and unloading of indexes.

use std::{
    cmp::Reverse,
    sync::{Arc, Once, atomic::Ordering},
    time::Duration,
};

use futures_util::{StreamExt, stream};

use super::{Catalog, Transcript, cores};
use crate::{ingest::index::LastLocation, support::time::Time};

const TIDY_EVERY: Duration = Duration::from_secs(2);

/// A checkpoint is written whole, so it waits until this share of the file is new.
const SHARE_UNSAVED: u64 = 8;

impl Catalog {
    /// Indexes what discovery has found, the newest files first.
    pub(super) async fn first_pass(
        self: Arc<Self>,
        mut found: Vec<(Arc<Transcript>, Time, u64)>,
    ) -> anyhow::Result<()> {
        found.sort_by_key(|(_, modified, _)| Reverse(*modified));
        self.progress.send_modify(|progress| {
            (progress.files, progress.bytes) =
                (found.len(), found.iter().map(|(.., len)| len).sum())
        });
        let index = |(transcript, _, len): (Arc<Transcript>, Time, u64)| {
            let catalog = self.clone();
            async move {
                // A request for it will meet the same error, and report it.
                let _ = catalog.refresh(&transcript).await;
                catalog
                    .progress
                    .send_modify(|progress| progress.bytes_read += len);
            }
        };
        stream::iter(found)
            .map(index)
            .buffer_unordered(cores() * 2)
            .collect::<()>()
            .await;
        let catalog = self.clone();
        let sort_out_the_rest = move || {
            let recall = |last_location| catalog.recall(last_location).is_some();
            catalog
                .checkpoints
                .remove_strays(catalog.all().iter().map(|found| found.id()), recall)
        };
        let _ = tokio::task::spawn_blocking(sort_out_the_rest).await;
        for recalled in self
            .all()
            .iter()
            .filter(|transcript| transcript.snapshot().is_none())
        {
            let _ = self.refresh(recalled).await;
        }
        self.progress
            .send_modify(|progress| progress.finished = true);
        Ok(())
    }

    pub(super) async fn run_maintenance(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(TIDY_EVERY).await;
            self.maintain_all(false).await;
            self.converted.drop_unused();
        }
    }

    /// With `stopping`, every index that has changed is saved.
    pub async fn maintain_all(self: &Arc<Self>, stopping: bool) {
        let loaded = |transcript: &Arc<Transcript>| {
            transcript
                .index_state
                .try_read()
                .is_ok_and(|index_state| index_state.tables.is_some())
        };
        let warm = self.warm.lock().clone();
        for transcript in warm.into_iter().filter(loaded) {
            self.save_or_unload(transcript, stopping).await;
        }
        self.warm.lock().retain(|transcript| {
            // Cleared first, so that whoever uses it from here on puts it back.
            transcript.warm.store(false, Ordering::SeqCst);
            let unloaded = transcript
                .index_state
                .try_read()
                .is_ok_and(|index_state| index_state.tables.is_none());
            !(unloaded && transcript.is_cold() || transcript.warm.swap(true, Ordering::SeqCst))
        });
    }

    pub(super) fn keep_warm(&self, transcript: &Arc<Transcript>) {
        if !transcript.warm.swap(true, Ordering::SeqCst) {
            self.warm.lock().push(transcript.clone());
        }
    }

    async fn save_or_unload(self: &Arc<Self>, transcript: Arc<Transcript>, stopping: bool) {
        let cold = transcript.is_cold();
        let index_state = transcript.index_state.clone().read_owned().await;
        let Some(header) = index_state
            .header
            .as_ref()
            .filter(|_| index_state.tables.is_some())
        else {
            return;
        };
        let (version, len) = (
            (header.fingerprint, header.stat, header.settled),
            header.fingerprint.len(),
        );
        if index_state.unsaved
            && (stopping || cold || len.saturating_sub(index_state.saved) * SHARE_UNSAVED >= len)
        {
            let (catalog, subject) = (self.clone(), transcript.clone());
            let save = move || {
                let (header, tables) = index_state
                    .header
                    .as_ref()
                    .zip(index_state.tables.as_ref())?;
                let files = subject
                    .files()
                    .iter()
                    .map(|file| file.path().into())
                    .collect();
                catalog
                    .checkpoints
                    .save(
                        &LastLocation {
                            runtime: subject.runtime().into(),
                            numbering: subject.harness.numbering(),
                            identity: subject.identity.clone(),
                            files,
                        },
                        header,
                        tables,
                    )
                    .err()
            };
            if let Ok(Some(cause)) = tokio::task::spawn_blocking(save).await {
                static SAID: Once = Once::new();
                return SAID.call_once(|| {
                    tracing::warn!(
                        "cannot save an index, so the next start will be slower: {cause}"
                    )
                });
            }
        } else if index_state.unsaved || !cold {
            return;
        } else {
            drop(index_state);
        }
        let mut index_state = transcript.index_state.write().await;
        if index_state
            .header
            .as_ref()
            .is_some_and(|header| (header.fingerprint, header.stat, header.settled) == version)
        {
            (index_state.saved, index_state.unsaved) = (len, false);
            index_state.tables.take_if(|_| cold);
        }
    }
}
