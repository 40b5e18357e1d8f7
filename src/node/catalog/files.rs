//! Which files hold which transcript, as they appear, move and are packed.

use std::sync::Arc;

use super::{Catalog, Known, Transcript};
use crate::{
    ingest::{
        harness::{
            Harness, Identity, {self},
        },
        roots::{Location, OpenError, PathRole, SessionId},
        source::{FileError, OnConflict, Records, TranscriptFiles, transcripts_in},
    },
    support::error::Result,
};

impl Catalog {
    /// A transcript, whether or not it has been discovered. Reads no entries.
    pub(super) fn probe(&self, id: &SessionId) -> Option<Arc<Transcript>> {
        self.places_for(id).for_each(|file| drop(self.adopt(file)));
        self.get(id.as_str())
            .or_else(|| self.recall(self.checkpoints.header(id)?.0))
    }

    /// A transcript's text, with no wait for its index.
    pub fn open_by_id(
        &self,
        id: &SessionId,
        harness: &dyn Harness,
    ) -> Result<Option<(Location, Records)>> {
        let known = self
            .get(id.as_str())
            .filter(|_| !self.is_indexing())
            .or_else(|| self.probe(id));
        let Some(transcript) = known.filter(|known| known.is_of(harness)) else {
            return Ok(None);
        };
        Ok(self
            .open(&transcript)?
            .map(|content| (transcript.location(), content)))
    }

    /// `None` if its files are gone. Those that have moved are found again.
    pub(super) fn open(&self, transcript: &Arc<Transcript>) -> Result<Option<Records>> {
        for is_retry in [false, true] {
            match transcript.open(&self.converted) {
                Ok(content) => return Ok(Some(content)),
                Err(OpenError::Unreadable(cause)) => {
                    return Err(FileError::unreadable(&transcript.location(), cause).into());
                }
                Err(OpenError::Missing) if is_retry => {}
                Err(OpenError::Missing) => self.find_again(transcript),
            }
        }
        Ok(None)
    }

    fn find_again(&self, transcript: &Arc<Transcript>) {
        let is_there = |file: &Location| !matches!(file.open(), Err(OpenError::Missing));
        let mut files: TranscriptFiles = transcript
            .files()
            .iter()
            .filter(|file| is_there(file))
            .cloned()
            .collect();
        for file in self.places_for(transcript.id()).filter(is_there) {
            if transcript.is_of(harness::for_root(file.root()))
                && transcripts_in(&file)
                    .iter()
                    .any(|found| found.id == *transcript.id())
            {
                files.add(file, OnConflict::KeepExisting);
            }
        }
        if !files.is_empty() {
            self.known.write().set_files(transcript, files);
            self.record_change(transcript);
        }
    }

    /// The file that had this id before a restart keeps it.
    pub(super) fn prefer(&self, transcript: &Arc<Transcript>, file: Location) {
        let mut known = self.known.write();
        let mut files = transcript.files();
        if transcript.is_of(harness::for_root(file.root())) && files.add(file, OnConflict::Replace)
        {
            known.set_files(transcript, files);
        }
    }

    /// The files that may hold a transcript or its subagents.
    fn places_for(&self, id: &SessionId) -> impl Iterator<Item = Location> {
        let mut pending = Vec::new();
        for root in &self.roots {
            let places = harness::for_root(root)
                .search_patterns(id)
                .into_iter()
                .flat_map(|pattern| root.matching(&pattern));
            pending.extend(places.filter(|place| place.stat().is_some()));
        }
        pending.reverse();
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    file if file.role() == PathRole::Transcript => return Some(file),
                    folder if folder.leads_to_transcripts() => {
                        pending.extend(folder.children().unwrap_or_default())
                    }
                    _ => {}
                }
            }
        })
    }

    /// Adds the transcripts that a file holds to the catalog, if they are new, and returns them.
    /// It reads no entries. A transcript that was already known may go on using another file.
    pub(super) fn adopt(&self, file: Location) -> Vec<Arc<Transcript>> {
        let mut transcripts = self.at(file.path());
        if transcripts.is_empty() && !matches!(file.open(), Err(OpenError::Missing)) {
            let identities = transcripts_in(&file);
            if identities.is_empty() {
                self.note_if_unreadable(&file);
            }
            transcripts.extend(
                identities
                    .into_iter()
                    .map(|identity| self.insert(identity, &file)),
            );
        }
        for transcript in &transcripts {
            self.link_to_parent(transcript);
        }
        transcripts
    }

    fn insert(&self, identity: Identity, file: &Location) -> Arc<Transcript> {
        let harness = harness::for_root(file.root());
        let mut known = self.known.write();
        let transcript = known
            .by_id
            .entry(identity.id.clone())
            .or_insert_with(|| Arc::new(Transcript::new(identity, harness, file.clone())))
            .clone();
        if transcript.is_of(harness) {
            let mut files = transcript.files();
            files.add(file.clone(), OnConflict::KeepExisting);
            known.set_files(&transcript, files);
        }
        transcript
    }
}

impl Known {
    pub(super) fn set_files(&mut self, transcript: &Arc<Transcript>, files: TranscriptFiles) {
        self.remove_paths(transcript);
        for file in files.iter() {
            self.by_path
                .entry(file.path().into())
                .or_default()
                .push(transcript.clone());
        }
        transcript.seen.lock().files = files;
    }

    pub(super) fn remove_paths(&mut self, transcript: &Transcript) {
        for file in transcript.files().iter() {
            let path = file.path().as_os_str();
            let Some(held) = self.by_path.get_mut(path) else {
                continue;
            };
            held.retain(|other| other.id() != transcript.id());
            if held.is_empty() {
                self.by_path.remove(path);
            }
        }
    }
}
