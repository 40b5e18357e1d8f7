//! Tracks files and folders that exist but cannot be read, so they are never treated as deleted.

use std::{io, sync::Arc};

use super::{Catalog, Transcript};
use crate::{
    ingest::{
        harness,
        index::LastLocation,
        roots::Location,
        source::{TranscriptFiles, is_unreadable},
    },
    support::platform::is_resource_shortage,
};

impl Catalog {
    /// Remembers a location if it is unreadable, since it may hold transcripts that are not known.
    /// It warns only when the location is not remembered already.
    pub(super) fn record_if_unreadable(&self, location: &Location) {
        if is_unreadable(location) && self.unreadable.lock().insert(location.clone()) {
            tracing::warn!(
                "cannot read {}, and will keep trying",
                location.path().display()
            );
        }
    }

    /// Remembers those of a transcript's files that are unreadable, after a read of it has failed.
    pub fn record_unreadable_files(&self, transcript: &Transcript) {
        for file in transcript.files().iter() {
            self.record_if_unreadable(file);
        }
    }

    /// Deals with a file or folder that discovery failed to read.
    pub(super) fn record_failure(&self, location: &Location, cause: &io::Error) {
        if !self.scan_again_if_short_of_resources(cause) {
            self.record_if_unreadable(location);
        }
    }

    /// A failure that comes from the process's own limits says nothing about the file, and will
    /// pass. Returns whether this is one.
    pub(super) fn scan_again_if_short_of_resources(&self, cause: &io::Error) -> bool {
        let is_shortage = is_resource_shortage(cause);
        if is_shortage && self.rescan.request() {
            tracing::warn!("cannot read transcripts, and will keep trying: {cause}");
        }
        is_shortage
    }

    /// Returns the remembered locations that are still unreadable, and forgets the others.
    pub fn unreadable_locations(&self) -> Vec<Location> {
        let mut locations = self.unreadable.lock();
        locations.retain(is_unreadable);
        locations.iter().cloned().collect()
    }

    pub fn unreadable_count(&self) -> u64 {
        self.unreadable_locations().len() as u64
    }

    /// Adds a transcript from before a restart to the catalog, if one of the files that its
    /// checkpoint names is unreadable now. Discovery cannot find such a transcript.
    pub(super) fn restore_unreadable(
        &self,
        last_location: LastLocation,
    ) -> Option<Arc<Transcript>> {
        let LastLocation {
            identity, files, ..
        } = last_location;
        let files: TranscriptFiles = files.iter().filter_map(|path| self.locate(path)).collect();
        let unreadable = files.iter().find(|file| is_unreadable(file))?.clone();
        let mut known = self.known.write();
        if let Some(found_meanwhile) = known.get(identity.id.as_str()) {
            return Some(found_meanwhile.clone());
        }
        let harness = harness::for_root(unreadable.root());
        let transcript = known.get_or_insert_with(identity.id.clone(), || {
            Transcript::new(identity, harness, unreadable)
        });
        known.set_files(&transcript, files);
        // Linking takes the same lock.
        drop(known);
        self.link_to_parent(&transcript);
        Some(transcript)
    }
}
