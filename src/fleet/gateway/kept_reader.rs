//! Reads a node that runs with `--keep`.
//!
//! A transcript comes from its file while it has one, and from the node's archive after that. Until
//! the first pass over the files is over, a file that seems to be gone may yet be found, so lists,
//! searches and usage leave the archive out until then.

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
    /// This shows only the transcripts whose files are gone.
    kept: ArchiveReader,
}

impl KeptReader {
    pub fn new(files: LocalReader, archive: Arc<Archive>) -> Self {
        let kept = ArchiveReader {
            archive,
            uid: KEPT.into(),
            workspace: files.workspace().map(Into::into),
            runtime: None,
            kept_filter: Some(Arc::new(files.clone())),
        };
        Self { files, kept }
    }

    /// Awaits `from_file`, and falls back to `from_archive` only if the transcript has no file.
    async fn file_or_archive<T>(
        &self,
        id: &str,
        from_file: impl Future<Output = Result<T>>,
        from_archive: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match from_file.await {
            Err(error) if error.code == Code::NotFound && !self.files.has_file(id) => {
                from_archive.await
            }
            outcome => outcome,
        }
    }
}

/// Replaces a `Gone` change with the summary of what was kept, if anything was. If the archive
/// cannot be read, nothing is said, since the transcript may well be in it.
async fn replace_gone_with_kept(kept: ArchiveReader, change: Change) -> Option<Change> {
    let Change::Gone(gone) = &change else {
        return Some(change);
    };
    match kept.summary(&gone.id).await {
        Ok(summary) => Some(Change::Summary(summary.into())),
        Err(error) => (error.code == Code::NotFound).then_some(change),
    }
}

#[async_trait]
impl Reader for KeptReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let mut listing = self.files.list(query).await?;
        if listing.indexing {
            return Ok(listing);
        }
        let mut kept = self.kept.list(query).await?;
        // A file that was deleted between the two reads is in both lists.
        let is_listed = |id: &str| listing.transcripts.iter().any(|listed| listed.id == id);
        kept.transcripts.retain(|summary| !is_listed(&summary.id));
        listing.merge(kept, query.limit);
        listing.trim(query.limit);
        Ok(listing)
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        self.file_or_archive(id, self.files.summary(id), self.kept.summary(id))
            .await
    }

    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        let from_file = self.files.page(target, query);
        match target {
            Target::Transcript(id) | Target::Session(id) => {
                self.file_or_archive(id, from_file, self.kept.page(target, query))
                    .await
            }
            Target::Latest | Target::Feed => from_file.await,
        }
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        self.file_or_archive(id, self.files.entry(id, n), self.kept.entry(id, n))
            .await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image> {
        let from_file = self.files.image(id, n, index);
        self.file_or_archive(id, from_file, self.kept.image(id, n, index))
            .await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        let from_file = self.files.records(id, tail);
        self.file_or_archive(id, from_file, self.kept.records(id, tail))
            .await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let kept = self.kept.clone();
        let changes = self.files.changes().await?;
        Ok(changes
            .filter_map(move |change| replace_gone_with_kept(kept.clone(), change))
            .boxed())
    }

    async fn memories(&self) -> Result<Memories> {
        self.files.memories().await
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let mut found = self.files.search(query).await?;
        if !self.files.is_indexing() {
            found.merge(self.kept.search(query).await?, query.limit);
            // A file that was deleted between the two searches is found by both.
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
