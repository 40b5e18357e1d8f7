//! Takes what was stored into the search index, behind the pushes and on one replica at a time.

use std::{sync::Arc, time::Duration};

use tokio::sync::MutexGuard;

use super::{Archive, chunks::Sequence, row::Archived};
use crate::{
    store::{
        db::{Db, Durability, Transaction, sql},
        search::{Batch, Index, Source},
    },
    support::{error::Result, time::Time},
};

/// Small, since on SQLite pushes and audit events wait while it is written.
const BATCH_BYTES: usize = 512 << 10;
const GATHER_FOR: Duration = Duration::from_millis(300);
/// For what a replica left behind when it stopped.
const POLL_EVERY: Duration = Duration::from_secs(5);
const TRANSCRIPTS_AT_A_TIME: usize = 200;
const ADVISORY_LOCK: i64 = 0x6c6f_6767_6961;

/// While it is held, no one else writes to the index.
pub(super) struct IndexLock<'a> {
    _here: MutexGuard<'a, ()>,
    _everywhere: Option<Transaction>,
}

impl Archive {
    pub(super) async fn lock_index(&self) -> Result<IndexLock<'_>> {
        let mut lock = IndexLock {
            _here: self.indexing.lock().await,
            _everywhere: None,
        };
        if let Db::Postgres(_) = self.db {
            let transaction = lock._everywhere.insert(self.db.begin().await?);
            transaction
                .run(sql!(
                    "SELECT pg_advisory_xact_lock($1)::text",
                    ADVISORY_LOCK
                ))
                .await?;
        }
        Ok(lock)
    }

    pub(super) async fn keep_indexed(self: Arc<Self>) -> anyhow::Result<()> {
        // Transcripts take turns, so that one long backlog holds up no other.
        let mut after = Default::default();
        loop {
            let began_at_the_start = after == Default::default();
            let found_work = self.index_some(&mut after).await?;
            if found_work || !began_at_the_start {
                continue;
            }
            let _ = tokio::time::timeout(POLL_EVERY, self.has_backlog.notified()).await;
            tokio::time::sleep(GATHER_FOR).await;
        }
    }

    /// False if nothing is due after that workspace and session.
    async fn index_some(&self, after: &mut (String, String)) -> Result<bool> {
        let (workspace, session) = std::mem::take(after);
        let due = sql!(
            "SELECT workspace, session, max(revision) AS revision FROM archive_backlog WHERE (workspace, session) > ($1, $2)
             GROUP BY workspace, session ORDER BY workspace, session LIMIT $3",
            workspace, session, TRANSCRIPTS_AT_A_TIME as u64,
        );
        let due = self.db.rows(due).await?;
        if due.is_empty() {
            return Ok(false);
        }
        let _lock = self.lock_index().await?;
        let (index, mut batch, mut done) = (
            Index(self.db.clone()),
            Batch::with_room(BATCH_BYTES),
            Vec::new(),
        );
        for row in due {
            let source = Arc::new(Source {
                owner: row.get("workspace")?,
                session: row.get("session")?,
            });
            if self.take_in(&index, &source, &mut batch).await? {
                let revision = row.unsigned("revision")?;
                done.push(sql!("DELETE FROM archive_backlog WHERE workspace = $1 AND session = $2 AND revision <= $3", &source.owner, &source.session, revision));
            }
            *after = (source.owner.clone(), source.session.clone());
            if batch.is_full() {
                break;
            }
        }
        index.commit(batch).await?;
        self.db.commit(Durability::Crash, done).await.map(|_| true)
    }

    /// Only the current edition is searched. False if it has more to give.
    async fn take_in(
        &self,
        index: &Index,
        source: &Arc<Source>,
        batch: &mut Batch,
    ) -> Result<bool> {
        let Some(Archived {
            generation,
            metadata,
            ..
        }) = self.find(&source.owner, &source.session).await?
        else {
            return Ok(true);
        };
        let mut next = match index.progress(source).await? {
            Some((indexed, epoch)) if epoch == generation.epoch => indexed,
            Some(_) => {
                batch.remove(source);
                0
            }
            None => 0,
        };
        let sequence = Sequence {
            db: &self.db,
            workspace: &source.owner,
            generation: Some((&source.session, generation.number)),
            links: &[],
        };
        let undated = metadata.summary.updated.unwrap_or(Time::now());
        while next < generation.total && !batch.is_full() {
            let before = next;
            for chunk in sequence.chunks_from(next, 16).await? {
                for entry in chunk.entries(next) {
                    if !batch.is_full() {
                        batch.add(source, &entry?, undated);
                        next += 1;
                    }
                }
            }
            if next == before {
                break;
            }
        }
        batch.reach(source, next, &generation.epoch);
        Ok(next >= generation.total || !batch.is_full())
    }
}
