//! Removes transcripts from the search index in small steps, between which new entries are indexed.

use super::{Index, SearchSource, postgres, sqlite};
use crate::{
    store::db::{Db, Durability, Statement},
    support::error::Result,
};

const DOCUMENTS_PER_STEP: usize = 4000;
/// Each time that FTS5 lists a source's documents, it first walks past all that were removed. So the
/// lists of a long source double in length, up to this.
const MAX_LISTED_DOCUMENTS: usize = 64 * DOCUMENTS_PER_STEP;
/// To list each source's documents, FTS5 loads its own copy of the list of all removed ones. So a
/// larger group would take much memory.
const SOURCES_PER_GROUP: usize = 20;

/// The removal of some sources. If it is abandoned, another can finish it later.
///
/// On SQLite, the documents of many short sources are listed before any is removed. They are then
/// removed in the order of their ids, which takes half the time of removing one group after another.
pub(crate) struct SourceRemoval {
    sources: Vec<SearchSource>,
    /// How many of the first sources have had all their documents listed.
    listed_sources: usize,
    /// The last document that was listed of the group that follows them, if any was.
    last_listed: Option<i64>,
    next_list_len: usize,
    /// The documents that are listed and not yet removed.
    documents: Vec<i64>,
    is_listing: bool,
}

impl SourceRemoval {
    pub fn new(sources: Vec<SearchSource>) -> Self {
        Self {
            sources,
            listed_sources: 0,
            last_listed: None,
            next_list_len: DOCUMENTS_PER_STEP,
            documents: Vec::new(),
            is_listing: true,
        }
    }

    /// Does a little of the work, and returns whether it is all done. The caller must ensure that no
    /// batch is being committed, and that nothing else changes these sources until the end.
    ///
    /// With a single source, every step removes some documents. The archive relies on that, because
    /// it starts a new removal for each step.
    pub async fn step(&mut self, index: &Index) -> Result<bool> {
        let db = &index.0;
        let is_finished = if db.is_postgres() {
            self.remove_some_on_postgres(db).await?
        } else {
            self.step_on_sqlite(db).await?
        };
        if is_finished {
            let text = "DELETE FROM search_sources WHERE id IN (VALUES ";
            let groups = self.sources.chunks(SOURCES_PER_GROUP);
            let deletes = groups.map(|group| for_each_source(text, group)).collect();
            db.commit(Durability::Crash, deletes).await?;
        }
        Ok(is_finished)
    }

    async fn remove_some_on_postgres(&self, db: &Db) -> Result<bool> {
        clear_marks(db, &self.sources).await?;
        let mut count = 0;
        for source in &self.sources {
            let remove = postgres::remove_some(source, DOCUMENTS_PER_STEP);
            count += db.commit(Durability::Crash, vec![remove]).await? as usize;
        }
        Ok(count < DOCUMENTS_PER_STEP)
    }

    async fn step_on_sqlite(&mut self, db: &Db) -> Result<bool> {
        if self.is_listing {
            self.list_more(db).await?;
            self.is_listing = self.last_listed.is_none()
                && self.listed_sources < self.sources.len()
                && self.documents.len() < MAX_LISTED_DOCUMENTS;
            if self.is_listing {
                return Ok(false);
            }
            self.documents.sort_unstable();
        }
        let count = self.documents.len().min(DOCUMENTS_PER_STEP);
        let remove = sqlite::remove_documents(&self.documents[..count]);
        db.commit(Durability::Crash, remove).await?;
        self.documents.drain(..count);
        self.is_listing = self.documents.is_empty();
        Ok(self.documents.is_empty() && self.listed_sources == self.sources.len())
    }

    /// Lists documents of the first group that has any left to list.
    async fn list_more(&mut self, db: &Db) -> Result<()> {
        let unlisted = &self.sources[self.listed_sources..];
        let group = &unlisted[..unlisted.len().min(SOURCES_PER_GROUP)];
        if self.last_listed.is_none() {
            clear_marks(db, group).await?;
        }
        let after = self.last_listed.unwrap_or(i64::MIN);
        let ids = sqlite::documents_of(db, group, after, self.next_list_len).await?;
        if ids.len() == self.next_list_len {
            self.last_listed = ids.last().copied();
            self.next_list_len = (self.next_list_len * 2).min(MAX_LISTED_DOCUMENTS);
        } else {
            self.last_listed = None;
            self.listed_sources += group.len();
        }
        self.documents.extend(ids);
        Ok(())
    }
}

/// No indexer adds to a source without a mark, and on SQLite no search finds it.
async fn clear_marks(db: &Db, sources: &[SearchSource]) -> Result<()> {
    let text = "UPDATE search_sources SET mark = '' WHERE id IN (VALUES ";
    let update = for_each_source(text, sources);
    db.commit(Durability::Crash, vec![update]).await.map(drop)
}

/// Completes a statement that ends in the middle of a list with the sources' ids.
fn for_each_source(start: &'static str, sources: &[SearchSource]) -> Statement {
    let ids = sources.iter().map(SearchSource::id);
    ids.fold(
        Statement::with_rows(start, 1, ")").run_once(),
        Statement::bind,
    )
}
