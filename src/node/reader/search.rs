//! Searches the transcripts that a reader may see.

use std::{ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{local::LocalReader, scope::Scope};
use crate::{
    model::{
        Block, Entry, Expression, Hits, Match, Pattern, Phrases, ReadError, ScanSource, ScanStore,
        SearchQuery, scan,
    },
    node::catalog::{IndexSnapshot, Transcript},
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
    match &query.pattern {
        Pattern::Phrases(phrases) => find_in_index(reader, query, phrases).await,
        Pattern::Expression(expression) => Ok(Hits {
            indexing: reader.is_indexing(),
            unreadable: reader.parts.catalog.unreadable_count(),
            ..scan(reader, query, expression, reader.workspace()).await?
        }),
    }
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
        sessions: sessions_to_search(reader, query),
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
    let transcript = reader.find(session).await?;
    let entry = parts.catalog.entry(&transcript, n, MEMORY_WAIT).await?;
    let visible = reader.visible([transcript]).next();
    Ok(
        visible
            .map(|(transcript, snapshot)| (entry, parts.summaries.title(&transcript, &snapshot))),
    )
}

/// Returns the ids of the transcripts to search, or `None` to search all of them.
fn sessions_to_search(reader: &LocalReader, query: &SearchQuery) -> Option<Vec<String>> {
    if !query.has_filters() && matches!(reader.scope, Scope::Everything) {
        return None;
    }
    let ids = covered(reader, query).map(|(transcript, _)| transcript.id().to_string());
    Some(ids.collect())
}

fn covered(
    reader: &LocalReader,
    query: &SearchQuery,
) -> impl Iterator<Item = (Arc<Transcript>, Arc<IndexSnapshot>)> {
    reader
        .visible(reader.parts.catalog.all())
        .filter(|(transcript, snapshot)| {
            let cwd = snapshot.header.facts.cwd.as_deref();
            query.matches(transcript.id().as_str(), transcript.runtime(), cwd, || {
                reader.project(snapshot)
            })
        })
}

#[async_trait]
impl ScanStore for LocalReader {
    async fn scan_sources(&self, query: &SearchQuery) -> Result<Vec<ScanSource>> {
        let sources = covered(self, query).map(|(transcript, snapshot)| ScanSource {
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
