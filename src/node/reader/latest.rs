//! Finds the transcript that `session=latest` stands for, and notices when that changes.

use std::sync::Arc;

use super::local::LocalReader;
use crate::{
    model::{IndexView, ListCursor, ListQuery},
    node::catalog::Transcript,
    support::time::Time,
};

impl LocalReader {
    /// Waits for the first pass, and returns the time of the latest top-level transcript's activity.
    pub async fn latest_activity(&self) -> Option<Time> {
        self.parts.catalog.wait_for_first_pass().await;
        let (cursor, _) = newest_of_all(self)?;
        Some(cursor.updated.0)
    }
}

/// The most recently updated top-level transcript that a reader may see.
pub(super) struct LatestTranscript<'a> {
    reader: &'a LocalReader,
    /// The last journal sequence number that `found` takes into account.
    seen: u64,
    found: Option<(ListCursor, Arc<Transcript>)>,
}

impl<'a> LatestTranscript<'a> {
    pub fn find(reader: &'a LocalReader) -> Self {
        let catalog = &reader.parts.catalog;
        Self {
            reader,
            seen: catalog.journal.latest(),
            found: newest_of_all(reader),
        }
    }

    pub fn get(&self) -> Option<Arc<Transcript>> {
        self.found.as_ref().map(|(_, found)| found.clone())
    }

    /// Waits until another transcript is the latest, or there is none any more.
    pub async fn changed(&mut self) {
        let id = |latest: &Self| latest.get().map(|found| found.id().clone());
        let before = id(self);
        while id(self) == before {
            let journal = &self.reader.parts.catalog.journal;
            journal.wait_for_change(self.seen).await;
            self.update();
        }
    }

    /// Looks only at the transcripts that have changed, where that is enough.
    fn update(&mut self) {
        let catalog = &self.reader.parts.catalog;
        let (mut ids, seen) = catalog.journal.changes_since(self.seen);
        ids.extend(self.get().map(|found| found.id().clone()));
        let candidates = ids.iter().filter_map(|id| catalog.get(id.as_str()));
        let found = newest(self.reader, candidates);
        // If the latest transcript was deleted or rewound, an unchanged one may now be newer.
        let went_back = self
            .found
            .as_ref()
            .is_some_and(|(before, _)| found.as_ref().is_none_or(|(cursor, _)| cursor > before));
        self.seen = seen;
        self.found = if went_back {
            newest_of_all(self.reader)
        } else {
            found
        };
    }
}

fn newest_of_all(reader: &LocalReader) -> Option<(ListCursor, Arc<Transcript>)> {
    let (view, everything) = (reader.view(), ListQuery::default());
    let mut batches = view.list_candidates(&everything);
    batches.find_map(|batch| newest(reader, batch))
}

fn newest(
    reader: &LocalReader,
    transcripts: impl IntoIterator<Item = Arc<Transcript>>,
) -> Option<(ListCursor, Arc<Transcript>)> {
    reader
        .visible(transcripts)
        .filter(|(transcript, _)| transcript.is_top_level())
        .map(|(transcript, snapshot)| (reader.list_cursor(&transcript, &snapshot), transcript))
        .min_by(|(a, _), (b, _)| a.cmp(b))
}
