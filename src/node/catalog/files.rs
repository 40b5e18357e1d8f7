//! Which files hold which transcript, as they appear, move and are packed.

use std::sync::Arc;

use super::{Catalog, Known, Transcript};
use crate::{
    ingest::{
        harness::{
            Encoding, Harness, Identity, {self},
        },
        roots::{Location, OpenError, PathRole, SessionId},
    },
    node::{content::Content, errors::cannot_read},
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
    ) -> Result<Option<(Location, Content)>> {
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
    pub(super) fn open(&self, transcript: &Arc<Transcript>) -> Result<Option<Content>> {
        for is_retry in [false, true] {
            match self.unpacker.open(&transcript.files()) {
                Ok(content) => return Ok(Some(content)),
                Err(OpenError::Unreadable(cause)) => {
                    return Err(cannot_read(&transcript.location(), &cause));
                }
                Err(OpenError::Missing) if is_retry => {}
                Err(OpenError::Missing) => self.find_again(transcript),
            }
        }
        Ok(None)
    }

    fn find_again(&self, transcript: &Arc<Transcript>) {
        let is_there = |file: &Location| !matches!(file.open(), Err(OpenError::Missing));
        let mut files: Vec<_> = transcript
            .files()
            .iter()
            .filter(|file| is_there(file))
            .cloned()
            .collect();
        for file in self.places_for(transcript.id()).filter(is_there) {
            if transcript.is_of(harness::for_root(file.root()))
                && self
                    .identify(&file)
                    .is_some_and(|found| found.id == *transcript.id())
            {
                admit(&mut files, file, false);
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
        let mut files = transcript.files().to_vec();
        if transcript.is_of(harness::for_root(file.root())) && admit(&mut files, file, true) {
            known.set_files(transcript, files);
        }
    }

    /// The files that may hold a transcript or its subagents.
    fn places_for(&self, id: &SessionId) -> impl Iterator<Item = Location> {
        let mut pending = Vec::new();
        for root in &self.roots {
            let places = harness::for_root(root)
                .places_for(id)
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

    /// The transcript that a file holds, which may still be known by another file. Reads no entries.
    pub(super) fn adopt(&self, file: Location) -> Option<Arc<Transcript>> {
        let transcript = match self.at(file.path()) {
            Some(known) => known,
            None if matches!(file.open(), Err(OpenError::Missing)) => return None,
            None => {
                let (harness, Some(identity)) =
                    (harness::for_root(file.root()), self.identify(&file))
                else {
                    self.note_if_unreadable(&file);
                    return None;
                };
                let mut known = self.known.write();
                let new = || Arc::new(Transcript::new(identity.clone(), harness, file.clone()));
                let transcript = known
                    .by_id
                    .entry(identity.id.clone())
                    .or_insert_with(new)
                    .clone();
                let mut files = transcript.files().to_vec();
                if transcript.is_of(harness) {
                    admit(&mut files, file, false);
                    known.set_files(&transcript, files);
                }
                transcript
            }
        };
        self.link_to_parent(&transcript);
        Some(transcript)
    }

    fn identify(&self, file: &Location) -> Option<Identity> {
        harness::for_root(file.root()).identify(file, &|| self.unpacker.first_line(file))
    }
}

impl Known {
    pub(super) fn set_files(&mut self, transcript: &Arc<Transcript>, files: Vec<Location>) {
        let before = std::mem::replace(&mut transcript.seen.lock().files, files.as_slice().into());
        before
            .iter()
            .for_each(|file| drop(self.by_path.remove(file.path().as_os_str())));
        self.by_path.extend(
            files
                .iter()
                .map(|file| (file.path().into(), transcript.clone())),
        );
    }
}

/// Whether the file was taken among a transcript's. It takes another's place only with `displace`,
/// or if that is a document and it is not. A new segment must be from the same harness's folder.
fn admit(files: &mut Vec<Location>, file: Location, displace: bool) -> bool {
    let harness = harness::for_root(file.root());
    let is_current = |file: &Location| harness.segment(file).encoding != Encoding::Document;
    match files.binary_search_by_key(&harness.segment(&file).name, |known| {
        harness.segment(known).name
    }) {
        Ok(at) if (is_current(&file), displace) > (is_current(&files[at]), false) => {
            files[at] = file
        }
        Err(at)
            if files
                .iter()
                .all(|known| known.root().path().parent() == file.root().path().parent()) =>
        {
            files.insert(at, file)
        }
        _ => return false,
    }
    true
}
