//! What a node has that an archive lacks. It is read from the files each time, so they are the queue.

use std::sync::Arc;

use super::LocalReader;
use crate::{
    ingest::index::Fingerprint,
    model::ReadError,
    node::catalog::Transcript,
    store::archive::{KeptFilter, Removal, StoredState, TranscriptMetadata, TranscriptUpdate},
    support::{error::Result, time::Time},
};

impl LocalReader {
    /// Once the first pass is over: the ids in scope, the latest activity last, and where to follow changes from.
    pub async fn everything(&self) -> (Vec<String>, u64) {
        self.node.catalog.wait_for_first_pass().await;
        let seen = self.node.catalog.journal.latest();
        (self.in_order(self.node.catalog.all()), seen)
    }

    /// The same, for those that changed after `seen`.
    pub fn changed(&self, seen: u64) -> (Vec<String>, u64) {
        let (changed, seen) = self.node.catalog.journal.since(seen);
        (
            self.in_order(
                changed
                    .iter()
                    .filter_map(|id| self.node.catalog.get(id.as_str()))
                    .collect(),
            ),
            seen,
        )
    }

    pub async fn await_change(&self, seen: u64) {
        self.node.catalog.journal.passes(seen).await;
    }

    fn in_order(&self, transcripts: Vec<Arc<Transcript>>) -> Vec<String> {
        let dated = self.visible(transcripts).map(|(transcript, snapshot)| {
            (snapshot.header.facts.updated, transcript.id().to_string())
        });
        let mut dated: Vec<_> = dated.collect();
        dated.sort_unstable();
        dated.into_iter().map(|(_, id)| id).collect()
    }

    /// What goes on from `stored`, with about `room` bytes of entries at most, and the size of those.
    /// `None` if it was removed and is not wanted again.
    pub async fn update(
        &self,
        id: &str,
        stored: &StoredState,
        room: usize,
    ) -> Result<Option<(TranscriptUpdate, usize)>> {
        let (node, transcript) = (&self.node, self.find(id).await?);
        if stored.removed == Some(Removal::Deleted) {
            return Ok(None);
        }
        let known = stored
            .generations
            .iter()
            .map(|generation| {
                (
                    generation.total,
                    Fingerprint::from_text(&generation.fingerprint, transcript.harness.numbering()),
                )
            })
            .collect();
        let mut new_entries = node.catalog.new_entries(&transcript, known, room).await?;
        if stored.removed.is_some() {
            if new_entries.generation.is_some() && new_entries.entries.is_empty() {
                return Ok(None);
            }
            new_entries = node
                .catalog
                .new_entries(&transcript, Vec::new(), room)
                .await?;
        }
        // It may just have been rewritten as another workspace's.
        let (transcript, snapshot) = self
            .visible([transcript])
            .next()
            .ok_or(ReadError::NoSuchTranscript)?;
        let generation = new_entries
            .generation
            .map(|index| &stored.generations[index]);
        let metadata = TranscriptMetadata {
            summary: node.summaries.summary(&transcript, &snapshot, None).into(),
            activity: node
                .summaries
                .activity(&transcript, &snapshot, Time::now())
                .into(),
            top: transcript.identity.top.to_string(),
            top_cwd: node.catalog.top_cwd(&transcript),
            links: new_entries.links,
            unknown_fields: Default::default(),
        };
        let update = TranscriptUpdate {
            metadata,
            generation: generation.map_or(stored.next_generation(), |generation| generation.number),
            after: generation.map(|generation| (generation.total, generation.fingerprint.clone())),
            fingerprint: new_entries
                .fingerprint
                .to_text(transcript.harness.numbering()),
            entries: new_entries.entries,
            responses: new_entries.responses.into_iter().map(Into::into).collect(),
        };
        Ok(Some((update, new_entries.bytes)))
    }
}

impl KeptFilter for LocalReader {
    fn has_file(&self, id: &str) -> bool {
        self.node.catalog.get(id).is_some()
    }

    fn admits(&self, metadata: &TranscriptMetadata) -> bool {
        self.scope.admits_kept(&self.node, metadata)
    }
}
