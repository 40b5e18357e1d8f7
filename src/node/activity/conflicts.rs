//! Finds the live sessions that have lately edited the same file.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};

use crate::{
    ingest::roots::SessionId,
    model::{Directory, EditConflict},
    node::catalog::Catalog,
    support::time::Time,
};

/// A summary lists at most this many.
const MAX_CONFLICTS: usize = 100;

/// A file that two or more top-level sessions are editing.
#[derive(PartialEq, Eq)]
struct SharedFile {
    path: String,
    sessions: BTreeSet<SessionId>,
}

type FilesBySession = HashMap<SessionId, Vec<Arc<SharedFile>>>;

#[derive(Default)]
pub(super) struct Conflicts {
    files: RwLock<FilesBySession>,
    editing: Mutex<EditingTranscripts>,
}

impl Conflicts {
    /// Returns a session's conflicts with the sessions that `may_name` allows.
    pub fn of(&self, id: &SessionId, may_name: impl Fn(&SessionId) -> bool) -> Vec<EditConflict> {
        let files = self.files.read().get(id).cloned().unwrap_or_default();
        let pairs = files
            .iter()
            .flat_map(|file| file.sessions.iter().map(move |other| (other, file)));
        let named = pairs.filter(|(other, _)| *other != id && may_name(other));
        let to_conflict = |(other, file): (&SessionId, &Arc<SharedFile>)| EditConflict {
            session: other.to_string(),
            path: file.path.clone(),
        };
        named.take(MAX_CONFLICTS).map(to_conflict).collect()
    }

    /// Finds the conflicts again, and records a change to each session whose own have changed.
    pub fn refresh(&self, catalog: &Catalog, is_live: impl Fn(&SessionId) -> bool) {
        let mut editing = self.editing.lock();
        let mut liveness = HashMap::new();
        let mut current = FilesBySession::new();
        for mut file in editing.recent_files(catalog).into_values() {
            if file.sessions.len() > 1 {
                file.sessions
                    .retain(|id| *liveness.entry(id.clone()).or_insert_with(|| is_live(id)));
            }
            if file.sessions.len() > 1 {
                let file = Arc::new(file);
                for id in &file.sessions {
                    current.entry(id.clone()).or_default().push(file.clone());
                }
            }
        }
        let earlier = std::mem::replace(&mut *self.files.write(), current.clone());
        for id in earlier.keys().chain(current.keys()) {
            if earlier.get(id) != current.get(id) {
                catalog.journal.record_change(id);
            }
        }
    }
}

/// The transcripts that may have recent edits.
#[derive(Default)]
struct EditingTranscripts {
    ids: HashSet<SessionId>,
    /// The last journal sequence number that `ids` takes into account.
    seen: u64,
}

impl EditingTranscripts {
    /// Returns each recently edited file with its top-level sessions, by its comparison key.
    fn recent_files(&mut self, catalog: &Catalog) -> BTreeMap<String, SharedFile> {
        let (changed, latest) = catalog.journal.changes_since(self.seen);
        self.seen = latest;
        self.ids.extend(changed);
        let window_start = Time(Time::now().0 - EditConflict::WINDOW_MS);
        let mut files = BTreeMap::new();
        self.ids.retain(|id| {
            let transcript = catalog.get(id.as_str());
            let Some((snapshot, transcript)) =
                transcript.and_then(|found| Some((found.snapshot()?, found)))
            else {
                return false;
            };
            let facts = &snapshot.header.facts;
            let mut has_recent_edits = false;
            for path in facts.edited.since(window_start) {
                has_recent_edits = true;
                let path = facts
                    .cwd
                    .as_deref()
                    .map_or(path.into(), |cwd| Directory::new(cwd).join(path));
                let path = Directory::new(&path);
                if path.is_absolute() {
                    let file = files
                        .entry(path.comparison_key())
                        .or_insert_with(|| SharedFile {
                            path: path.usual_spelling(),
                            sessions: BTreeSet::new(),
                        });
                    file.sessions.insert(transcript.identity.top.clone());
                }
            }
            has_recent_edits
        });
        files
    }
}
