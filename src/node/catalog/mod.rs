//! The catalog: every transcript under the roots, each with an index that follows its files.
//!
//! - **State.** `transcript` holds one transcript, `snapshot` what lists read of it, `epoch` its
//!   epoch, and `known` the maps of all transcripts. `start` creates the [`Catalog`] and its
//!   background tasks.
//! - **Finding transcripts.** `discovery` notices new and changed files, and `databases` new and
//!   changed sessions in a database. `files` maps files to
//!   transcripts, `copies` chooses between files with one id, and `subagents` links transcripts to
//!   their parents. `unreadable` tracks what exists but cannot be read, `missing` what may have
//!   been deleted, and `rescan` whether anything may have been missed. `removal` removes what is gone.
//! - **Indexing.** `refresh` decides when an index is updated and takes the locks, and `indexing`
//!   does the blocking work. `first_pass` indexes everything at startup, `late_prices` keeps that
//!   from waiting for the table of prices, and `maintenance` saves, unloads and packs indexes.
//! - **Reading.** `pages` fills pages, `full_entry` reads one uncut entry or image, and
//!   `new_entries` reads what an archive lacks, from where `continuation` says.
//!   `digests` reads what a review needs, and `matches` what a regular expression finds. All of them
//!   go through `read`. `encoded_entries` caches the JSON of entries for pages.
//!
//! # Locks
//!
//! Code that holds several locks takes them in this order:
//!
//! 1. `Transcript::index_state`, the only lock that is held across an `await`. Its holder may wait
//!    for a blocking thread, so no job of that pool waits for it.
//! 2. The lock on large records, which a `Renderer` holds until it reads a small one or is dropped.
//! 3. `Catalog::known`.
//! 4. `Transcript::metadata`.
//!
//! While `Catalog::warm` is locked, `index_state` is only ever tried, and never waited for. `metadata`
//! may be locked then, so `warm` is never locked while `metadata` is.

mod continuation;
mod copies;
mod database_signals;
mod databases;
mod digests;
mod discovery;
mod encoded_entries;
mod epoch;
mod files;
mod first_pass;
mod full_entry;
mod indexing;
mod known;
mod late_prices;
mod maintenance;
mod matches;
mod missing;
mod new_entries;
mod pages;
mod read;
mod refresh;
mod removal;
mod rescan;
mod snapshot;
mod start;
mod subagents;
mod transcript;
mod unreadable;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use database_signals::DatabaseSignals;
use encoded_entries::EncodedEntries;
use known::KnownTranscripts;
use missing::MissingFiles;
pub(super) use pages::{Span, WholeSpan};
use parking_lot::{Mutex, RwLock};
pub(super) use read::searched_entry;
use rescan::Rescan;
pub(super) use snapshot::IndexSnapshot;
pub(crate) use start::CatalogOptions;
use tokio::sync::{Semaphore, watch};
pub(super) use transcript::Transcript;

use super::journal::Journal;
use crate::{
    ingest::{
        index::Checkpoints,
        roots::{Location, Root, SessionId},
        source::ConvertedFiles,
    },
    model::{DigestCache, ReadError},
    store::db::Db,
    support::{error::Result, scratch_file::ScratchFile},
};

