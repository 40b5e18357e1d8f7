//! The transaction that every write to a workspace's transcripts runs in.
//!
//! It starts by raising the revision in the workspace's row. That locks the row, so a workspace's
//! writes commit in the order of their revisions.

use super::Archive;
use crate::{
    store::{
        audit::Event,
        db::{Transaction, sql},
    },
    support::error::Result,
};

/// A locked workspace. Dropping it without calling `commit` rolls everything back.
pub(super) struct WorkspaceLock<'a> {
    archive: &'a Archive,
    pub transaction: Transaction,
    pub workspace: &'a str,
    /// The length of the workspace's feed. `commit` saves this as the `total` column.
    pub feed_total: u64,
    /// The bytes that count against the workspace's quota. `commit` saves this too.
    pub bytes: u64,
    /// The revision of this write.
    pub revision: u64,
    /// Whether a transcript's row in the search backlog replaces its earlier ones, which keeps the
    /// backlog small while nothing indexes it. On PostgreSQL that could deadlock with an indexer.
    pub replaces_backlog: bool,
}

impl<'a> WorkspaceLock<'a> {
    pub async fn acquire(archive: &'a Archive, workspace: &'a str) -> Result<Self> {
        let mut transaction = archive.db.begin().await?;
        let raise_revision = sql!(
            "INSERT INTO archive_workspaces VALUES ($1, 0, 0, 1)
             ON CONFLICT (workspace) DO UPDATE SET revision = archive_workspaces.revision + 1
             RETURNING *",
            workspace
        );
        let row = transaction.run(raise_revision).await?.remove(0);
        Ok(Self {
            archive,
            transaction,
            workspace,
            feed_total: row.unsigned("total")?,
            bytes: row.unsigned("bytes")?,
            revision: row.unsigned("revision")?,
            replaces_backlog: !archive.policy.search || !archive.db.is_postgres(),
        })
    }

    /// Saves the workspace's totals and commits, then wakes its followers and the indexer.
    /// An `event` is committed with the write.
    pub async fn commit(mut self, event: Option<Event>) -> Result<()> {
        let save_totals = sql!(
            "UPDATE archive_workspaces SET total = $2, bytes = $3 WHERE workspace = $1",
            self.workspace,
            self.feed_total,
            self.bytes
        );
        self.transaction.run(save_totals).await?;
        let notifier = &self.archive.notifier;
        notifier
            .notify_replicas(&mut self.transaction, self.workspace)
            .await?;
        match event {
            Some(event) => {
                self.archive
                    .audit
                    .commit_with(self.transaction, event)
                    .await?
            }
            None => self.transaction.commit().await?,
        }
        notifier.wake(self.workspace);
        self.archive.backlog_added.notify_one();
        Ok(())
    }
}
