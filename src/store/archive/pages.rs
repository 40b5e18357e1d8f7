//! Pages of a stored transcript, and of a pushed workspace's feed.

use super::{ArchiveReader, row::Archived};
use crate::{
    ingest::harness::CLAUDE_CODE,
    model::{
        ListQuery, Page, PageBuilder, PageQuery, ReadError, Reader, State, Summary, Target,
        wait_for_latest, wait_for_updates,
    },
    store::db::sql,
    support::{error::Result, time::Time},
};

impl ArchiveReader {
    pub(super) async fn next_page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        let follow = || self.archive.notifier.follow(&self.uid);
        let (id, query) = match target {
            Target::Transcript(id) | Target::Session(id) => (id.clone(), query.clone()),
            _ if !self.empty_page().supported => return Ok(self.empty_page()),
            Target::Feed => {
                let read = |query: PageQuery| async move { self.feed_page(&query).await };
                return wait_for_updates(query, query.waits().then(follow), read).await;
            }
            Target::Latest => {
                let find_latest =
                    || async { Ok(self.latest(1).await?.pop().map(|summary| summary.id)) };
                match wait_for_latest(query, follow(), find_latest).await? {
                    Some(latest) => latest,
                    None => return Ok(self.empty_page()),
                }
            }
        };
        let id = &id;
        let read = |query: PageQuery| async move { self.transcript_page(id, &query).await };
        wait_for_updates(&query, query.waits().then(follow), read).await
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
        let mut page = PageBuilder::new(
            page_query,
            &found.generation.epoch,
            found.generation.total,
            0,
        );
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
                .map_or(total, |current| current.generation.joined.min(total)),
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
