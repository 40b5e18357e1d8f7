//! Removes transcripts from the search index in small steps, between which new entries are indexed.

use super::{Index, SearchSource, postgres, sqlite};
use crate::{
    store::db::{Durability, Statement},
    support::error::Result,
};

const DOCUMENTS_PER_STEP: usize = 4000;

/// The removal of a few sources. If it is abandoned, another can finish it later.
pub(crate) struct SourceRemoval {
    sources: Vec<SearchSource>,
    /// On SQLite, the documents up to this id are removed. It is `None` before the first step.
    after: Option<i64>,
}

impl SourceRemoval {
    /// More sources than this would make the first step slow.
    pub const MAX_SOURCES: usize = 200;

    pub fn new(sources: Vec<SearchSource>) -> Self {
        Self {
            sources,
            after: None,
        }
    }

    /// Removes some of the sources' documents, and returns whether all are gone. The caller must
    /// ensure that no batch is being committed, and that none adds to these sources until the end.
    pub async fn step(&mut self, index: &Index) -> Result<bool> {
        let db = &index.0;
        let mut statements = Vec::new();
        if self.after.is_none() {
            // No indexer adds to a source without a mark, and on SQLite no search finds it.
            let text = "UPDATE search_sources SET mark = '' WHERE id IN (VALUES ";
            statements.push(self.for_each_source(text));
        }
        let after = self.after.unwrap_or(i64::MIN);
        let (count, last) = if db.is_postgres() {
            db.commit(Durability::Crash, statements).await?;
            let mut count = 0;
            for source in &self.sources {
                let remove = postgres::remove_some(source, DOCUMENTS_PER_STEP);
                count += db.commit(Durability::Crash, vec![remove]).await? as usize;
            }
            (count, after)
        } else {
            let ids = sqlite::documents_of(db, &self.sources, after, DOCUMENTS_PER_STEP).await?;
            statements.extend(sqlite::remove_documents(&ids));
            db.commit(Durability::Crash, statements).await?;
            (ids.len(), ids.last().copied().unwrap_or(after))
        };
        self.after = Some(last);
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
