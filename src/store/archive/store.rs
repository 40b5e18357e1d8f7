//! Stores a batch of updates in one transaction, and answers only once that is on the disk.

use std::{collections::HashMap, time::Instant};

use super::{
    Archive, KEPT, Receipt, TranscriptMetadata, UpdateBatch,
    append::{self, TranscriptRow},
    error::ArchiveError,
    transcript::select_transcripts,
    validate::{self, ValidBatch},
    workspace_lock::WorkspaceLock,
};
use crate::{store::db::BulkData, support::error::Result};

impl Archive {
    /// Stores the updates, and returns the stored state of every transcript that the batch names.
    /// If the future is dropped during the commit, followers may not be woken.
    pub async fn store(&self, workspace: &str, batch: UpdateBatch) -> Result<Receipt> {
        let batch = tokio::task::spawn_blocking(|| validate::validate_batch(batch)).await??;
        self.write(workspace, batch).await
    }

    async fn write(&self, workspace: &str, batch: ValidBatch) -> Result<Receipt> {
        let started = Instant::now();
        let disk_room = self.db.room_for(BulkData::Entries).await?;
        let mut lock = WorkspaceLock::acquire(self, workspace).await?;
        let mut needed = batch.ids.clone();
        for packed in &batch.updates {
            needed.extend(ancestors(&packed.update.metadata).cloned());
        }
        let select = select_transcripts(&self.db, workspace, &needed);
        let mut rows: HashMap<String, TranscriptRow> = HashMap::new();
        for row in lock.transaction.run(select).await? {
            rows.insert(row.get("session")?, TranscriptRow::from_row(&row)?);
        }

        let bytes_before = lock.bytes;
        let updates = batch.updates.len();
        let mut statements = Vec::new();
        let mut newly_deleted = Vec::new();
        for packed in batch.updates {
            let metadata = &packed.update.metadata;
            let id = metadata.summary.id.clone();
            let has_deleted_ancestor =
                ancestors(metadata).any(|id| rows.get(id).is_some_and(TranscriptRow::is_deleted));
            let row = rows.entry(id.clone()).or_default();
            if has_deleted_ancestor && !row.has_entries() {
                statements.push(row.mark_deleted(&lock, &id));
                newly_deleted.push(id);
            } else {
                statements.extend(append::append(&mut lock, row, packed)?);
            }
        }
        if lock.bytes.saturating_sub(bytes_before) > disk_room {
            return Err(ArchiveError::DiskFull.into());
        }
        // A workspace that is already over its quota may still make writes that do not grow it.
        if workspace != KEPT && lock.bytes > self.policy.quota.max(bytes_before) {
            return Err(ArchiveError::QuotaExceeded(self.policy.quota).into());
        }
        if !statements.is_empty() {
            lock.transaction.execute(statements).await?;
            lock.commit(None).await?;
            tracing::debug!(workspace, updates, elapsed = ?started.elapsed(), "stored updates");
        }
        // A subagent's own subagents may have arrived first, when nothing tied them to the deletion.
        for id in newly_deleted {
            self.delete(workspace, &id, |_| None).await?;
        }

        let mut receipt = Receipt::new();
        for id in batch.ids {
            let row = rows.remove(&id).unwrap_or_default();
            receipt.insert(id, row.into_receipt());
        }
        Ok(receipt)
    }
}

/// Returns the ids of a subagent's parent and of its top-level session.
fn ancestors(metadata: &TranscriptMetadata) -> impl Iterator<Item = &String> {
    let parent = metadata.summary.parent.iter();
    parent.flat_map(|parent| [parent, &metadata.top])
}
