//! Keeps an index of each workspace's stored transcripts in memory.
//!
//! Every write raises its workspace's revision, so a request loads only the rows with a later one.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::RwLock;
use quick_cache::{OptionsBuilder, Weighter, sync::Cache};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    index_rows::{self, IndexRow},
    kept_filter::KeptFilter,
    transcript::Origin,
};
use crate::{
    model::{Level, NewSession, SessionGroup, SessionIndex, UsageCache, listed_text},
    store::db::{Db, sql},
    support::{error::Result, time::Time},
};

/// An index that is behind takes in about this many rows before it notes how far it has got.
const ROWS_PER_ROUND: usize = 4000;
/// The database reads the next rows while the last are put into the index.
const CONCURRENT_READS: usize = 2;
/// The indexes of the workspaces that were used last are kept, up to this many transcripts in all.
const MAX_INDEXED_TRANSCRIPTS: u64 = 400_000;
/// An empty index takes as much memory as this many transcripts.
const EMPTY_INDEX_WEIGHT: u64 = 100;

/// What reports and searches need of a transcript, so that they need not load its row.
pub(super) struct StoredSession {
    pub id: Arc<str>,
    pub runtime: Box<str>,
    pub top: Arc<str>,
    pub top_cwd: Option<Box<str>>,
    pub title: Option<String>,
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub first_own_entry: u64,
    pub may_have_edits: bool,
    pub revision: u64,
}

#[derive(Default)]
pub(super) struct WorkspaceIndex {
    pub sessions: RwLock<SessionIndex<Arc<StoredSession>>>,
    pub usage: UsageCache,
    /// On PostgreSQL, this is cancelled when the server that the index was read from is given up.
    server_replaced: CancellationToken,
    was_used: AtomicBool,
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    revision: u64,
    /// For kept transcripts, how far the changes to their files have been taken into account.
    files_seen: u64,
}

#[derive(Clone)]
struct ByTranscripts;

/// The weight is stored beside the index, because it must not change while that is in the cache.
type Weighed = (u64, Arc<WorkspaceIndex>);

impl Weighter<String, Weighed> for ByTranscripts {
    fn weight(&self, _: &String, (weight, _): &Weighed) -> u64 {
        *weight
    }
}

pub(super) struct WorkspaceIndexes(Cache<String, Weighed, ByTranscripts>);

impl Default for WorkspaceIndexes {
    fn default() -> Self {
        // The cache refuses an item that is heavier than one of its shards.
        let options = OptionsBuilder::new()
            .weight_capacity(MAX_INDEXED_TRANSCRIPTS)
            .shards(1)
            .build()
            .expect("the options are valid constants");
        Self(Cache::with_options(
            options,
            ByTranscripts,
            Default::default(),
            Default::default(),
        ))
    }
}

impl WorkspaceIndexes {
    /// Returns a workspace's index, with every write that has been committed. Of kept transcripts it
    /// holds only those whose files are gone.
    pub async fn current(
        &self,
        db: &Db,
        uid: &str,
        kept: Option<&dyn KeptFilter>,
    ) -> Result<Arc<WorkspaceIndex>> {
        let new = || {
            let server_replaced = db
                .as_postgres()
                .map(|postgres| postgres.connections().replaced);
            let index = WorkspaceIndex {
                server_replaced: server_replaced.unwrap_or_default(),
                ..WorkspaceIndex::default()
            };
            Ok::<_, Infallible>((EMPTY_INDEX_WEIGHT, Arc::new(index)))
        };
        let (weight, index) = loop {
            let Ok((weight, index)) = self.0.get_or_insert_with(uid, new);
            // A standby that takes over may lack the last writes, and uses their revisions again.
            let is_from_this_server = !index.server_replaced.is_cancelled();
            if index.catch_up(db, uid, kept).await? && is_from_this_server {
                break (weight, index);
            }
            self.0.remove(uid);
        };
        index.was_used.store(true, Ordering::Relaxed);
        let transcripts = index.sessions.read().len() as u64;
        let new_weight = (EMPTY_INDEX_WEIGHT + transcripts).min(MAX_INDEXED_TRANSCRIPTS / 2);
        if new_weight != weight {
            self.0.insert(uid.into(), (new_weight, index.clone()));
        }
        Ok(index)
    }

