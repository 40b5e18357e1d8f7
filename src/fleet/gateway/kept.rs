//! A node that keeps its entries: a transcript comes from its file while it has one, and then from the archive.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};

use crate::{
    model::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, Page, PageQuery, Reader,
        SearchQuery, StreamedBody, Summary, Target, UsageQuery, UsageReport,
    },
    node::LocalReader,
    store::archive::{Archive, ArchiveReader, KEPT, KeptFilter},
    support::error::{Code, Result},
};

pub(super) struct KeptReader {
    files: LocalReader,
    kept: ArchiveReader,
}

impl KeptReader {
    pub fn new(files: LocalReader, archive: Arc<Archive>) -> Self {
        let (workspace, kept_filter) = (
            files.workspace().map(Into::into),
            Some(Arc::new(files.clone()) as _),
        );
        Self {
            files,
            kept: ArchiveReader {
                archive,
                uid: KEPT.into(),
                workspace,
                runtime: None,
                kept_filter,
            },
        }
    }

    async fn either<T>(
        &self,
        id: &str,
        from_file: impl Future<Output = Result<T>>,
        kept: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match from_file.await {
            Err(error) if error.code == Code::NotFound && !self.files.has_file(id) => kept.await,
            outcome => outcome,
        }
    }
}

/// Until the first pass is over, a file that is not known may yet be there, so lists leave out what is kept.
#[async_trait]
impl Reader for KeptReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let mut listing = self.files.list(query).await?;
        if !listing.indexing {
            let mut kept = self.kept.list(query).await?;
            // A file may have gone between the two.
            kept.transcripts.retain(|gone| {
                listing
                    .transcripts
                    .iter()
                    .all(|listed| listed.id != gone.id)
            });
            listing.add(kept, query.limit);
            listing.trim(query.limit);
        }
        Ok(listing)
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        self.either(id, self.files.summary(id), self.kept.summary(id))
            .await
    }

    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        match target {
            Target::Transcript(id) | Target::Session(id) => {
                self.either(
                    id,
                    self.files.page(target, page_query),
                    self.kept.page(target, page_query),
                )
                .await
            }
            _ => self.files.page(target, page_query).await,
        }
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        self.either(id, self.files.entry(id, n), self.kept.entry(id, n))
            .await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image> {
        self.either(
            id,
            self.files.image(id, n, index),
            self.kept.image(id, n, index),
        )
        .await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        self.either(
            id,
            self.files.records(id, tail),
            self.kept.records(id, tail),
        )
        .await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let kept = self.kept.clone();
        let unless_kept = move |change| {
            let kept = kept.clone();
            async move {
                let Change::Gone(gone) = &change else {
                    return change;
                };
                kept.summary(&gone.id)
                    .await
                    .map_or(change, |summary| Change::Summary(summary.into()))
            }
        };
        Ok(self.files.changes().await?.then(unless_kept).boxed())
    }

    async fn memories(&self) -> Result<Memories> {
        self.files.memories().await
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let mut found = self.files.search(query).await?;
        if !self.files.is_indexing() {
            found.add(self.kept.search(query).await?, query.limit);
            found.hits.dedup_by_key(|hit| hit.cursor());
        }
        Ok(found)
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let mut report = self.files.usage(query).await?;
        if !report.indexing {
            report.rows.extend(self.kept.usage(query).await?.rows);
            report.rows.sort_by_key(|row| row.day);
        }
        Ok(report)
    }
}
