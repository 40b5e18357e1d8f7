//! Lets a tool take the start of a transcript's id in place of the whole.

use super::arguments;
use crate::{
    ingest::roots::SessionId,
    model::{ListQuery, Reader, Summary, find_by_prefix},
    support::error::{Code, Result},
};

const SUMMARIES_PER_READ: usize = 1000;
/// This keeps a node that lists without end from using up a gateway's memory.
const MAX_SUMMARIES: usize = 50_000;

/// Returns the transcript with this id, or else the only one whose id starts with it.
pub(super) async fn find_transcript(reader: &dyn Reader, id: &str) -> Result<Summary> {
    match reader.summary(id).await {
        Err(error) if error.code == Code::NotFound => {
            find_by_prefix(id, |parent| list_all(reader, parent))
                .await?
                .ok_or(error)
        }
        outcome => outcome,
    }
}

/// Expands the id in a filter. One that names no transcript is left as it is.
pub(super) async fn expand_filter(
    reader: &dyn Reader,
    field: &'static str,
    id: Option<String>,
) -> Result<Option<String>> {
    let Some(id) = id.filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    // The id may become part of a path on a node.
    arguments::parse::<SessionId>(field, &id)?;
    match find_transcript(reader, &id).await {
        Ok(summary) => Ok(Some(summary.id)),
        Err(error) if error.code == Code::NotFound => Ok(Some(id)),
        Err(error) => Err(error),
    }
}

async fn list_all(reader: &dyn Reader, parent: Option<String>) -> Result<Vec<Summary>> {
    let mut query = ListQuery {
        parent,
        limit: SUMMARIES_PER_READ,
        ..ListQuery::default()
    };
    let mut all = Vec::new();
    while all.len() < MAX_SUMMARIES {
        let mut listing = reader.list(&query).await?;
        query.after = listing.transcripts.last().map(Summary::cursor);
        all.append(&mut listing.transcripts);
        if listing.next.is_none() || query.after.is_none() {
            return Ok(all);
        }
    }
    Err(Code::NotFound.with("No transcript has this id, and there are too many to look for its start; give the whole id."))
}
