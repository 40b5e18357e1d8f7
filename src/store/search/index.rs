//! Writes batches to the search index, and runs searches on it.

use std::time::Instant;

use super::{
    Batch, Progress, SearchScope, SearchSource,
    collector::HitCollector,
    postgres,
    scope::{Conditions, StartPosition},
    sqlite,
};
use crate::{
    model::{Entry, Hits, Phrases, SearchQuery},
    store::db::{BulkData, Db, Durability, Row, sql},
    support::{error::Result, memory_budget::Reserved},
};

/// A batch is written to the log and then to the database, and may set off a merge of earlier ones.
const DISK_BYTES_PER_TERM_BYTE: u64 = 16;
/// How many of the newest entries are checked before a costly prefix is looked up.
const LOOSE_CANDIDATES: usize = 64;
const MIN_BATCH_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub(crate) struct Index(pub Db);

impl Index {
    /// Writes a batch atomically. The caller must ensure that no other batch is being committed.
    pub async fn commit(&self, batch: Batch) -> Result<()> {
        let db = &self.0;
        let started = Instant::now();
        let documents = batch.documents.len();
        if db.is_postgres() {
            let mut statements =
                Vec::from_iter((!batch.is_full()).then(postgres::keep_pending_list_short));
            let (titles, entries) = batch
                .documents
                .into_iter()
                .partition(|document| document.is_title);
            // One statement cannot change a row twice, and a title shares its entry's row.
            statements.extend([entries, titles].into_iter().filter_map(postgres::insert));
            statements.extend(batch.progress);
            // An explicit transaction has a longer timeout than `Db::commit`.
            let mut transaction = db.begin().await?;
            transaction.execute(statements).await?;
            transaction.commit().await?;
        } else {
            let mut statements = sqlite::remove_titles(db, &batch.renamed).await?;
            statements.extend(sqlite::insert(db, batch.documents).await?);
            statements.extend(batch.progress);
            db.commit(Durability::Crash, statements).await?;
        }
        tracing::debug!(documents, elapsed = ?started.elapsed(), "wrote a search batch");
        Ok(())
    }

    /// Returns how many bytes of terms the next batch may have, up to `max_bytes`, or `None` if the
    /// disk is too full for the index to grow.
    pub async fn batch_bytes(&self, max_bytes: usize) -> Result<Option<usize>> {
        let fits = self.0.room_for(BulkData::SearchIndex).await? / DISK_BYTES_PER_TERM_BYTE;
        Ok((fits >= MIN_BATCH_BYTES).then(|| fits.min(max_bytes as u64) as usize))
    }

    /// Returns how much of the source is indexed, or `None` if the index does not know it.
    pub async fn progress(&self, source: &SearchSource) -> Result<Option<Progress>> {
        let select = sql!(
            "SELECT indexed, mark FROM search_sources WHERE id = $1",
            source.id()
        );
        let row = self.0.optional_row(select).await?;
        row.as_ref().map(Progress::from_row).transpose()
    }

    /// Returns one page of hits, newest first.
    ///
    /// `read` takes a transcript's id and an entry's number. It returns that entry and the
    /// transcript's title, or `None` if the entry is gone or the caller may not see it.
    /// If it fails, the search ends with the hits so far and a cursor, or fails if there are none.
    pub async fn search<F: Future<Output = Result<Option<(Reserved<Entry>, Option<String>)>>>>(
        &self,
        query: &SearchQuery,
        phrases: &Phrases,
        within: SearchScope<'_>,
        read: impl Fn(String, u64) -> F,
    ) -> Result<Hits> {
        if phrases.each.is_empty() || within.sessions.ids.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Hits::default());
        }
        let mut collector = HitCollector::new(query, phrases, within.workspace);
        let Conditions { exact, mut loose } = if self.0.is_postgres() {
            let exact = postgres::text_query(query, phrases, &within);
            Conditions { exact, loose: None }
        } else {
            sqlite::conditions(&self.0, query, phrases, &within).await?
        };
        loop {
            // The rows of an entry and of a title at the cursor are returned again, and one more
            // shows whether there is a next page.
            let (terms, row_limit) = match loose.take() {
                Some(loose) => (loose, LOOSE_CANDIDATES),
                None => (exact.clone(), query.limit + 3),
            };
            let start = StartPosition::new(collector.cursor());
            let rows = match self.find(&terms, &within, start, row_limit).await {
                Ok(rows) => rows,
                Err(error) if !collector.has_moved() => return Err(error),
                Err(_) => return Ok(collector.into_page_with_more()),
            };
            if collector.check(&rows, &read).await?.is_break() {
                return Ok(collector.into_page_with_more());
            }
            if rows.len() < row_limit {
                return Ok(collector.into_last_page());
            }
        }
    }

    /// Returns up to `limit` matches, newest first.
    async fn find(
        &self,
        terms: &str,
        within: &SearchScope<'_>,
        start: StartPosition<'_>,
        limit: usize,
    ) -> Result<Vec<Row>> {
        if self.0.is_postgres() {
            return postgres::find(&self.0, terms, within, start, limit).await;
        }
        let select = sqlite::find(terms, within, start, limit);
        self.0.interruptible_rows(select).await
    }

    /// Leaves all merging for removed documents to the next [`shrink_step`](Self::shrink_step). A
    /// large removal would otherwise rewrite the index after every tenth of it.
    pub async fn postpone_shrinking(&self) -> Result<()> {
        let never = sqlite::merge_when_removed(0);
        self.0
            .commit(Durability::Crash, vec![never])
            .await
            .map(drop)
    }

    pub async fn is_shrinking_postponed(&self) -> Result<bool> {
        sqlite::never_merges_when_removed(&self.0).await
    }

    /// Does a little of the work that gives the space of removed documents back to the disk, and
    /// returns whether there is more. It is only for a node's own index.
    pub async fn shrink_step(&self) -> Result<bool> {
        sqlite::shrink_step(&self.0).await
    }
}
