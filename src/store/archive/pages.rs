//! Pages of a stored transcript, and of a pushed workspace's feed.

use super::{ArchiveReader, row::Archived};
use crate::{
    ingest::harness::CLAUDE_CODE,
    model::{
        ListQuery, Page, PageBuilder, PageQuery, ReadError, Reader, State, Summary, Target,
        wait_for_updates,
    },
    store::db::sql,
    support::{error::Result, time::Time},
};

impl ArchiveReader {
    pub(super) async fn next_page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        let wake = page_query
            .waits()
            .then(|| self.archive.notifier.follow(&self.uid));
        let read = |page_query: PageQuery| async move {
            match target {
                Target::Transcript(id) | Target::Session(id) => {
                    self.transcript_page(id, &page_query).await
                }
                _ if !self.empty_page().supported => Ok(self.empty_page()),
                Target::Feed => self.feed_page(&page_query).await,
                Target::Latest => match self.latest(1).await?.pop() {
                    // The epoch of an empty page is no transcript's.
                    Some(latest) => {
                        self.transcript_page(
                            &latest.id,
                            &PageQuery {
                                epoch: page_query.epoch.filter(|epoch| epoch != "0"),
                                ..page_query
                            },
                        )
                        .await
                    }
                    None => Ok(self.empty_page()),
                },
            }
        };
        wait_for_updates(page_query, wake, read).await
    }

    fn empty_page(&self) -> Page {
        let runtime = self.runtime.as_deref().unwrap_or(CLAUDE_CODE);
        Page::empty(
            runtime,
            crate::ingest::harness::for_runtime(runtime).is_some(),
        )
    }

    async fn latest(&self, limit: usize) -> Result<Vec<Summary>> {
        Ok(self
            .list(&ListQuery {
                limit,
                ..ListQuery::default()
            })
            .await?
            .transcripts)
    }

    async fn transcript_page(&self, id: &str, page_query: &PageQuery) -> Result<Page> {
        let found = self.find(id).await?;
        let mut page = PageBuilder::new(page_query, &found.edition.epoch, found.edition.total, 0);
        self.sequence(Some(&found)).fill(&mut page).await?;
        let summary = self.summary_of(&found, Time::now());
        Some(page.finish(&summary.runtime, summary.state != State::Ended))
            .filter(|page| !page.gap)
            .ok_or_else(|| ReadError::NoSuchTranscript.into())
    }

    async fn feed_page(&self, page_query: &PageQuery) -> Result<Page> {
        let head = sql!(
            "SELECT head.total, card, stored, heard FROM archive_workspaces AS head LEFT JOIN archive_transcripts AS last
             ON last.workspace = head.workspace AND last.session =
                 (SELECT session FROM archive_chunks WHERE workspace = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT 1)
             WHERE head.workspace = $1",
            &self.uid
        );
        let (total, current) = match self.archive.db.rows(head).await?.pop() {
            Some(row) => (row.unsigned("total")?, Archived::of(&row)?),
            None => (0, None),
        };
        // A workspace's uid is never used again, so it serves as its feed's epoch.
        let epoch = format!("{:x}", xxhash_rust::xxh3::xxh3_64(self.uid.as_bytes()));
        let mut page = PageBuilder::new(
            page_query,
            &epoch,
            total,
            current
                .as_ref()
                .map_or(total, |current| current.edition.joined.min(total)),
        );
        self.sequence(None).fill(&mut page).await?;
        let Some(current) = current.map(|current| self.summary_of(&current, Time::now())) else {
            return Ok(page.finish(&self.empty_page().runtime, total == 0));
        };
        let live = current.state != State::Ended
            || self
                .latest(16)
                .await?
                .iter()
                .any(|other| other.state == State::Working);
        Ok(page.finish(&current.runtime, live))
    }
}
