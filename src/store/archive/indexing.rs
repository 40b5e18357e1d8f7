//! Adds stored entries to the search index in the background, on one replica at a time.
//!
//! Each write that needs indexing leaves a row in `archive_backlog`, which this task removes.

use std::{sync::Arc, time::Duration};

use tokio::sync::MutexGuard;

use super::{Archive, sequence::Sequence, transcript::ArchivedTranscript};
use crate::{
    model::{Entry, directory_key},
    store::{
        db::{Durability, Statement, Transaction, sql},
        search::{
            Batch, Index, OPENING_ENTRIES, Progress, SearchSource, SourceRemoval, title_hash,
        },
    },
    support::{error::Result, time::Time},
};

/// This is small because, on SQLite, pushes and audit events wait while a batch is written.
const BATCH_BYTES: usize = 512 << 10;
/// After a write, the task waits this long so that more writes can join the same batch.
const BATCH_DELAY: Duration = Duration::from_millis(300);
/// The poll finds any backlog that another replica left behind when it stopped.
const POLL_INTERVAL: Duration = Duration::from_secs(5);
const MAX_TRANSCRIPTS_PER_BATCH: u64 = 200;
const CHUNKS_PER_READ: u64 = 16;
/// The key of the PostgreSQL advisory lock, which spells "loggia" in ASCII.
const ADVISORY_LOCK: i64 = 0x6c6f_6767_6961;

/// While this is held, no other task or replica writes to the search index.
struct IndexLock<'a> {
    _in_process: MutexGuard<'a, ()>,
    /// On PostgreSQL, this is the transaction that holds the advisory lock.
    _across_replicas: Option<Transaction>,
}

/// The last transcript that a pass over the backlog has visited. The default is before them all.
#[derive(Default)]
struct BacklogCursor {
    workspace: String,
    session: String,
}

