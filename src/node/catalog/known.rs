//! The maps of known transcripts: by id, by file and by parent. One lock guards all three.

use std::{collections::BTreeMap, ffi::OsStr, ops::Bound, path::Path, sync::Arc};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{
    Transcript,
    transcript::{Metadata, OtherCopy},
};
use crate::ingest::{
    roots::{Location, SessionId},
    source::TranscriptFiles,
};

#[derive(Default)]
pub(super) struct KnownTranscripts {
    by_id: HashMap<SessionId, Arc<Transcript>>,
    /// A file usually holds one transcript, but a database can hold many. They are sorted by id.
    by_path: BTreeMap<Arc<OsStr>, SmallVec<[Arc<Transcript>; 1]>>,
    /// Maps a parent to its subagents, each with the id of the call that started it, if known.
    children: HashMap<SessionId, BTreeMap<SessionId, Option<String>>>,
}

impl KnownTranscripts {
    pub fn get(&self, id: &str) -> Option<&Arc<Transcript>> {
        self.by_id.get(id)
    }

    pub fn all(&self) -> Vec<Arc<Transcript>> {
        self.by_id.values().cloned().collect()
    }

    pub fn at_path(&self, path: &Path) -> Vec<Arc<Transcript>> {
        self.by_path
            .get(path.as_os_str())
            .map(|transcripts| transcripts.to_vec())
            .unwrap_or_default()
    }

    /// Returns the transcripts that have a file anywhere below this folder.
    pub fn below(&self, folder: &Path) -> Vec<Arc<Transcript>> {
        let prefix = folder.join("").into_os_string();
        let is_below = |path: &OsStr| {
            path.as_encoded_bytes()
                .starts_with(prefix.as_encoded_bytes())
        };
        let from_folder = self
            .by_path
            .range::<OsStr, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let below = from_folder.take_while(|(path, _)| is_below(path));
        below
            .flat_map(|(_, transcripts)| transcripts)
            .cloned()
            .collect()
    }

    pub fn at_path_with_id(&self, path: &Path, id: &SessionId) -> Option<Arc<Transcript>> {
        let transcripts = self.by_path.get(path.as_os_str())?;
        Some(transcripts[position(transcripts, id).ok()?].clone())
    }

    pub fn find(&self, is_wanted: impl Fn(&Arc<Transcript>) -> bool) -> Option<Arc<Transcript>> {
        self.by_id
            .values()
            .find(|transcript| is_wanted(transcript))
            .cloned()
    }

    /// Returns the transcript with this id, and creates it if there is none. A new transcript
    /// cannot be found by path until [`set_files`](Self::set_files) is called.
    pub fn get_or_insert_with(
        &mut self,
        id: SessionId,
        create: impl FnOnce() -> Transcript,
    ) -> Arc<Transcript> {
        self.by_id
            .entry(id)
            .or_insert_with(|| Arc::new(create()))
            .clone()
    }

    pub fn remove(&mut self, transcript: &Transcript) {
        self.by_id.remove(transcript.id());
        self.by_id.shrink_to(2 * self.by_id.len());
        self.remove_paths(transcript);
        if let Some(parent) = transcript.parent() {
            self.unlink_child(&parent, transcript.id());
        }
    }

    /// Changes the files that a transcript is read from. Any that it had before become other
    /// copies, until a refresh finds that they are gone.
    pub fn set_files(&mut self, transcript: &Arc<Transcript>, files: TranscriptFiles) {
        self.change_files(transcript, |metadata| {
            let previous = std::mem::replace(&mut metadata.files, files);
            let others = metadata.other_copies.drain(..).map(|copy| copy.file);
            let unused = others
                .chain(previous.iter().cloned())
                .filter(|file| !metadata.files.contains(file));
            let unused: Vec<_> = unused
                .map(|file| OtherCopy {
                    file,
                    compared: None,
                })
                .collect();
            metadata.other_copies = unused;
        });
    }

    pub fn add_other_copy(&mut self, transcript: &Arc<Transcript>, file: Location) {
        self.change_files(transcript, |metadata| {
            let is_known = metadata.files.contains(&file)
                || metadata.other_copies.iter().any(|copy| copy.file == file);
            if !is_known {
                metadata.other_copies.push(OtherCopy {
                    file,
                    compared: None,
                });
            }
        });
    }

    pub fn remove_other_copy(&mut self, transcript: &Arc<Transcript>, file: &Location) {
        self.change_files(transcript, |metadata| {
            metadata.other_copies.retain(|copy| copy.file != *file)
        });
    }

    /// Applies a change to a transcript's files, and keeps the map by path in step with it.
    fn change_files(&mut self, transcript: &Arc<Transcript>, change: impl FnOnce(&mut Metadata)) {
        self.remove_paths(transcript);
        change(&mut transcript.metadata.lock());
        for file in all_files(transcript) {
            let transcripts = self.by_path.entry(file.shared_path()).or_default();
            if let Err(index) = position(transcripts, transcript.id()) {
                transcripts.insert(index, transcript.clone());
            }
        }
    }

    fn remove_paths(&mut self, transcript: &Transcript) {
        for file in all_files(transcript) {
            let path = file.path().as_os_str();
            let Some(transcripts) = self.by_path.get_mut(path) else {
                continue;
            };
            if let Ok(index) = position(transcripts, transcript.id()) {
                transcripts.remove(index);
            }
            if transcripts.is_empty() {
                self.by_path.remove(path);
            }
        }
    }

    /// Returns the ids of a transcript's subagents in order, each with the call that started it.
    pub fn children(&self, parent: &str) -> impl Iterator<Item = (&SessionId, Option<&str>)> {
        let children = self.children.get(parent).into_iter().flatten();
        children.map(|(child, call)| (child, call.as_deref()))
    }

    pub fn has_child(&self, parent: &SessionId, child: &SessionId) -> bool {
        self.children
            .get(parent)
            .is_some_and(|children| children.contains_key(child))
    }

    pub fn link_child(&mut self, parent: SessionId, child: SessionId, call: Option<String>) {
        self.children.entry(parent).or_default().insert(child, call);
    }

    pub fn unlink_child(&mut self, parent: &SessionId, child: &SessionId) {
        if let Some(children) = self.children.get_mut(parent)
            && children.remove(child).is_some()
            && children.is_empty()
        {
            self.children.remove(parent);
        }
    }
}

fn position(sorted: &[Arc<Transcript>], id: &SessionId) -> Result<usize, usize> {
    sorted.binary_search_by(|transcript| transcript.id().cmp(id))
}

fn all_files(transcript: &Transcript) -> Vec<Location> {
    [transcript.files().to_vec(), transcript.passed_over_files()].concat()
}
