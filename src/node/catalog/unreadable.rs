//! Files and folders that are there but cannot be read. They are never taken for deleted ones.

use std::sync::Arc;

use super::{Catalog, Transcript};
use crate::ingest::{harness, index::LastLocation, roots::Location, source::TranscriptFiles};

impl Catalog {
    /// Notes a place that may hold transcripts which are not known.
    pub(super) fn note_if_unreadable(&self, place: &Location) {
        if place.is_unreadable() && self.unreadable.lock().insert(place.clone()) {
            tracing::warn!(
                "cannot read {}, and will keep trying",
                place.path().display()
            );
        }
    }

    /// Those of the noted places that still cannot be read.
    pub fn unreadable_places(&self) -> Vec<Location> {
        let mut places = self.unreadable.lock();
        places.retain(Location::is_unreadable);
        places.iter().cloned().collect()
    }

    /// A transcript from before a restart, if it was last seen where nothing can be read now.
    pub(super) fn recall(
        &self,
        LastLocation {
            identity, files, ..
        }: LastLocation,
    ) -> Option<Arc<Transcript>> {
        let files: TranscriptFiles = files
            .iter()
            .filter_map(|path| self.recognise(path))
            .collect();
        let unreadable = files.iter().find(|file| file.is_unreadable())?.clone();
        let mut known = self.known.write();
        if let Some(found_meanwhile) = known.by_id.get(&identity.id) {
            return Some(found_meanwhile.clone());
        }
        let transcript = Arc::new(Transcript::new(
            identity,
            harness::for_root(unreadable.root()),
            unreadable,
        ));
        known
            .by_id
            .insert(transcript.id().clone(), transcript.clone());
        known.set_files(&transcript, files);
        drop(known);
        self.link_to_parent(&transcript);
        Some(transcript)
    }
}
