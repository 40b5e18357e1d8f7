//! Removes the spans of deleted transcripts from a feed, and keeps only one row for each of them.
//!
//! Their positions stay unused, and a page that covers them reports a gap.

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::{Feed, store};
use crate::{
    ingest::roots::SessionId,
    store::{archive::kept_among, db::Durability},
    support::error::Result,
};

/// Fewer are left alone, so that a few files which come back are served at their old positions.
const MIN_PRUNED_SPANS: usize = 1000;
/// Files are usually deleted many at a time, and one round then serves them all.
const DELAY_AFTER_REMOVAL: Duration = Duration::from_secs(2);

impl Feed {
    pub(super) async fn keep_pruning(self: &Arc<Self>) {
        let mut removals = self.catalog.removals.subscribe();
        loop {
            // This cannot fail, because the catalog owns the sender.
            let _ = removals.changed().await;
            tokio::time::sleep(DELAY_AFTER_REMOVAL).await;
            removals.mark_unchanged();
            if let Err(error) = self.prune().await {
                tracing::debug!(workspace = self.selection.workspace, %error, "cannot prune a feed");
            }
        }
    }

    async fn prune(self: &Arc<Self>) -> Result<()> {
        self.extend().await?;
        // The lock keeps the feed from growing meanwhile.
        let mut seen = self.seen.lock().await;
        let Some(position) = *seen else {
            return Ok(());
        };
        let sessions = self.sessions_to_prune().await?;
        if sessions.is_empty() {
            return Ok(());
        }
        let statements = store::prune(&self.selection.uid, &self.spans.read(), &sessions);
        // If the commit fails, it may still have been stored, so the feed must be loaded again.
        *seen = None;
        self.db.commit(Durability::PowerLoss, statements).await?;
        self.spans.write().remove_spans_of(&sessions);
        *seen = Some(position);
        Ok(())
    }

    async fn sessions_to_prune(&self) -> Result<HashSet<SessionId>> {
        let catalog = &self.catalog;
        let has_file = |id: &SessionId| catalog.get(id.as_str()).is_some();
        let mut gone = self.spans.read().prunable_spans();
        let sessions = gone.len();
        gone.retain(|id, _| !has_file(id));
        // If every file is missing, a disk is more likely not mounted.
        let last = self.spans.read().last_session();
        let has_any_file = gone.len() < sessions || last.as_ref().is_some_and(has_file);
        if !has_any_file || gone.values().sum::<usize>() < MIN_PRUNED_SPANS {
            return Ok(HashSet::new());
        }
        // A file that this process has never seen may be under a root that it was not given.
        gone.retain(|id, _| catalog.journal.has_recorded(id));
        let ids: Vec<_> = gone.keys().map(SessionId::as_str).collect();
        for kept in kept_among(&self.db, &ids).await? {
            gone.remove(kept.as_str());
        }
        Ok(gone.into_keys().collect())
    }
}
