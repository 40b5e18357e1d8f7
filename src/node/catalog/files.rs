//! Tracks which files hold which transcript, as files appear, move or are compressed.
//!
//! Everything here blocks on the disk, and nothing here reads entries.

use std::{
    io,
    sync::{Arc, atomic::Ordering},
};

use super::{Catalog, Transcript};
use crate::{
    ingest::{
        harness::{self, Harness, Identity},
        roots::{FileStat, Location, OpenError, PathRole, SessionId},
        source::{
            Database, FileError, OnConflict, Records, TranscriptFiles, database_at,
            holds_transcript, is_database, transcripts_in,
        },
    },
    support::error::Result,
};

impl Catalog {
    /// Searches the roots for a transcript without waiting for discovery, and adds what it finds.
    pub(super) fn search_disk(&self, id: &SessionId) -> Result<Option<Arc<Transcript>>> {
        let add = |file: Location| match database_at(&file) {
            Some(database) if holds_transcript(&file, id)? => {
                self.add_sessions(&file, &database).map(drop)
            }
            Some(_) => Ok(()),
            None => self.try_add_file(file).map(drop),
        };
        let searched = self
            .candidate_files(id)
            .and_then(|files| files.into_iter().try_for_each(add));
        if let Some(transcript) = self.get(id.as_str()) {
            return Ok(Some(transcript));
        }
        searched.map_err(FileError::SearchFailed)?;
        let checkpoint = self.checkpoints.load_header(id);
        Ok(checkpoint.and_then(|(last_location, _)| self.restore_unreadable(last_location)))
    }

    /// Opens a transcript's records without waiting for its index. Returns `None` if this harness
    /// has no transcript with the id.
    pub fn open_by_id(
        &self,
        id: &SessionId,
        harness: &dyn Harness,
    ) -> Result<Option<(Location, Records)>> {
        // During the first pass, discovery may have seen only some of a transcript's files.
        let found = match self.get(id.as_str()) {
            Some(known) if !self.is_indexing() => Some(known),
            _ => self.search_disk(id)?,
        };
        let has_own_id = |known: &Arc<Transcript>| {
            known.has_harness(harness) && harness.own_id(known.id()) == id.as_str()
        };
        let found = found.or_else(|| self.known.read().find(has_own_id));
        let Some(transcript) = found.filter(|found| found.has_harness(harness)) else {
            return Ok(None);
        };
        let records = self.open(&transcript)?;
        Ok(records.map(|records| (transcript.location(), records)))
    }

    /// Opens a transcript, and finds its files again if they have moved. Returns `None` if they
    /// are gone.
    pub(super) fn open(&self, transcript: &Arc<Transcript>) -> Result<Option<Records>> {
        let was_searched_for = transcript.was_searched_for.load(Ordering::SeqCst);
        let mut opened = transcript.open(&self.converted);
        if matches!(opened, Err(OpenError::Missing)) {
            let candidates = if was_searched_for {
                Ok(Vec::new())
            } else {
                self.candidate_files(transcript.id())
            };
            candidates
                .and_then(|candidates| self.relocate(transcript, candidates))
                .map_err(FileError::SearchFailed)?;
            opened = transcript.open(&self.converted);
        }
        match opened {
            Ok(records) => Ok(Some(records)),
            Err(OpenError::Missing) => Ok(None),
            Err(OpenError::Unreadable(cause)) => {
                self.scan_again_if_short_of_resources(&cause);
                Err(FileError::unreadable(&transcript.location(), cause).into())
            }
        }
    }

    /// Drops the transcript's missing files, and adds any others that hold it now. If that would
    /// leave no file at all, the transcript keeps its old list.
    fn relocate(&self, transcript: &Arc<Transcript>, candidates: Vec<Location>) -> io::Result<()> {
        let mut files: TranscriptFiles = transcript
            .files()
            .iter()
            // A database outlasts its sessions, and is added again below if it still has this one.
            .filter(|file| file.exists() && !is_database(file))
            .cloned()
            .collect();
        for file in candidates
            .into_iter()
            .chain(transcript.passed_over_files())
            .filter(Location::exists)
        {
            if transcript.has_harness(harness::for_root(file.root()))
                && holds_transcript(&file, transcript.id())?
            {
                files.add(file, OnConflict::KeepExisting);
            }
        }
        if !files.is_empty() {
            self.known.write().set_files(transcript, files);
            self.record_change(transcript);
        }
        Ok(())
    }

