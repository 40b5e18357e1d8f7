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
    listed: ListedDocuments,
}

/// The documents to remove next from an SQLite index.
struct ListedDocuments {
    /// These are in order.
    ids: Vec<i64>,
    last_listed: i64,
    next_len: usize,
}

impl SourceRemoval {
    /// To list each source's documents, FTS5 loads its own copy of the list of all removed ones. So
    /// more sources than this would take much memory, and make the first step slow.
    pub const MAX_SOURCES: usize = 50;

    pub fn new(sources: Vec<SearchSource>) -> Self {
        Self {
            sources,
            has_begun: false,
            listed: ListedDocuments {
                ids: Vec::new(),
                last_listed: i64::MIN,
                next_len: DOCUMENTS_PER_STEP,
            },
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
            self.listed.refill_if_empty(db, &self.sources).await?;
            let count = self.listed.ids.len().min(DOCUMENTS_PER_STEP);
            statements.extend(sqlite::remove_documents(&self.listed.ids[..count]));
            db.commit(Durability::Crash, statements).await?;
            self.listed.ids.drain(..count);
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

    /// Completes a statement that ends in the middle of a list with the sources' ids.
    fn for_each_source(&self, start: &'static str) -> Statement {
        let ids = self.sources.iter().map(SearchSource::id);
        ids.fold(
            Statement::with_rows(start, 1, ")").run_once(),
            Statement::bind,
        )
    }
}

impl ListedDocuments {
    async fn refill_if_empty(&mut self, db: &Db, sources: &[SearchSource]) -> Result<()> {
        if self.ids.is_empty() {
            self.ids = sqlite::documents_of(db, sources, self.last_listed, self.next_len).await?;
            self.last_listed = self.ids.last().copied().unwrap_or(self.last_listed);
            self.next_len = (self.next_len * 2).min(MAX_LISTED_DOCUMENTS);
        }
        Ok(())
    }
}