pub(super) struct Catalog {
    pub roots: Vec<Root>,
    /// Records which transcripts have changed, for the other parts of the node.
    pub journal: Arc<Journal>,
    /// Fires when a transcript is removed.
    pub removals: watch::Sender<()>,
    pub progress: watch::Sender<Progress>,
    pub converted: ConvertedFiles,
    /// Whether the cached indexes of transcripts that were not found at the start are kept.
    pub keeps_orphans: bool,
    /// The folders that are watched for filesystem events.
    pub watched: Arc<Mutex<HashSet<PathBuf>>>,
    db: Db,
    checkpoints: Checkpoints,
    packed_snapshots: Arc<ScratchFile>,
    encoded_entries: EncodedEntries,
    digests: DigestCache,
    known: RwLock<KnownTranscripts>,
    /// The files and folders that exist but could not be read.
    unreadable: Mutex<HashSet<Location>>,
    rescan: Arc<Rescan>,
    missing: MissingFiles,
    /// The transcripts whose snapshots may lack some of their price.
    unpriced: Mutex<HashSet<SessionId>>,
    databases: DatabaseSignals,
    /// The transcripts that are in use or have their tables loaded. Periodic work visits only
    /// these, so an idle service does not go through every transcript.
    warm: Mutex<Vec<Arc<Transcript>>>,
    /// Limits how many refreshes run at once when no request or follower is waiting for them.
    background_permits: Semaphore,
}

/// How far the first pass, which indexes every file at startup, has got.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub files: usize,
    pub bytes: u64,
    pub bytes_read: u64,
    pub finished: bool,
}

fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Catalog {
    /// Returns whether the first pass is still running.
    pub fn is_indexing(&self) -> bool {
        !self.progress.borrow().finished
    }

    /// Returns whether some transcripts or entries may be missing for now, because the first pass
    /// is running, or because events were lost or files could not be opened. Reading a snapshot can
    /// make this true, so a request asks both before and after its work.
    pub fn is_incomplete(&self) -> bool {
        self.is_indexing() || self.rescan.is_pending()
    }

    pub async fn wait_for_first_pass(&self) {
        // Waiting fails only if the sender is dropped, and `self` owns the sender.
        let _ = self
            .progress
            .subscribe()
            .wait_for(|progress| progress.finished)
            .await;
    }

    /// Returns a transcript that is already known, without touching the disk.
    pub fn get(&self, id: &str) -> Option<Arc<Transcript>> {
        self.known.read().get(id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Transcript>> {
        self.known.read().all()
    }

    /// Returns a transcript with an up-to-date index. It searches the disk for a transcript that
    /// discovery has not reached yet.
    pub async fn find(self: &Arc<Self>, id: &str) -> Result<Arc<Transcript>> {
        // During the first pass, discovery may have seen only some of a transcript's files.
        let known = self
            .get(id)
            .filter(|known| !self.is_indexing() || known.has_snapshot());
        let transcript = match known {
            Some(known) => known,
            None => {
                let catalog = self.clone();
                let id = id.parse().map_err(|_| ReadError::NoSuchTranscript)?;
                tokio::task::spawn_blocking(move || catalog.search_disk(&id))
                    .await??
                    .ok_or(ReadError::NoSuchTranscript)?
            }
        };
        self.refresh(&transcript).await?;
        Ok(transcript)
    }

    /// Records in the journal that a transcript has changed. A subagent's activity shows in the
    /// summaries of its parent and its top-level session, so those are recorded too.
    pub fn record_change(&self, transcript: &Transcript) {
        self.journal.record_change(transcript.id());
        if let Some(parent) = transcript.parent() {
            self.journal.record_change(&parent);
            self.journal.record_change(&transcript.identity.top);
        }
    }

    /// Returns the known transcripts that this file holds, whether or not they are read from it.
    pub fn transcripts_at(&self, path: &Path) -> Vec<Arc<Transcript>> {
        self.known.read().at_path(path)
    }

    /// Returns the path as a location, if it belongs to the layout of any root.
    fn locate(&self, path: &Path) -> Option<Location> {
        self.roots.iter().find_map(|root| root.locate_path(path))
    }

    /// Removes a transcript whose files are gone, along with its checkpoint.
    fn remove(&self, transcript: &Transcript) {
        self.checkpoints.remove(transcript.id());
        self.converted
            .assemblies
            .remove(&transcript.location(), transcript.id());
        self.known.write().remove(transcript);
        self.record_change(transcript);
        self.journal.record_removal(transcript.id());
        self.record_change_of_children(transcript, |_| true);
        self.removals.send_replace(());
    }
}