impl Archive {
    async fn lock_index(&self) -> Result<IndexLock<'_>> {
        let in_process = self.index_mutex.lock().await;
        let mut across_replicas = None;
        if self.db.is_postgres() {
            let mut transaction = self.db.begin().await?;
            let lock = sql!("SELECT pg_advisory_xact_lock($1)::text", ADVISORY_LOCK);
            transaction.run(lock).await?;
            across_replicas = Some(transaction);
        }
        Ok(IndexLock {
            _in_process: in_process,
            _across_replicas: across_replicas,
        })
    }

    pub(super) async fn run_indexer(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            // A pass gives each transcript at most one batch, so a long one holds up no other.
            let mut cursor = BacklogCursor::default();
            let mut found_work = false;
            while self.index_batch(&mut cursor).await? {
                found_work = true;
            }
            if !found_work {
                // A timeout is not an error here, since it means that it is time to poll.
                let _ = tokio::time::timeout(POLL_INTERVAL, self.backlog_added.notified()).await;
                tokio::time::sleep(BATCH_DELAY).await;
            }
        }
    }

    /// Indexes one batch and advances the cursor. Returns false if no backlog follows the cursor.
    async fn index_batch(&self, cursor: &mut BacklogCursor) -> Result<bool> {
        let select = sql!(
            "SELECT workspace, session, max(revision) AS revision FROM archive_backlog
             WHERE (workspace, session) > ($1, $2)
             GROUP BY workspace, session ORDER BY workspace, session LIMIT $3",
            &cursor.workspace,
            &cursor.session,
            MAX_TRANSCRIPTS_PER_BATCH,
        );
        let backlog = self.db.rows(select).await?;
        if backlog.is_empty() {
            return Ok(false);
        }
        let index = Index(self.db.clone());
        let mut batch = Batch::with_capacity(wait_for_disk_room(&index).await?);
        let _lock = self.lock_index().await?;
        let mut clear_backlog = Vec::new();
        for row in backlog {
            cursor.workspace = row.get("workspace")?;
            cursor.session = row.get("session")?;
            let source = SearchSource::new(&cursor.workspace, &cursor.session);
            let is_complete = self.add_new_entries(&index, &source, &mut batch).await?;
            if is_complete {
                clear_backlog.push(clear_backlog_of(&source, row.unsigned("revision")?));
            }
            if batch.is_full() {
                break;
            }
        }
        index.commit(batch).await?;
        self.db.commit(Durability::Crash, clear_backlog).await?;
        Ok(true)
    }

    /// Removes the terms of a transcript that was removed in this revision. The lock is released
    /// after each step, so that new entries are indexed meanwhile.
    pub(super) async fn remove_from_index(
        &self,
        source: SearchSource,
        revision: u64,
    ) -> Result<()> {
        let index = Index(self.db.clone());
        loop {
            let _lock = self.lock_index().await?;
            let found = ArchivedTranscript::find(&self.db, &source.owner, &source.session).await?;
            // If it has been stored again, the indexer does the rest.
            if found.is_some() {
                return Ok(());
            }
            if remove_some(&index, &source).await? {
                let clear = clear_backlog_of(&source, revision);
                return self
                    .db
                    .commit(Durability::Crash, vec![clear])
                    .await
                    .map(drop);
            }
        }
    }

    /// Adds a transcript's unindexed entries to the batch, and returns whether that completes it.
    /// Only the current generation is searchable, so the terms of an earlier one are removed first.
    async fn add_new_entries(
        &self,
        index: &Index,
        source: &SearchSource,
        batch: &mut Batch,
    ) -> Result<bool> {
        let found = ArchivedTranscript::find(&self.db, &source.owner, &source.session).await?;
        let Some(transcript) = found else {
            return remove_some(index, source).await;
        };
        let (generation, summary) = (&transcript.generation, &transcript.metadata.summary);
        let directory = directory_key(&summary.runtime, summary.cwd.as_deref());
        // The generation's epoch serves as the fingerprint of the indexed text.
        let Progress {
            indexed: mut next,
            title: indexed_title,
            ..
        } = match index.progress(source).await? {
            Some(progress)
                if progress.fingerprint == generation.epoch && progress.directory == directory =>
            {
                progress
            }
            Some(_) if !remove_some(index, source).await? => return Ok(false),
            _ => Progress::default(),
        };
        let source = &Arc::new(SearchSource {
            directory,
            ..source.clone()
        });
        let sequence = Sequence {
            db: &self.db,
            workspace: &source.owner,
            transcript: Some(&transcript),
        };
        let default_time = summary.updated.unwrap_or_else(Time::now);
        while next < generation.total && !batch.is_full() {
            let read_from = next;
            for chunk in sequence.chunks_from(next, CHUNKS_PER_READ).await? {
                for entry in chunk.entries_from(next) {
                    if batch.is_full() {
                        break;
                    }
                    batch.add(source, &entry?, default_time);
                    next += 1;
                }
            }
            // Stop if the remaining chunks are missing, or this loop would never end.
            if next == read_from {
                break;
            }
        }
        let title = summary.title.as_deref().filter(|_| next > 0);
        if title_hash(title) != indexed_title {
            let opening = opening_entries(&sequence).await?;
            batch.replace_title(source, indexed_title, title, &opening, default_time);
        }
        let progress = Progress {
            indexed: next,
            fingerprint: generation.epoch.clone(),
            title: title_hash(title),
            directory,
        };
        batch.set_progress(source, &progress);
        Ok(next >= generation.total || !batch.is_full())
    }
}

/// Removes some of a source's terms, and returns whether all are gone. It keeps no place between
/// calls, because a deletion and the indexer may take turns at the same source.
async fn remove_some(index: &Index, source: &SearchSource) -> Result<bool> {
    SourceRemoval::new(vec![source.clone()]).step(index).await
}

fn clear_backlog_of(source: &SearchSource, revision: u64) -> Statement {
    sql!(
        "DELETE FROM archive_backlog WHERE workspace = $1 AND session = $2 AND revision <= $3",
        &source.owner,
        &source.session,
        revision
    )
}

/// Waits while the disk is too full for the index to grow, and returns the size of a batch.
async fn wait_for_disk_room(index: &Index) -> Result<usize> {
    let mut has_warned = false;
    loop {
        if let Some(bytes) = index.batch_bytes(BATCH_BYTES).await? {
            return Ok(bytes);
        }
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(
                "stored entries are not being indexed for search, because the data folder's disk is nearly full"
            );
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn opening_entries(sequence: &Sequence<'_>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    while (entries.len() as u64) < OPENING_ENTRIES {
        let next = entries.len() as u64;
        for chunk in sequence.chunks_from(next, 1).await? {
            for entry in chunk
                .entries_from(next)
                .take((OPENING_ENTRIES - next) as usize)
            {
                entries.push(entry?);
            }
        }
        if entries.len() as u64 == next {
            break;
        }
    }
    Ok(entries)
}