    /// Drops the indexes that have not been used since the last call.
    pub fn drop_unused(&self) {
        self.0
            .retain(|_, (_, index)| index.was_used.swap(false, Ordering::Relaxed));
    }
}

impl WorkspaceIndex {
    /// Returns false if the database has lost writes that the index holds. If this is cancelled, the
    /// next call goes on from the last whole round.
    async fn catch_up(&self, db: &Db, uid: &str, kept: Option<&dyn KeptFilter>) -> Result<bool> {
        let mut position = self.position.lock().await;
        let select = sql!(
            "SELECT revision FROM archive_workspaces WHERE workspace = $1",
            uid
        );
        let latest = match db.optional_row(select).await? {
            Some(row) => row.unsigned("revision")?,
            None => 0,
        };
        if latest < position.revision {
            return Ok(false);
        }
        let has_file = |id: &str| kept.is_some_and(|kept| kept.has_file(id));
        if let Some(kept) = kept {
            let (changed, seen) = kept.changed_files(position.files_seen);
            let (present, gone): (Vec<_>, Vec<_>) = changed
                .iter()
                .map(ToString::to_string)
                .partition(|id| has_file(id));
            present
                .iter()
                .for_each(|id| self.sessions.write().remove(id));
            self.load(db, uid, &gone, Origin::Kept).await?;
            position.files_seen = seen;
        }
        let origin = kept.map_or(Origin::Pushed, |_| Origin::Kept);
        while position.revision < latest {
            let (mut ids, revision) =
                index_rows::changed_ids(db, uid, position.revision, latest, ROWS_PER_ROUND).await?;
            ids.retain(|id| !has_file(id));
            self.load(db, uid, &ids, origin).await?;
            position.revision = revision;
        }
        Ok(true)
    }

    async fn load(&self, db: &Db, uid: &str, ids: &[String], origin: Origin) -> Result<()> {
        let reads = ids
            .chunks(index_rows::MAX_IDS)
            .map(|ids| index_rows::read(db, uid, ids));
        let mut reads = stream::iter(Vec::from_iter(reads)).buffered(CONCURRENT_READS);
        while let Some(rows) = reads.try_next().await? {
            let now = Time::now();
            for (id, row) in rows.parse()? {
                match row {
                    Some(row) => self.sessions.write().put(describe(row, origin), now),
                    None => self.sessions.write().remove(&id),
                }
            }
        }
        Ok(())
    }
}

fn describe(row: IndexRow, origin: Origin) -> NewSession<Arc<StoredSession>> {
    let transcript = row.transcript;
    let live_until = transcript.live_until(origin);
    let project = transcript.stored_project();
    let metadata = transcript.metadata;
    let summary = metadata.summary;
    let level = match summary.parent {
        None => Level::Top,
        Some(_) if row.is_listed_under_parent => Level::Subagent,
        Some(_) => Level::Orphan,
    };
    let labels = [&summary.title, &summary.branch, &summary.cwd].map(Option::as_deref);
    let id: Arc<str> = summary.id.into();
    NewSession {
        id: id.clone(),
        text: listed_text(&id, labels, &summary.work_items),
        group: SessionGroup {
            runtime: summary.runtime.as_str().into(),
            cwd: summary.cwd.map(Into::into),
            project: project.map(Into::into),
            repository: None,
            level,
        },
        started: summary.started,
        updated: summary.updated,
        live_until,
        edited_names: metadata.edited_names,
        value: Arc::new(StoredSession {
            top: if metadata.top == *id {
                id.clone()
            } else {
                metadata.top.into()
            },
            id,
            runtime: summary.runtime.into(),
            top_cwd: metadata.top_cwd.map(Into::into),
            title: summary.title,
            started: summary.started,
            updated: summary.updated,
            first_own_entry: metadata.first_own_entry,
            may_have_edits: metadata.edited_names.is_none_or(|names| !names.is_empty()),
            revision: row.revision,
        }),
    }
}
