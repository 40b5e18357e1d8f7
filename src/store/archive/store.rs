//! Stores a batch of updates in one transaction, and answers only once that is on the disk.

use std::{collections::HashMap, sync::Arc, time::Instant};

use super::{
    Archive, KEPT, Receipt, StoredState, UpdateBatch,
    append::{self, TranscriptRow},
    error::ArchiveError,
    transcript::select_transcripts,
    validate::{self, ValidBatch},
    workspace_lock::WorkspaceLock,
};
use crate::support::error::Result;

impl Archive {
    /// Stores the updates, and returns the stored state of every transcript that the batch names.
    pub async fn store(self: &Arc<Self>, workspace: &str, batch: UpdateBatch) -> Result<Receipt> {
        let batch = tokio::task::spawn_blocking(|| validate::validate_batch(batch)).await??;
        let archive = self.clone();
        let workspace = workspace.to_owned();
        // The write has a task of its own, so that a node which disconnects cannot interrupt it.
        tokio::spawn(async move { archive.write(&workspace, batch).await }).await?
    }

    async fn write(&self, workspace: &str, batch: ValidBatch) -> Result<Receipt> {
        let started = Instant::now();
        let mut lock = WorkspaceLock::acquire(self, workspace).await?;
        let select = select_transcripts(&self.db, workspace, &batch.ids);
        let mut rows: HashMap<String, TranscriptRow> = HashMap::new();
        for row in lock.transaction.run(select).await? {
            rows.insert(row.get("session")?, TranscriptRow::from_row(&row)?);
        }

        let bytes_before = lock.bytes;
        let updates = batch.updates.len();
        let mut statements = Vec::new();
        for packed in batch.updates {
            let id = packed.update.metadata.summary.id.clone();
            statements.extend(append::append(
                &mut lock,
                rows.entry(id).or_default(),
                packed,
            )?);
        }
        // A workspace that is already over its quota may still make writes that do not grow it.
        if workspace != KEPT && lock.bytes > self.policy.quota.max(bytes_before) {
            return Err(ArchiveError::QuotaExceeded(self.policy.quota).into());
        }
        if !statements.is_empty() {
            for statement in statements {
                lock.transaction.run(statement).await?;
            }
            lock.commit().await?;
            tracing::debug!(workspace, updates, elapsed = ?started.elapsed(), "stored updates");
        }

        let mut receipt = Receipt::new();
        for id in batch.ids {
            let state = rows.remove(&id).unwrap_or_default().state;
            receipt.insert(
                id,
                StoredState {
                    accepts_corrections: true,
                    ..state
                },
            );
        }
        Ok(receipt)
    }
}
