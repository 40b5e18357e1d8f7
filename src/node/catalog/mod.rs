//! Every transcript under the roots, by id.

mod discovery;
mod encoded_entries;
mod entries;
mod epoch;
mod files;

mod maintenance;
mod new_entries;
mod refresh;
mod transcript;
mod unreadable;
mod watcher;
mod whole;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use encoded_entries::EncodedEntries;
pub(super) use entries::Span;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;
use tokio::sync::{Semaphore, watch};
pub(super) use transcript::{IndexSnapshot, Transcript};

use super::journal::Journal;
use crate::{
    ingest::{
        harness::Origin,
        index::Checkpoints,
        roots::{Location, Root, SessionId},
        source::ConvertedFiles,
    },
    model::ReadError,
    store::db::Db,
    support::{error::Result, tasks::Tasks},
};

const SIDE_FILE_LIMIT: u64 = 1 << 20;

pub(super) struct Catalog {
    pub roots: Vec<Root>,
    pub journal: Arc<Journal>,
    pub progress: watch::Sender<Progress>,
    pub converted: ConvertedFiles,
    /// The folders that send filesystem events.
    pub watched: Arc<Mutex<HashSet<PathBuf>>>,
    db: Db,
    checkpoints: Checkpoints,
    encoded_entries: EncodedEntries,
    known: RwLock<Known>,
    unreadable: Mutex<HashSet<Location>>,
    /// Those that are in use or have tables loaded, so that an idle service need not visit them all.
    warm: Mutex<Vec<Arc<Transcript>>>,
    /// Bounds the indexing that no one is waiting for.
    background: Semaphore,
}

/// How far the first pass over the files has got.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub files: usize,
    pub bytes: u64,
    pub bytes_read: u64,
    pub finished: bool,
}

