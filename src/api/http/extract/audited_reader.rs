//! Names in the audit log every transcript whose entries or records a reader gives out.
//!
//! Every route and tool gets its reader wrapped in this, so none can forget to name one.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::{
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
        Overview, Page, PageQuery, Reader, SearchQuery, StreamedBody, Summary, Target, UsageQuery,
        UsageReport,
    },
    store::audit::{Audit, AuditDetails},
    support::{error::Result, memory_budget::Reserved},
};

pub(super) struct AuditedReader {
    pub reader: Arc<dyn Reader>,
    pub audit: Audit,
    pub details: AuditDetails,
}

impl AuditedReader {
    async fn note(&self, sessions: BTreeSet<String>) -> Result<()> {
        self.details.note_given(&self.audit, sessions).await
    }

    /// Awaits a read of one transcript, and notes that transcript if it succeeds.
    async fn read_from<T>(&self, id: &str, read: impl Future<Output = Result<T>>) -> Result<T> {
        let value = read.await?;
        self.note([id.to_owned()].into()).await?;
        Ok(value)
    }
}

#[async_trait]
impl Reader for AuditedReader {
    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        let page = self.reader.page(target, query).await?;
        // A server that is not loggia may give entries of another transcript than was asked for.
        let mut sessions = page.sessions();
        if let Target::Transcript(id) | Target::Session(id) = target {
            sessions.insert(id.clone());
        }
        self.note(sessions).await?;
        Ok(page)
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let found = self.reader.search(query).await?;
        self.note(found.hits.iter().map(|hit| hit.session.clone()).collect())
            .await?;
        Ok(found)
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        self.read_from(id, self.reader.entry(id, n)).await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>> {
        self.read_from(id, self.reader.image(id, n, index)).await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        self.read_from(id, self.reader.records(id, tail)).await
    }

    async fn outline(&self, id: &str) -> Result<Outline> {
        self.read_from(id, self.reader.outline(id)).await
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        let found = self.reader.edits(query).await?;
        self.note(
            found
                .edits
                .iter()
                .map(|edit| edit.session.clone())
                .collect(),
        )
        .await?;
        Ok(found)
    }

    // The rest give no entries.

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        self.reader.overview(query).await
    }

    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        self.reader.list(query).await
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        self.reader.summary(id).await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        self.reader.changes().await
    }

    async fn memories(&self) -> Result<Memories> {
        self.reader.memories().await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        self.reader.usage(query).await
    }
}
