//! Removes transcripts from the search index in small steps, between which new entries are indexed.

use super::{Index, SearchSource, postgres, sqlite};
use crate::{
    store::db::{Db, Durability, Statement},
    support::error::Result,
};

const DOCUMENTS_PER_STEP: usize = 4000;
/// Each time that FTS5 lists a source's documents, it first walks past all that were removed. So the
/// lists double in length, up to this. Each is a whole number of steps, so only the last step is short.
const MAX_LISTED_DOCUMENTS: usize = 64 * DOCUMENTS_PER_STEP;

/// The removal of a few sources. If it is abandoned, another can finish it later.
pub(crate) struct SourceRemoval {
    sources: Vec<SearchSource>,
    has_begun: bool,
    /// On SQLite, the ids of the documents to remove next, in order.
    listed: Vec<i64>,
    /// On SQLite, the id of the last document that was listed.
    last_listed: i64,
    next_list_len: usize,
}

impl SourceRemoval {
    /// More sources than this would make the first step slow.
    pub const MAX_SOURCES: usize = 200;

    pub fn new(sources: Vec<SearchSource>) -> Self {
        Self {
            sources,
            has_begun: false,
            listed: Vec::new(),
            last_listed: i64::MIN,
            next_list_len: DOCUMENTS_PER_STEP,
        }
    }

    /// Removes some of the sources' documents, and returns whether all are gone. The caller must
    /// ensure that no batch is being committed, and that nothing else changes these sources until
    /// the end.
    pub async fn step(&mut self, index: &Index) -> Result<bool> {
        let db = &index.0;
        let mut statements = Vec::new();
        if !self.has_begun {
            // No indexer adds to a source without a mark, and on SQLite no search finds it.
            let text = "UPDATE search_sources SET mark = '' WHERE id IN (VALUES ";
            statements.push(self.for_each_source(text));
        }
        let count = if db.is_postgres() {
            db.commit(Durability::Crash, statements).await?;
            let mut count = 0;
            for source in &self.sources {
                let remove = postgres::remove_some(source, DOCUMENTS_PER_STEP);
                count += db.commit(Durability::Crash, vec![remove]).await? as usize;
            }
            count
        } else {
            self.list_more_if_needed(db).await?;
            let count = self.listed.len().min(DOCUMENTS_PER_STEP);
            statements.extend(sqlite::remove_documents(&self.listed[..count]));
            db.commit(Durability::Crash, statements).await?;
            self.listed.drain(..count);
            count
        };
        self.has_begun = true;
        let is_finished = count < DOCUMENTS_PER_STEP;
        if is_finished {
            let delete = self.for_each_source("DELETE FROM search_sources WHERE id IN (VALUES ");
            db.commit(Durability::Crash, vec![delete]).await?;
        }
        Ok(is_finished)
    }

    async fn list_more_if_needed(&mut self, db: &Db) -> Result<()> {
        if self.listed.is_empty() {
            let len = self.next_list_len;
            self.listed = sqlite::documents_of(db, &self.sources, self.last_listed, len).await?;
            self.last_listed = self.listed.last().copied().unwrap_or(self.last_listed);
            self.next_list_len = (len * 2).min(MAX_LISTED_DOCUMENTS);
        }
        Ok(())
    }

    /// Completes a statement that ends in the middle of a list with the sources' ids.
    fn for_each_source(&self, start: &'static str) -> Statement {
        let ids = self.sources.iter().map(SearchSource::id);
        ids.fold(
            Statement::with_rows(start, 1, ")").run_once(),
            Statement::bind,
        )
    }
}
