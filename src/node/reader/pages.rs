//! Reads a page of entries from a transcript or a feed, and waits for new entries if asked to.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{latest::LatestTranscript, local::LocalReader, scope::Scope};
use crate::{
    ingest::harness::{self, CLAUDE_CODE},
    model::{Page, PageQuery, ReadError, State, Target, wait_for_updates},
    node::{catalog::Transcript, feed::Feed},
    support::error::{Code, Result},
};

pub(super) async fn read(reader: &LocalReader, target: &Target, query: &PageQuery) -> Result<Page> {
    match (target, &reader.scope) {
        (Target::Transcript(id) | Target::Session(id), _) => {
            transcript_page(reader, id, query).await
        }
        _ if !empty_page(reader).supported => Ok(empty_page(reader)),
        // This is boxed so that the followers of a transcript do not each pay for its size.
        (Target::Feed, Scope::Workspace(feed)) => Box::pin(feed_page(reader, feed, query)).await,
        (Target::Feed, _) => Err(Code::NotFound.with("Only a workspace has a feed.")),
        (Target::Latest, _) => latest_page(reader, query).await,
    }
}

async fn transcript_page(reader: &LocalReader, id: &str, query: &PageQuery) -> Result<Page> {
    let catalog = &reader.parts.catalog;
    // A follower is woken by a refresh, so it does not need the one that `find` would do.
    let transcript = match catalog.get(id) {
        Some(known) if query.following => known,
        _ => reader.find(id).await?,
    };
    let wake = query.waits().then(|| transcript.follow());
    let read_page = |query: PageQuery| {
        let transcript = &transcript;
        async move {
            let page = catalog.page(transcript, &query).await;
            // Check the scope after every read, because a transcript can leave it when its file is
            // rewritten or its registration is replaced.
            if !reader.scope.includes(&reader.parts, transcript) {
                return Err(ReadError::NoSuchTranscript.into());
            }
            let page = page?;
            let is_live = current_state(reader, transcript) != State::Ended;
            Ok(page.finish(transcript.runtime(), is_live))
        }
    };
    wait_for_updates(query, wake, read_page).await
}

async fn feed_page(reader: &LocalReader, feed: &Arc<Feed>, query: &PageQuery) -> Result<Page> {
    let wake = query.waits().then(|| feed.follow());
    if !query.following {
        feed.refresh().await?;
    }
    let read_page = |query: PageQuery| async move {
        let page = feed.page(&query, reader.kept.as_deref()).await?;
        let recent = feed.recent_transcripts();
        let Some((current, others)) = recent.split_first() else {
            // A feed that is still waiting for its first session counts as live.
            let is_live = feed.is_empty();
            return Ok(page.finish(&empty_page(reader).runtime, is_live));
        };
        let is_live = current_state(reader, current) != State::Ended
            || others
                .iter()
                .any(|other| current_state(reader, other) == State::Working);
        Ok(page.finish(current.runtime(), is_live))
    };
    wait_for_updates(query, wake, read_page).await
}

/// Reads from the most recently updated top-level transcript. A wait ends when another transcript
/// becomes the latest.
async fn latest_page(reader: &LocalReader, query: &PageQuery) -> Result<Page> {
    reader.parts.catalog.wait_for_first_pass().await;
    let deadline = Instant::now() + query.wait;
    let mut latest = LatestTranscript::find(reader);
    let mut query = query.clone();
    loop {
        query.wait = deadline.saturating_duration_since(Instant::now());
        let Some(transcript) = latest.get() else {
            if query.waits() && timeout_at(deadline, latest.changed()).await.is_ok() {
                continue;
            }
            return Ok(empty_page(reader));
        };
        let id = transcript.id().as_str();
        let without_wait = PageQuery {
            wait: Duration::ZERO,
            ..query.clone()
        };
        let page = transcript_page(reader, id, &without_wait).await?;
        if page.has_updates() || !query.waits() {
            return Ok(page);
        }
        // With this epoch, a page of any other transcript is a reset.
        query.epoch = Some(page.epoch);
        tokio::select! {
            biased;
            () = latest.changed() => {}
            page = transcript_page(reader, id, &query) => return page,
        }
    }
}

fn current_state(reader: &LocalReader, transcript: &Transcript) -> State {
    let Some(snapshot) = transcript.snapshot() else {
        return State::Ended;
    };
    let summaries = &reader.parts.summaries;
    summaries.derive_state(transcript, &snapshot).state
}

/// Returns a page with no entries, which says whether loggia can read the workspace's runtime.
fn empty_page(reader: &LocalReader) -> Page {
    let runtime = match &reader.scope {
        Scope::Workspace(feed) => feed.selection.runtime.as_deref(),
        _ => None,
    };
    let is_supported = runtime.is_none_or(|runtime| harness::for_runtime(runtime).is_some());
    Page::empty(runtime.unwrap_or(CLAUDE_CODE), is_supported)
}
