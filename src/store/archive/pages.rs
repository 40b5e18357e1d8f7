//! Reads pages of a stored transcript, and of a pushed workspace's feed.

use xxhash_rust::xxh3::xxh3_64;

use super::{ArchiveReader, queries, transcript::ArchivedTranscript};
use crate::{
    ingest::harness::{self, CLAUDE_CODE},
    model::{
        ListQuery, Page, PageBuilder, PageQuery, ReadError, State, Summary, Target,
        wait_for_updates,
    },
    store::db::sql,
    support::{error::Result, time::Time},
};

/// A feed counts as live if any of this many most recent transcripts is working.
const RECENT_TRANSCRIPTS_CHECKED: usize = 16;

/// Returns a page of the target, after waiting for new entries if the query asks for that.
pub(super) async fn page(
    reader: &ArchiveReader,
    target: &Target,
    query: &PageQuery,
) -> Result<Page> {
    let is_one_transcript = matches!(target, Target::Transcript(_) | Target::Session(_));
    if !is_one_transcript && !empty_page(reader).supported {
        return Ok(empty_page(reader));
    }
    let read = |query: PageQuery| async move {
        match target {
            Target::Transcript(id) | Target::Session(id) => {
                transcript_page(reader, id, &query).await
            }
            Target::Feed => feed_page(reader, &query).await,
            Target::Latest => match most_recent(reader, 1).await?.pop() {
                Some(latest) => transcript_page(reader, &latest.id, &query).await,
                None => Ok(empty_page(reader)),
            },
        }
    };
    let follow = || reader.archive.notifier.follow(&reader.uid);
    wait_for_updates(query, query.waits().then(follow), read).await
}

fn empty_page(reader: &ArchiveReader) -> Page {
    let runtime = reader.runtime.as_deref().unwrap_or(CLAUDE_CODE);
    let is_supported = harness::for_runtime(runtime).is_some();
    Page::empty(runtime, is_supported)
}

async fn most_recent(reader: &ArchiveReader, limit: usize) -> Result<Vec<Summary>> {
    let query = ListQuery {
        limit,
        ..ListQuery::default()
    };
    let is_top_level = |summary: &Summary| summary.parent.is_none();
    Ok(queries::list_by_scanning(reader, &query, is_top_level)
        .await?
        .transcripts)
}

async fn transcript_page(reader: &ArchiveReader, id: &str, query: &PageQuery) -> Result<Page> {
    let transcript = reader.require(id).await?;
    let generation = &transcript.generation;
    let mut builder = PageBuilder::new(query, &generation.epoch, generation.total, 0);
    reader
        .transcript_entries(&transcript)
        .fill(&mut builder)
        .await?;
    let summary = reader.summarize(&transcript, Time::now());
    let page = builder.finish(&summary.runtime, summary.state != State::Ended);
    // Entries can be missing only if the transcript was removed while it was being read.
    if page.gap {
        return Err(ReadError::NoSuchTranscript.into());
    }
    Ok(page)
}

/// The end of a workspace's feed.
#[derive(Default)]
struct FeedEnd {
    total: u64,
    /// The transcript that the feed's last stored entry belongs to.
    transcript: Option<ArchivedTranscript>,
}

async fn feed_end(reader: &ArchiveReader) -> Result<FeedEnd> {
    let select = sql!(
        "SELECT head.total, card, stored, heard
         FROM archive_workspaces AS head LEFT JOIN archive_transcripts AS last
         ON last.workspace = head.workspace AND last.session = (
             SELECT session FROM archive_chunks WHERE workspace = $1 AND position IS NOT NULL
             ORDER BY position DESC LIMIT 1
         )
         WHERE head.workspace = $1",
        &reader.uid
    );
    let Some(row) = reader.db.optional_row(select).await? else {
        return Ok(FeedEnd::default());
    };
    Ok(FeedEnd {
        total: row.unsigned("total")?,
        transcript: ArchivedTranscript::from_row(&row)?,
    })
}

async fn feed_page(reader: &ArchiveReader, query: &PageQuery) -> Result<Page> {
    let FeedEnd { total, transcript } = feed_end(reader).await?;
    // A workspace's uid is never reused, so its hash serves as the feed's epoch.
    let epoch = format!("{:x}", xxh3_64(reader.uid.as_bytes()));
    // By default, a page reaches back to where the current transcript joined the feed.
    let floor = match &transcript {
        Some(transcript) => transcript.generation.joined.min(total),
        None => total,
    };
    let mut builder = PageBuilder::new(query, &epoch, total, floor);
    reader.feed_entries().fill(&mut builder).await?;
    let Some(transcript) = transcript else {
        let is_live = total == 0;
        return Ok(builder.finish(&empty_page(reader).runtime, is_live));
    };
    let summary = reader.summarize(&transcript, Time::now());
    let is_live = summary.state != State::Ended || is_any_working(reader).await?;
    Ok(builder.finish(&summary.runtime, is_live))
}

async fn is_any_working(reader: &ArchiveReader) -> Result<bool> {
    let recent = most_recent(reader, RECENT_TRANSCRIPTS_CHECKED).await?;
    Ok(recent.iter().any(|summary| summary.state == State::Working))
}
