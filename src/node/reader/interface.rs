//! Implements the `Reader` trait for this machine's files, mostly by calling the sibling modules.

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};

use super::{changes, list, local::LocalReader, memories, pages, records, review, search};
use crate::{
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
        Overview, Page, PageQuery, ReadError, Reader, SearchQuery, StreamedBody, Summary, Target,
        UsageQuery, UsageReport,
    },
    support::{
        error::Result,
        memory_budget::{MAX_MEMORY_WAIT, Reserved},
    },
};

#[async_trait]
impl Reader for LocalReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        Ok(list::read(self, query))
    }

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        Ok(list::count(self, query))
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let transcript = self.find(id).await?;
        self.parts.catalog.complete_price(transcript.id()).await?;
        let snapshot = transcript.snapshot().ok_or(ReadError::NoSuchTranscript)?;
        Ok(self.summarize(&transcript, &snapshot))
    }

    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        pages::read(self, target, query).await
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        let transcript = self.find(id).await?;
        self.parts
            .catalog
            .entry(&transcript, n, MAX_MEMORY_WAIT)
            .await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>> {
        let transcript = self.find(id).await?;
        self.parts.catalog.image(&transcript, n, index).await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        records::read(self, id, tail).await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        Ok(changes::follow(self.clone()).boxed())
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        search::find(self, query).await
    }

    async fn outline(&self, id: &str) -> Result<Outline> {
        review::outline(self, id).await
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        self.edits_with(None, query).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        self.usage_with(None, query).await
    }

    async fn memories(&self) -> Result<Memories> {
        self.parts.catalog.wait_for_first_pass().await;
        let Self { parts, scope, .. } = self.clone();
        tokio::task::spawn_blocking(move || memories::read(&parts, &scope)).await?
    }
}
