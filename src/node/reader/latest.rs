//! Finds the transcript that `session=latest` stands for, again and again during one wait.

use std::sync::Arc;

use tokio::sync::watch;

use super::local::LocalReader;
use crate::{model::ListCursor, node::catalog::Transcript};

/// Remembers the previous answer, so that a later search looks only at what has changed since.
#[derive(Default)]
pub(super) struct LatestTranscript {
    /// The journal's sequence number at the previous search.
    seen: u64,
    found: Option<(ListCursor, Arc<Transcript>)>,
    /// The catalog polls a transcript more often while it has a follower.
    following: Option<watch::Receiver<()>>,
}

impl LatestTranscript {
    /// Returns the most recently updated top-level transcript that the reader may see.
    pub fn find(&mut self, reader: &LocalReader) -> Option<Arc<Transcript>> {
        let catalog = &reader.parts.catalog;
        let seen = std::mem::replace(&mut self.seen, catalog.journal.latest());
        let among_changes = self.found.take().and_then(|(cursor, previous)| {
            let (changed, _) = catalog.journal.changes_since(seen);
            let ids = changed.iter().chain([previous.id()]);
            let candidates = ids.filter_map(|id| catalog.get(id.as_str()));
            // If the previous answer was deleted or rewound, an unchanged transcript may be newer.
            newest(reader, candidates).filter(|(newest, _)| *newest <= cursor)
        });
        self.found = among_changes.or_else(|| newest(reader, catalog.all()));
        let transcript = self.found.as_ref().map(|(_, found)| found.clone());
        self.following = transcript.as_ref().map(|found| found.wake.subscribe());
        transcript
    }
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
