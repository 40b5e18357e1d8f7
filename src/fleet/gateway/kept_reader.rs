//! Reads a node that runs with `--keep`.
//!
//! A transcript comes from its file while it has one, and from the node's archive after that. Until
//! the first pass over the files is over, a file that seems to be gone may yet be found, so lists,
//! searches and usage leave the archive out until then.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{StreamExt, stream::BoxStream};
use tokio::time::{Instant, timeout_at};

use crate::{
    model::{
        Change, EditHistory, EditStore, EditsQuery, Entry, Hits, Image, ListQuery, Listing,
        Memories, Outline, Overview, OverviewBuilder, Page, PageQuery, Reader, SearchQuery,
        StreamedBody, Summary, Target, UsageQuery, UsageReport, UsageStore,
    },
    node::LocalReader,
    store::archive::{Archive, ArchiveReader, KEPT, KeptFilter},
    support::{
        error::{Code, Result},
        memory_budget::Reserved,
    },
};

pub(super) struct KeptReader {
    files: LocalReader,
    /// This shows only the transcripts whose files are gone.
    kept: ArchiveReader,
}

impl KeptReader {
    pub fn new(files: LocalReader, archive: Arc<Archive>, org: &str) -> Self {
        let kept = ArchiveReader {
            db: archive.db.for_org(org),
            archive,
            uid: KEPT.into(),
            workspace: files.workspace().map(Into::into),
            runtime: None,
            kept_filter: Some(Arc::new(files.clone())),
        };
        Self {
            files: files.with_kept_entries(kept.clone()),
            kept,
        }
    }

    /// Reads from the transcript with the latest activity, whether or not it still has its file.
    async fn latest_page(&self, query: &PageQuery) -> Result<Page> {
        let deadline = Instant::now() + query.wait;
        let mut query = query.clone();
        // Subscribe before looking, so that no change is missed in between.
        let mut changes = if query.waits() {
            Some(self.files.changes().await?)
        } else {
            None
        };
        loop {
            let latest_file = self.files.latest_activity().await;
            let Some(id) = self.kept.latest_after(latest_file).await? else {
                query.wait = deadline.saturating_duration_since(Instant::now());
                return self.files.page(&Target::Latest, &query).await;
            };
            query.wait = Duration::ZERO;
            let page = self.kept.page(&Target::Session(id), &query).await?;
            let Some(changes) = changes.as_mut().filter(|_| !page.has_updates()) else {
                return Ok(page);
            };
            if timeout_at(deadline, changes.next()).await.is_err() {
                return Ok(page);
            }
            // With this epoch, a page of any other transcript is a reset.
            query.epoch = Some(page.epoch);
        }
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

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        let of_files = self.files.overview(query).await?;
        let mut counts = OverviewBuilder::default();
        counts.merge(&of_files);
        if !of_files.indexing {
            counts.merge(&self.kept.overview(query).await?);
        }
        Ok(counts.finish())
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
            Target::Latest => self.latest_page(query).await,
            Target::Feed => from_file.await,
        }
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        self.file_or_archive(id, self.files.entry(id, n), self.kept.entry(id, n))
            .await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>> {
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

    async fn outline(&self, id: &str) -> Result<Outline> {
        self.file_or_archive(id, self.files.outline(id), self.kept.outline(id))
            .await
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        let kept: &dyn EditStore = &self.kept;
        let kept = (!self.files.is_indexing()).then_some(kept);
        self.files.edits_with(kept, query).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let kept: &dyn UsageStore = &self.kept;
        let kept = (!self.files.is_indexing()).then_some(kept);
        self.files.usage_with(kept, query).await
    }
}
