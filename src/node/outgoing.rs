//! What a node has that an archive lacks. It is read from the files each time, so they are the queue.

use std::sync::Arc;

use super::{LocalReader, catalog::Transcript};
use crate::{
    ingest::index::Fingerprint,
    model::ReadError,
    store::archive::{Card, KeptFilter, Part, Removal, Stored},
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
    pub async fn part(
        &self,
        id: &str,
        stored: &Stored,
        room: usize,
    ) -> Result<Option<(Part, usize)>> {
        let (node, transcript) = (&self.node, self.find(id).await?);
        if stored.removed == Some(Removal::Deleted) {
            return Ok(None);
        }
        let known = stored
            .editions
            .iter()
            .map(|edition| (edition.total, Fingerprint::from_text(&edition.mark)))
            .collect();
        let mut news = node.catalog.news(&transcript, known, room).await?;
        if stored.removed.is_some() {
            if news.edition.is_some() && news.entries.is_empty() {
                return Ok(None);
            }
            news = node.catalog.news(&transcript, Vec::new(), room).await?;
        }
        // It may just have been rewritten as another workspace's.
        let (transcript, snapshot) = self
            .visible([transcript])
            .next()
            .ok_or(ReadError::NoSuchTranscript)?;
        let edition = news.edition.map(|index| &stored.editions[index]);
        let card = Card {
            summary: node.summary(&transcript, &snapshot, None),
            activity: node.activity(&transcript, &snapshot, Time::now()),
            top: transcript.identity.top.to_string(),
            top_cwd: node.top_cwd(&transcript),
            links: news.links,
        };
        let part = Part {
            card,
            edition: edition.map_or(stored.next_edition(), |edition| edition.number),
            after: edition.map(|edition| (edition.total, edition.mark.clone())),
            mark: news.mark.to_text(),
            entries: news.entries,
            responses: news.responses,
        };
        Ok(Some((part, news.bytes)))
    }
}

impl KeptFilter for LocalReader {
    fn has_file(&self, id: &str) -> bool {
        self.node.catalog.get(id).is_some()
    }

    fn admits(&self, card: &Card) -> bool {
        self.scope.admits_kept(&self.node, card)
    }
}
