//! Answers the queries that span a workspace's stored transcripts: listing, search and usage.

use async_trait::async_trait;

use super::{
    ArchiveReader, StoredResponse, json::from_json, reader::ROWS_PER_READ,
    transcript::ArchivedTranscript,
};
use crate::{
    model::{
        Hits, ListQuery, Listing, ReadError, ResponseUsage, SearchQuery, Summary, UsageQuery,
        UsageSource, UsageStore,
    },
    store::{
        db::sql,
        search::{Index, SearchScope},
    },
    support::{error::Result, time::Time},
};

/// Returns one page of summaries, starting with the transcript that was updated most recently.
pub(super) async fn list(reader: &ArchiveReader, query: &ListQuery) -> Result<Listing> {
    list_matching(reader, query, |_| true).await
}

/// Like [`list`], with a further filter.
pub(super) async fn list_matching(
    reader: &ArchiveReader,
    query: &ListQuery,
    is_wanted: impl Fn(&Summary) -> bool,
) -> Result<Listing> {
    let now = Time::now();
    let mut listing = Listing::default();
    // Each read starts at this position, which is that of the last row of the read before.
    let mut updated = Time(i64::MAX);
    let mut session = String::new();
    if let Some(after) = &query.after {
        updated = after.updated.0;
        session.clone_from(&after.id);
    }
    // The row at the cursor is returned again, and one more shows whether there is a next page.
    let mut row_limit = query.limit + 2;
    let mut is_first_row = true;
    while listing.transcripts.len() <= query.limit {
        let select = sql!(
            "SELECT * FROM archive_transcripts
             WHERE workspace = $1 AND parent = $2 AND card IS NOT NULL
             AND updated <= $3 AND (updated < $3 OR session >= $4)
             ORDER BY updated DESC, session LIMIT $5",
            &reader.uid,
            query.parent.as_deref().unwrap_or_default(),
            updated,
            &session,
            row_limit as u64,
        );
        let rows = reader.db.rows(select).await?;
        for row in &rows {
            let row_updated = Time(row.get("updated")?);
            let row_session: String = row.get("session")?;
            let is_repeat = !is_first_row && row_updated == updated && row_session == session;
            is_first_row = false;
            updated = row_updated;
            session = row_session;
            if is_repeat || reader.has_file(&session) {
                continue;
            }
            if let Some(transcript) = ArchivedTranscript::from_row(row)?
                && reader.is_visible(&transcript)
            {
                let summary = reader.summarize(&transcript, now);
                if query.matches(&summary) && is_wanted(&summary) {
                    listing.transcripts.push(summary);
                }
            }
        }
        if rows.len() < row_limit {
            break;
        }
        row_limit = ROWS_PER_READ;
    }
    listing.trim(query.limit);
    Ok(listing)
}

pub(super) async fn search(reader: &ArchiveReader, query: &SearchQuery) -> Result<Hits> {
    if !reader.archive.policy.search {
        return Err(ReadError::SearchDisabled.into());
    }
    let db = &reader.db;
    let select_backlog = sql!(
        "SELECT session FROM archive_backlog WHERE workspace = $1 LIMIT 1",
        &reader.uid
    );
    let has_backlog = db.optional_row(select_backlog).await?.is_some();
    let sessions = sessions_to_search(reader, query).await?;
    let covers_nothing = sessions.as_ref().is_some_and(Vec::is_empty);
    let within = SearchScope {
        owner: &reader.uid,
        sessions,
        workspace: reader.workspace.as_deref(),
    };
    let read = |session: String, n| async move {
        let Some(transcript) = reader.find(&session).await? else {
            return Ok(None);
        };
        let entry = reader.transcript_entries(&transcript).entry(n).await?;
        Ok(entry.map(|entry| (entry.into(), transcript.metadata.summary.title)))
    };
    let mut hits = Index(db.clone()).search(query, within, read).await?;
    hits.indexing = has_backlog && !covers_nothing;
    Ok(hits)
}

/// Returns the ids of the transcripts that a search covers, or `None` if it covers them all.
async fn sessions_to_search(
    reader: &ArchiveReader,
    query: &SearchQuery,
) -> Result<Option<Vec<String>>> {
    let id_if_covered = |transcript: ArchivedTranscript| {
        let summary = transcript.metadata.summary;
        let is_covered = query.matches(&summary.id, &summary.runtime, summary.cwd.as_deref());
        is_covered.then_some(summary.id)
    };
    if let Some(id) = &query.session {
        let covered = reader.find(id).await?.and_then(id_if_covered);
        return Ok(Some(Vec::from_iter(covered)));
    }
    if query.has_filters() || reader.kept_filter.is_some() {
        return Ok(Some(reader.filter_map_all(id_if_covered).await?));
    }
    Ok(None)
}

#[async_trait]
impl UsageStore for ArchiveReader {
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>> {
        let source_if_covered = |transcript: ArchivedTranscript| {
            let summary = transcript.metadata.summary;
            let is_covered = query.matches(&summary.runtime, summary.cwd.as_deref());
            is_covered.then_some(UsageSource {
                started: summary.started,
                updated: summary.updated,
                id: summary.id,
                runtime: summary.runtime,
                cwd: summary.cwd,
            })
        };
        self.filter_map_all(source_if_covered).await
    }

    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>> {
        let select = sql!(
            "SELECT responses FROM archive_usage WHERE workspace = $1 AND session = $2",
            &self.uid,
            id
        );
        let mut responses = Vec::new();
        for row in self.db.rows(select).await? {
            let stored: Vec<StoredResponse> = from_json(&row.get::<String>("responses")?)?;
            responses.extend(stored.into_iter().map(ResponseUsage::from));
        }
        Ok(responses)
    }
}
