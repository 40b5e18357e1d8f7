//! Answers the queries that span a workspace's stored transcripts: listing, counting and search.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{
    ArchiveReader,
    transcript::{ArchivedTranscript, Origin, ROWS_PER_READ},
};
use crate::{
    model::{
        Hits, IndexView, ListQuery, Listing, Overview, Pattern, ReadError, SearchQuery,
        SearchedSessions, Summary, scan,
    },
    store::{
        db::sql,
        search::{Index, SearchScope},
    },
    support::{error::Result, time::Time},
};

/// Returns one page of summaries, starting with the transcript that was updated most recently.
pub(super) async fn list(reader: &ArchiveReader, query: &ListQuery) -> Result<Listing> {
    let mut listing = list_unpriced(reader, query).await?;
    for summary in &mut listing.transcripts {
        reader.add_price(summary).await?;
    }
    Ok(listing)
}

async fn list_unpriced(reader: &ArchiveReader, query: &ListQuery) -> Result<Listing> {
    let is_narrowed = query.states.is_some() || query.words.is_some() || !query.filters.is_empty();
    if query.parent.is_some() || !(is_narrowed || reader.kept_filter.is_some()) {
        return list_by_scanning(reader, query, |_| true).await;
    }
    let view = reader.view().await?;
    let mut listing = Listing::default();
    for candidates in view.list_candidates(query) {
        let summaries = reader.summaries_of(&candidates).await?.into_iter();
        listing
            .transcripts
            .extend(summaries.filter(|summary| query.matches(summary)));
        if listing.transcripts.len() > query.limit {
            break;
        }
    }
    listing.trim(query.limit);
    Ok(listing)
}

pub(super) async fn count(reader: &ArchiveReader, query: &ListQuery) -> Result<Overview> {
    if query.parent.is_some() {
        let read_page = |page| async move { list_unpriced(reader, &page).await };
        return Overview::from_pages(query, read_page).await;
    }
    let (mut counts, to_check) = reader.view().await?.count_by_group(query);
    for candidates in to_check.chunks(ROWS_PER_READ) {
        for summary in reader.summaries_of(candidates).await? {
            if query.matches(&summary) {
                counts.add_summary(&summary);
            }
        }
    }
    Ok(counts.finish())
}

/// Reads rows in list order until the page is full, which is quick where most of them match.
pub(super) async fn list_by_scanning(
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
    let phrases = match &query.pattern {
        Pattern::Phrases(phrases) => phrases,
        Pattern::Expression(expression) => {
            return scan(reader, query, expression, reader.workspace.as_deref()).await;
        }
    };
    if !reader.archive.policy.search {
        return Err(ReadError::SearchDisabled.into());
    }
    let db = &reader.db;
    let select_backlog = sql!(
        "SELECT session FROM archive_backlog WHERE workspace = $1 LIMIT 1",
        &reader.uid
    );
    let has_backlog = db.optional_row(select_backlog).await?.is_some();
    let is_narrowed = query.session.is_some() || !query.filters.is_empty();
    let sessions = match reader.origin() {
        Origin::Pushed if !is_narrowed => SearchedSessions::default(),
        _ => reader.view().await?.searched_sessions(query),
    };
    let covers_nothing = sessions.ids.as_ref().is_some_and(Vec::is_empty);
    let within = SearchScope {
        owner: &reader.uid,
        sessions,
        workspace: reader.workspace.as_deref(),
    };
    let last_read = &LastTranscript::default();
    let read = |session: String, n| async move {
        let row = last_read.cell_for(&session);
        let Some(transcript) = row.get_or_try_init(|| reader.find(&session)).await? else {
            return Ok(None);
        };
        let entry = reader.transcript_entries(transcript).entry(n).await?;
        Ok(entry.map(|entry| (entry.into(), transcript.metadata.summary.title.clone())))
    };
    let mut hits = Index(db.clone())
        .search(query, phrases, within, read)
        .await?;
    hits.indexing = has_backlog && !covers_nothing;
    Ok(hits)
}

/// Hits that follow each other are often in one transcript. Their reads run at the same time, and
/// share a cell so that the transcript's row is loaded once.
#[derive(Default)]
struct LastTranscript(Mutex<(String, TranscriptCell)>);

type TranscriptCell = Arc<OnceCell<Option<ArchivedTranscript>>>;

impl LastTranscript {
    fn cell_for(&self, session: &str) -> TranscriptCell {
        let (last_session, cell) = &mut *self.0.lock();
        if last_session != session {
            (*last_session, *cell) = (session.into(), Arc::default());
        }
        cell.clone()
    }
}