    /// Makes the transcript use `file`, in place of any of its files that conflicts with it.
    pub(super) fn switch_to_file(&self, transcript: &Arc<Transcript>, file: Location) {
        // The lock is taken before the list is read, so that no concurrent change is lost.
        let mut known = self.known.write();
        let mut files = transcript.files();
        if transcript.has_harness(harness::for_root(file.root()))
            && files.add(file, OnConflict::Replace)
        {
            known.set_files(transcript, files);
        }
    }

    /// Returns the files that may hold a transcript or its subagents.
    fn candidate_files(&self, id: &SessionId) -> io::Result<Vec<Location>> {
        let mut stack = Vec::new();
        for root in &self.roots {
            for pattern in harness::for_root(root).search_patterns(id) {
                let matches = root.glob(&pattern)?.into_iter();
                stack.extend(matches.filter(|location| location.stat().is_some()));
            }
        }
        // The first root's matches must be popped first.
        stack.reverse();
        let mut files = Vec::new();
        while let Some(location) = stack.pop() {
            if location.role() == PathRole::Transcript {
                files.push(location);
            } else if location.leads_to_transcripts() {
                stack.extend(location.available_children()?);
            }
        }
        Ok(files)
    }

    /// Adds the transcripts that a file holds to the catalog, if they are new, and returns them.
    /// A transcript that was already known may go on using another file.
    pub(super) fn add_file(&self, file: Location) -> Vec<Arc<Transcript>> {
        self.try_add_file(file.clone()).unwrap_or_else(|cause| {
            self.record_failure(&file, &cause);
            Vec::new()
        })
    }

    fn try_add_file(&self, file: Location) -> io::Result<Vec<Arc<Transcript>>> {
        let mut transcripts = self.transcripts_at(file.path());
        if transcripts.is_empty() && file.exists() {
            let identities = transcripts_in(&file)?;
            if identities.is_empty() {
                self.record_if_unreadable(&file);
            }
            for identity in identities {
                transcripts.push(self.add_transcript(identity, &file));
            }
        }
        for transcript in &transcripts {
            self.link_to_parent(transcript);
        }
        Ok(transcripts)
    }

    /// Adds a database's new sessions to the catalog, and returns all of its sessions with their
    /// present stats.
    pub(super) fn add_sessions(
        &self,
        file: &Location,
        database: &Database,
    ) -> io::Result<Vec<(Arc<Transcript>, FileStat)>> {
        let add = |(identity, stat): (Identity, FileStat)| {
            let known = self.known.read().at_path_with_id(file.path(), &identity.id);
            let transcript = known.unwrap_or_else(|| {
                let transcript = self.add_transcript(identity, file);
                self.link_to_parent(&transcript);
                transcript
            });
            (transcript, stat)
        };
        Ok(database.sessions()?.into_iter().map(add).collect())
    }

    /// Adds `file` to the transcript with this identity, and creates the transcript if it is new.
    /// If the transcript already has a file in that place, `file` becomes one of its other copies.
    fn add_transcript(&self, identity: Identity, file: &Location) -> Arc<Transcript> {
        let harness = harness::for_root(file.root());
        let mut known = self.known.write();
        let transcript = known.get_or_insert_with(identity.id.clone(), || {
            Transcript::new(identity, harness, file.clone())
        });
        let mut files = transcript.files();
        if files.contains(file)
            || (transcript.has_harness(harness)
                && files.add(file.clone(), OnConflict::KeepExisting))
        {
            known.set_files(&transcript, files);
        } else {
            known.add_other_copy(&transcript, file.clone());
        }
        transcript
    }
}
