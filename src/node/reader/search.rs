//! Searches the transcripts that a reader may see.

use std::time::Duration;

use super::{local::LocalReader, scope::Scope};
use crate::{
    model::{Entry, Hits, ReadError, SearchQuery},
    store::search::SearchScope,
    support::{
        error::{Code, Result},
        memory_budget::Reserved,
    },
};

/// A search holds one of the few turns, so it does not wait long for the memory for a large record.
const MEMORY_WAIT: Duration = Duration::from_secs(2);

pub(super) async fn find(reader: &LocalReader, query: &SearchQuery) -> Result<Hits> {
    let parts = &reader.parts;
    let search = parts.search.as_ref().ok_or(ReadError::SearchDisabled)?;
    // A named transcript that cannot be read must not seem to have no hits.
    if let Some(id) = &query.session
        && let Err(error) = reader.find(id).await
        && error.code != Code::NotFound
    {
        return Err(error);
    }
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
    match index.search(query, within, read_entry).await {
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
    let matching = reader
        .visible(reader.parts.catalog.all())
        .filter(|(transcript, snapshot)| {
            query.matches(
                transcript.id().as_str(),
                transcript.runtime(),
                snapshot.header.facts.cwd.as_deref(),
            )
        });
    Some(
        matching
            .map(|(transcript, _)| transcript.id().to_string())
            .collect(),
    )
}
