//! Implements the reading interface for transcripts in the archive.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{
    ArchiveReader, changes, error::ArchiveError, pages, queries, review, transcript::Origin,
};
use crate::{
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
        Overview, Page, PageQuery, ReadError, Reader, SearchQuery, StreamedBody, Summary, Target,
        UsageQuery, UsageReport, add_up_usage, find_edits,
    },
    support::{
        error::{Error, Result},
        memory_budget::Reserved,
        time::Time,
    },
};

#[async_trait]
impl Reader for ArchiveReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        queries::list(self, query).await
    }

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        queries::count(self, query).await
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let mut summary = self.summarize(&self.require(id).await?, Time::now());
        self.add_price(&mut summary).await?;
        Ok(summary)
    }

    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        pages::page(self, target, query).await
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        let transcript = self.require(id).await?;
        let total = transcript.generation.total;
        // The number is clamped because a very large one would be negative in the database.
        match self
            .transcript_entries(&transcript)
            .entry(n.min(total))
            .await?
        {
            Some(entry) if entry.n == n => Ok(entry.into()),
            _ => Err(ReadError::NoSuchEntry { n, total }.into()),
        }
    }

    async fn image(&self, id: &str, _: u64, _: u64) -> Result<Reserved<Image>> {
        self.require(id).await?;
        Err(not_stored(self, "images"))
    }

    async fn records(&self, id: &str, _: u64) -> Result<StreamedBody> {
        self.require(id).await?;
        Err(not_stored(self, "records"))
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        changes::follow(self.clone()).await
    }

    async fn memories(&self) -> Result<Memories> {
        Err(not_stored(self, "memories"))
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        queries::search(self, query).await
    }

    async fn outline(&self, id: &str) -> Result<Outline> {
        review::outline(self, id).await
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        find_edits(&[self], query, self.workspace.as_deref()).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let index = self.view().await?.index;
        add_up_usage(&[self], &index.usage, query, self.workspace.as_deref()).await
    }
}

/// Returns the error for a request for something that the archive never holds.
fn not_stored(reader: &ArchiveReader, what: &'static str) -> Error {
    match reader.origin() {
        Origin::Kept => ArchiveError::NotKept(what).into(),
        Origin::Pushed => ArchiveError::NotPushed(what).into(),
    }
}
