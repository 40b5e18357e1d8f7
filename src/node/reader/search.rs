//! Searches the transcripts that a reader may see.

use std::{ops::Range, time::Duration};

use async_trait::async_trait;

use super::local::LocalReader;
use crate::{
    model::{
        Block, Entry, Expression, Hits, IndexView, Match, Pattern, Phrases, ReadError, ScanSource,
        ScanStore, SearchQuery, scan,
    },
    store::search::SearchScope,
    support::{
        error::{Code, Result},
        memory_budget::Reserved,
    },
};

/// A search holds one of the few turns, so it does not wait long for the memory for a large record.
const MEMORY_WAIT: Duration = Duration::from_secs(2);

pub(super) async fn find(reader: &LocalReader, query: &SearchQuery) -> Result<Hits> {
    reader.check_readable(query.session.as_deref()).await?;
    let mut hits = match &query.pattern {
        Pattern::Phrases(phrases) => find_in_index(reader, query, phrases).await?,
        Pattern::Expression(expression) => Hits {
            indexing: reader.is_indexing(),
            unreadable: reader.parts.catalog.unreadable_count(),
            ..scan(reader, query, expression, reader.workspace()).await?
        },
    };
    hits.indexing |= reader.is_indexing();
    Ok(hits)
}

async fn find_in_index(
    reader: &LocalReader,
    query: &SearchQuery,
    phrases: &Phrases,
) -> Result<Hits> {
    let parts = &reader.parts;
    let search = parts.search.as_ref().ok_or(ReadError::SearchDisabled)?;
    let indexing = !search.is_caught_up() || parts.catalog.is_incomplete();
    let not_indexed_yet = Hits {
        indexing: true,
        ..Hits::default()
    };
    let Some(index) = search.index() else {
        return Ok(not_indexed_yet);
    };

    let within = SearchScope {
        owner: "",
        sessions: reader.view().searched_sessions(query),
        workspace: reader.scope.workspace(),
    };
    let read_entry = |session: String, n| async move {
        match read_hit(reader, &session, n).await {
            // The entry is gone, or has left the scope.
            Err(error) if error.code == Code::NotFound => Ok(None),
            outcome => outcome,
        }
    };
    match index.search(query, phrases, within, read_entry).await {
        Err(error) if search.rebuild_if_corrupt(&error) => Ok(not_indexed_yet),
        found => Ok(Hits {
            indexing,
            unreadable: parts.catalog.unreadable_count(),
            ..found?
        }),
    }
}

/// Returns an entry and the title of its transcript.
async fn read_hit(
    reader: &LocalReader,
    session: &str,
    n: u64,
) -> Result<Option<(Reserved<Entry>, Option<String>)>> {
    let parts = &reader.parts;
    // The index holds a deleted transcript's words for a while, and the disk need not be searched.
    if parts.catalog.get(session).is_none() {
        return Ok(None);
    }
    let transcript = reader.find(session).await?;
    let entry = parts.catalog.entry(&transcript, n, MEMORY_WAIT).await?;
    let visible = reader.visible([transcript]).next();
    Ok(
        visible
            .map(|(transcript, snapshot)| (entry, parts.summaries.title(&transcript, &snapshot))),
    )
}

#[async_trait]
impl ScanStore for LocalReader {
    async fn scan_sources(&self, query: &SearchQuery) -> Result<Vec<ScanSource>> {
        let covered = self.view().covered_by_search(query);
        let sources = self
            .visible(covered)
            .map(|(transcript, snapshot)| ScanSource {
                id: transcript.id().to_string(),
                title: self.parts.summaries.title(&transcript, &snapshot),
                updated: snapshot
                    .header
                    .facts
                    .updated
                    .unwrap_or(snapshot.header.stat.modified()),
            });
        Ok(sources.collect())
    }

    async fn blocks(&self, id: &str) -> Result<Vec<Block>> {
        let catalog = &self.parts.catalog;
        self.read_unless_gone(
            id,
            |transcript| async move { catalog.blocks(&transcript).await },
        )
        .await
    }

    async fn matches(
        &self,
        id: &str,
        entries: Range<u64>,
        expression: &Expression,
    ) -> Result<Vec<Match>> {
        let catalog = &self.parts.catalog;
        let read =
            |transcript| async move { catalog.matches(&transcript, entries, expression).await };
        self.read_unless_gone(id, read).await
    }

    async fn first_entry(&self, id: &str) -> Result<Option<Entry>> {
        let catalog = &self.parts.catalog;
        let read = |transcript| async move {
            Ok(Some(
                catalog.entry(&transcript, 0, MEMORY_WAIT).await?.value,
            ))
        };
        self.read_unless_gone(id, read).await
    }
}
