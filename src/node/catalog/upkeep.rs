//! The first pass, and the saving and unloading of indexes.

use std::{
    cmp::Reverse,
    sync::{Arc, Once, atomic::Ordering},
    time::Duration,
};

use futures_util::{StreamExt, stream};

use super::{Catalog, Transcript, cores};
use crate::{ingest::index::Whereabouts, support::time::Time};

const TIDY_EVERY: Duration = Duration::from_secs(2);

/// A checkpoint is written whole, so it waits until this share of the file is new.
const SHARE_UNSAVED: u64 = 8;

impl Catalog {
    /// Indexes what discovery has found, the newest files first.
    pub(super) async fn first_pass(self: Arc<Self>, mut found: Vec<(Arc<Transcript>, Time, u64)>) {
        found.sort_by_key(|(_, modified, _)| Reverse(*modified));
        self.progress.send_modify(|progress| {
            (progress.files, progress.bytes) =
                (found.len(), found.iter().map(|(.., len)| len).sum())
        });
        let index = |(transcript, _, len): (Arc<Transcript>, Time, u64)| {
            let catalog = self.clone();
            async move {
                // A request for it will meet the same error, and report it.
                let _ = catalog.look(&transcript).await;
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
            let recall = |whereabouts| catalog.recall(whereabouts).is_some();
            catalog
                .checkpoints
                .remove_strays(catalog.all().iter().map(|found| found.id()), recall)
        };
        let _ = tokio::task::spawn_blocking(sort_out_the_rest).await;
        for recalled in self
            .all()
            .iter()
            .filter(|transcript| transcript.view().is_none())
        {
            let _ = self.look(recalled).await;
        }
        self.progress
            .send_modify(|progress| progress.finished = true);
    }

    pub(super) async fn keep_tidy(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TIDY_EVERY).await;
            self.tidy_all(false).await;
            self.unpacker.drop_unused();
        }
    }

    /// With `stopping`, every index that has changed is saved.
    pub async fn tidy_all(self: &Arc<Self>, stopping: bool) {
        let loaded = |transcript: &Arc<Transcript>| {
            transcript
                .work
                .try_read()
                .is_ok_and(|work| work.tables.is_some())
        };
        let warm = self.warm.lock().clone();
        for transcript in warm.into_iter().filter(loaded) {
            self.tidy(transcript, stopping).await;
        }
        self.warm.lock().retain(|transcript| {
            // Cleared first, so that whoever uses it from here on puts it back.
            transcript.warm.store(false, Ordering::SeqCst);
            let unloaded = transcript
                .work
                .try_read()
                .is_ok_and(|work| work.tables.is_none());
            !(unloaded && transcript.is_cold() || transcript.warm.swap(true, Ordering::SeqCst))
        });
    }

    pub(super) fn keep_warm(&self, transcript: &Arc<Transcript>) {
        if !transcript.warm.swap(true, Ordering::SeqCst) {
            self.warm.lock().push(transcript.clone());
        }
    }

    async fn tidy(self: &Arc<Self>, transcript: Arc<Transcript>, stopping: bool) {
        let cold = transcript.is_cold();
        let work = transcript.work.clone().read_owned().await;
        let Some(head) = work.head.as_ref().filter(|_| work.tables.is_some()) else {
            return;
        };
        let (version, len) = ((head.mark, head.stamp, head.settled), head.mark.len());
        if work.unsaved
            && (stopping || cold || len.saturating_sub(work.saved) * SHARE_UNSAVED >= len)
        {
            let (catalog, subject) = (self.clone(), transcript.clone());
            let save = move || {
                let (head, tables) = work.head.as_ref().zip(work.tables.as_ref())?;
                let files = subject
                    .files()
                    .iter()
                    .map(|file| file.path().into())
                    .collect();
                catalog
                    .checkpoints
                    .save(
                        &Whereabouts {
                            identity: subject.identity.clone(),
                            files,
                        },
                        head,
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
        } else if work.unsaved || !cold {
            return;
        } else {
            drop(work);
        }
        let mut work = transcript.work.write().await;
        if work
            .head
            .as_ref()
            .is_some_and(|head| (head.mark, head.stamp, head.settled) == version)
        {
            (work.saved, work.unsaved) = (len, false);
            work.tables.take_if(|_| cold);
        }
    }
}