#[derive(Default)]
struct Known {
    by_id: HashMap<SessionId, Arc<Transcript>>,
    by_path: HashMap<OsString, SmallVec<[Arc<Transcript>; 1]>>,
    /// Each transcript's subagents, with the calls that started them.
    children: HashMap<SessionId, BTreeMap<SessionId, Option<String>>>,
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Catalog {
    /// With `poll`, no filesystem events are used.
    pub fn start(
        db: Db,
        roots: Vec<Root>,
        checkpoints: Checkpoints,
        converted: ConvertedFiles,
        poll: bool,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let catalog = Arc::new(Self {
            roots,
            journal: Arc::default(),
            progress: watch::Sender::default(),
            converted,
            watched: Arc::default(),
            db,
            checkpoints,
            encoded_entries: EncodedEntries::default(),
            known: RwLock::default(),
            unreadable: Mutex::default(),
            warm: Mutex::default(),
            background: Semaphore::new(cores() + 2),
        });
        discovery::start(catalog.clone(), poll, tasks);
        let maintained = catalog.clone();
        tasks.spawn("index-maintenance", move || {
            maintained.clone().run_maintenance()
        });
        catalog
    }

    pub fn is_indexing(&self) -> bool {
        !self.progress.borrow().finished
    }

    pub async fn wait_for_first_pass(&self) {
        let _ = self
            .progress
            .subscribe()
            .wait_for(|progress| progress.finished)
            .await;
    }

    pub fn get(&self, id: &str) -> Option<Arc<Transcript>> {
        self.known.read().by_id.get(id).cloned()
    }

    fn at(&self, path: &Path) -> Vec<Arc<Transcript>> {
        self.known
            .read()
            .by_path
            .get(path.as_os_str())
            .map(|held| held.to_vec())
            .unwrap_or_default()
    }

    fn recognise(&self, path: &Path) -> Option<Location> {
        self.roots.iter().find_map(|root| root.recognise(path))
    }

    /// The directory in which a transcript's top-level session started.
    pub fn top_cwd(&self, transcript: &Transcript) -> Option<String> {
        let snapshot = self
            .get(transcript.identity.top.as_str())
            .map_or_else(|| transcript.snapshot(), |top| top.snapshot());
        snapshot?.header.facts.cwd.clone()
    }

    pub fn all(&self) -> Vec<Arc<Transcript>> {
        self.known.read().by_id.values().cloned().collect()
    }

    pub fn children(&self, id: &str) -> Vec<Arc<Transcript>> {
        let known = self.known.read();
        known
            .children
            .get(id)
            .into_iter()
            .flat_map(BTreeMap::keys)
            .filter_map(|child| known.by_id.get(child).cloned())
            .collect()
    }

    fn started_by(&self, parent: &SessionId, call: &str) -> Option<String> {
        let known = self.known.read();
        known
            .children
            .get(parent)?
            .iter()
            .find(|(_, by)| by.as_deref() == Some(call))
            .map(|(child, _)| child.to_string())
    }

    /// A transcript with all that its file holds now, whether or not it has been discovered.
    pub async fn find(self: &Arc<Self>, id: &str) -> Result<Arc<Transcript>> {
        let transcript = match self
            .get(id)
            .filter(|known| !self.is_indexing() || known.snapshot().is_some())
        {
            Some(known) => known,
            None => {
                let (catalog, id): (_, SessionId) = (
                    self.clone(),
                    id.parse().map_err(|_| ReadError::NoSuchTranscript)?,
                );
                tokio::task::spawn_blocking(move || catalog.probe(&id))
                    .await?
                    .ok_or(ReadError::NoSuchTranscript)?
            }
        };
        self.refresh(&transcript).await?;
        Ok(transcript)
    }

    /// A subagent's side file may be written after its transcript, so this is tried until it is found.
    fn link_to_parent(&self, child: &Transcript) {
        let Some(before) = child
            .parent()
            .filter(|_| child.seen.lock().origin.is_none())
        else {
            return;
        };
        let origin = read_origin(child);
        let mut known = self.known.write();
        let is_linked = known
            .children
            .get(&before)
            .is_some_and(|children| children.contains_key(child.id()));
        if child.seen.lock().origin.is_some() || (origin.is_none() && is_linked) {
            return;
        }
        known.unlink_child(&before, child.id());
        child.seen.lock().origin.clone_from(&origin);
        let parent = child.parent().unwrap_or(before);
        known
            .children
            .entry(parent.clone())
            .or_default()
            .insert(child.id().clone(), origin.and_then(|origin| origin.call));
        known
            .by_id
            .get(&parent)
            .inspect(|parent| parent.cache_version.renew());
        drop(known);
        self.record_change(child);
    }

    fn forget(&self, transcript: &Transcript) {
        self.checkpoints.remove(transcript.id());
        let mut known = self.known.write();
        known.by_id.remove(transcript.id());
        known.remove_paths(transcript);
        transcript
            .parent()
            .inspect(|parent| known.unlink_child(parent, transcript.id()));
        drop(known);
        self.record_change(transcript);
    }

    /// A subagent's doings show in the summaries above it.
    pub fn record_change(&self, transcript: &Transcript) {
        self.journal.touch(transcript.id());
        if let Some(parent) = transcript.parent() {
            self.journal.touch(&parent);
            self.journal.touch(&transcript.identity.top);
        }
    }
}

impl Known {
    fn unlink_child(&mut self, parent: &SessionId, child: &SessionId) {
        if let Some(children) = self.children.get_mut(parent)
            && children.remove(child).is_some()
            && children.is_empty()
        {
            self.children.remove(parent);
        }
    }
}

fn read_origin(subagent: &Transcript) -> Option<Origin> {
    let origin_files = subagent.harness.features().origin_files?;
    let file = origin_files.origin_file(&subagent.location())?;
    let text = file.open().ok()?.text(SIDE_FILE_LIMIT).ok()?;
    origin_files.parse_origin(&text, &subagent.identity)
}
