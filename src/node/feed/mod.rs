//! A workspace's feed: its top-level transcripts' entries, at positions that are never reused.
//!
//! A feed copies no entries. `spans` maps its positions to the entries of transcripts, `store`
//! keeps that map in the database, `pruning` drops what was deleted from it, and `registry` holds the
//! running feeds. This file extends a feed as its transcripts grow, and reads pages from it.

mod pruning;
mod registry;
mod spans;
mod store;

use std::{sync::Arc, time::Duration};

use futures_util::future::join;
use parking_lot::RwLock;
pub(super) use registry::Feeds;
use spans::{Baseline, Spans};
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;

use super::selection::Selection;
use crate::{
    ingest::roots::SessionId,
    model::{PageBuilder, PageQuery, ReadError},
    node::catalog::{Catalog, IndexSnapshot, Span, Transcript, WholeSpan},
    store::{archive::ArchiveReader, db::Db},
    support::{
        error::{Code, Result},
        random,
        tasks::Tasks,
    },
};

/// The shortest time between two background commits of a feed that has no followers.
const IDLE_COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// How long to wait after a failure to extend the feed.
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Feed {
    pub selection: Selection,
    db: Db,
    catalog: Arc<Catalog>,
    /// The spans that have been committed to the database.
    spans: RwLock<Spans>,
    /// The last journal sequence number that the feed includes, or `None` if the feed must be
    /// loaded. The lock is held while the feed is extended.
    seen: Arc<Mutex<Option<u64>>>,
    /// Wakes the followers when the feed grows.
    wake: watch::Sender<()>,
    /// Ends the pause between commits when a follower subscribes.
    follower_arrived: Notify,
    removed: CancellationToken,
}

impl Feed {
    /// Starts a task that extends the feed even when nobody reads it, so that the order of
    /// positions is the order in which entries were written.
    pub fn start(selection: Selection, db: Db, catalog: Arc<Catalog>, tasks: &Tasks) -> Arc<Self> {
        let feed = Arc::new(Self {
            selection,
            db,
            catalog,
            spans: RwLock::default(),
            seen: Arc::default(),
            wake: watch::Sender::default(),
            follower_arrived: Notify::new(),
            removed: CancellationToken::new(),
        });
        let task_feed = feed.clone();
        tasks.spawn("feed", move || {
            let feed = task_feed.clone();
            async move {
                let work = join(feed.run(), feed.keep_pruning());
                feed.removed.run_until_cancelled(work).await;
                Ok(())
            }
        });
        feed
    }

    async fn run(self: &Arc<Self>) {
        let mut last_failure = None;
        loop {
            let latest = self.catalog.journal.latest();
            // One unreadable file can make this fail, so an error does not fail the whole task.
            if let Err(error) = self.extend().await {
                let cause = error.to_string();
                if last_failure.as_ref() != Some(&cause) {
                    let workspace = &self.selection.workspace;
                    tracing::warn!(
                        workspace,
                        "cannot extend the feed, and will keep trying: {cause}"
                    );
                }
                last_failure = Some(cause);
                tokio::time::sleep(RETRY_DELAY).await;
                continue;
            }
            last_failure = None;
            self.catalog.journal.wait_for_change(latest).await;
            if self.wake.receiver_count() == 0 {
                // Either outcome ends the pause, so the timeout is not an error.
                let follower = self.follower_arrived.notified();
                let _ = tokio::time::timeout(IDLE_COMMIT_INTERVAL, follower).await;
            }
        }
    }

    /// Stops the feed and deletes its stored positions.
    pub async fn remove(&self) -> Result<()> {
        self.removed.cancel();
        // Wait for a running extension first, so that it cannot store spans after the removal.
        let _guard = self.seen.lock().await;
        store::remove(&self.db, &self.selection.uid).await
    }

    /// Subscribes to the feed's growth. While there is a subscriber, commits are not delayed.
    pub fn follow(&self) -> watch::Receiver<()> {
        let wake = self.wake.subscribe();
        self.follower_arrived.notify_one();
        wake
    }

    /// Returns the transcripts that added entries most recently, the latest first.
    pub fn recent_transcripts(&self) -> Vec<Arc<Transcript>> {
        self.spans
            .read()
            .recent_sessions()
            .iter()
            .filter_map(|session| self.catalog.get(session.as_str()))
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.read().total() == 0
    }

    /// Extends the feed with everything that the recently active sessions have written by now.
    pub async fn refresh(self: &Arc<Self>) -> Result<()> {
        for transcript in self.recent_transcripts() {
            // A deleted or unreadable transcript matters only to a page that includes its entries.
            let _ = self.catalog.refresh(&transcript).await;
        }
        self.extend().await
    }

    /// Reads a page. Entries whose file is gone are taken from `kept`, if it has them.
    pub async fn page(
        &self,
        page_query: &PageQuery,
        kept: Option<&ArchiveReader>,
    ) -> Result<PageBuilder> {
        let mut page = {
            let spans = self.spans.read();
            PageBuilder::new(
                page_query,
                &spans.epoch,
                spans.total(),
                spans.current_session_start(),
            )
        };
        while let Some(position) = page.next_position() {
            let found = self.spans.read().span_at(position).cloned();
            let (session, span) = match found {
                Ok(found) => found,
                Err(pruned) => {
                    page.skip_missing(pruned);
                    continue;
                }
            };
            let is_filled = match (self.fill_page(&session, &span, &mut page).await, kept) {
                (Ok(is_filled), _) => is_filled,
                (Err(error), _) if error.code != Code::NotFound => return Err(error),
                (Err(_), None) => false,
                (Err(_), Some(kept)) => {
                    let positions = span.positions.clone();
                    kept.fill_feed_page(
                        session.as_str(),
                        &span.epoch,
                        positions,
                        span.first,
                        &mut page,
                    )
                    .await?
                }
            };
            if !is_filled {
                page.skip_missing(span.positions);
            }
        }
        Ok(page)
    }

    /// Adds a span's entries to the page. Returns false if they are no longer available.
    async fn fill_page(
        &self,
        session: &SessionId,
        span: &Span,
        page: &mut PageBuilder,
    ) -> Result<bool> {
        let transcript = match self.catalog.get(session.as_str()) {
            Some(known) => known,
            None if page.has_gap() && !self.catalog.is_incomplete() => {
                // Searching the disk for each of many deleted files would take seconds.
                return Err(ReadError::NoSuchTranscript.into());
            }
            None => self.catalog.find(session.as_str()).await?,
        };
        // A joined node may have been restarted with another directory since the span was stored.
        let has_left_workspace = transcript
            .snapshot()
            .is_some_and(|snapshot| !self.is_in_workspace(&transcript, &snapshot));
        if has_left_workspace {
            return Ok(false);
        }
        self.catalog.fill(&transcript, span, page).await
    }

    fn is_in_workspace(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> bool {
        let cwd = snapshot.header.facts.cwd.as_deref();
        self.selection.matches(transcript.runtime(), cwd)
    }

    /// Brings the feed up to date with the journal, after loading the feed if that is needed.
    async fn extend(self: &Arc<Self>) -> Result<()> {
        self.catalog.wait_for_first_pass().await;
        let mut seen = self.seen.clone().lock_owned().await;
        if *seen == Some(self.catalog.journal.latest()) || self.removed.is_cancelled() {
            return Ok(());
        }
        // Run in a separate task, so that a caller who disconnects cannot cancel the work after the
        // database has changed but before memory has.
        let feed = self.clone();
        tokio::spawn(async move {
            if seen.is_none() {
                *feed.spans.write() = feed.load_or_create().await?;
            }
            // A commit that reports a failure may still have been stored. `seen` is `None` until
            // the commit succeeds, so that the feed is loaded again after a failure.
            let previously_seen = seen.take().unwrap_or(0);
            let (changed, latest) = feed.catalog.journal.changes_since(previously_seen);
            let new_spans = feed.find_new_spans(changed).await?;
            feed.commit(new_spans).await?;
            *seen = Some(latest);
            Ok(())
        })
        .await?
    }

    async fn load_or_create(&self) -> Result<Spans> {
        if let Some(stored) = store::load(&self.db, &self.selection.uid).await? {
            return Ok(stored);
        }
        // A new feed begins with the newest transcript. Each of the others gets a baseline, which
        // keeps it out of the feed until it changes.
        let mut older = self.eligible(self.catalog.all_with_snapshots().await);
        older.pop();
        let mut spans = Spans::new(random::id());
        spans.baselines.extend(
            older
                .iter()
                .map(|(transcript, snapshot)| (transcript.id().clone(), Baseline::of(snapshot))),
        );
        store::create(&self.db, &self.selection.uid, &spans).await?;
        tracing::debug!(workspace = self.selection.workspace, "created a feed");
        Ok(spans)
    }

    /// Keeps the workspace's top-level transcripts that have entries, least recently updated first.
    fn eligible(
        &self,
        transcripts: Vec<Arc<Transcript>>,
    ) -> Vec<(Arc<Transcript>, Arc<IndexSnapshot>)> {
        let mut eligible = Vec::new();
        for transcript in transcripts {
            if let Some(snapshot) = transcript.snapshot()
                && transcript.is_top_level()
                && snapshot.header.facts.total > 0
                && self.is_in_workspace(&transcript, &snapshot)
            {
                eligible.push((transcript, snapshot));
            }
        }
        eligible.sort_by_cached_key(|(transcript, snapshot)| {
            (
                snapshot.header.facts.updated,
                snapshot.header.stat.modified(),
                transcript.id().clone(),
            )
        });
        eligible
    }

    /// Returns the spans that give positions to the new entries of the `changed` transcripts.
    async fn find_new_spans(&self, changed: Vec<SessionId>) -> Result<Vec<(SessionId, Span)>> {
        let changed = changed
            .iter()
            .filter_map(|id| self.catalog.get(id.as_str()))
            .collect();
        let mut new_spans = Vec::new();
        let mut position = self.spans.read().total();
        for (transcript, snapshot) in self.eligible(changed) {
            let Some(whole) = self.whole_span_to_place(&transcript, &snapshot).await? else {
                continue;
            };
            let id = transcript.id();
            let spans = self.spans.read();
            if let Some(span) = spans.unplaced_span(id, &whole, position) {
                position = span.positions.end;
                new_spans.push((id.clone(), spans.merge_with_last(id, span)));
            }
        }
        Ok(new_spans)
    }

    /// Returns the span of all a transcript's entries, or `None` if it has nothing for the feed.
    async fn whole_span_to_place(
        &self,
        transcript: &Arc<Transcript>,
        snapshot: &IndexSnapshot,
    ) -> Result<Option<WholeSpan>> {
        let id = transcript.id();
        if !self.spans.read().may_have_new_entries(id, snapshot) {
            return Ok(None);
        }
        let whole = match self.catalog.whole_span(transcript).await {
            Ok(whole) => whole,
            Err(error) if error.code == Code::NotFound => return Ok(None),
            Err(error) => {
                // An unreadable transcript holds up the feed only if it is known to have entries
                // that have no position yet.
                let placed = self.spans.read().placed_entries(id);
                if placed < snapshot.header.facts.total {
                    return Err(error);
                }
                return Ok(None);
            }
        };
        // Check again, because a rewrite may just have moved the file to another workspace.
        let still_belongs = transcript
            .snapshot()
            .is_some_and(|snapshot| self.is_in_workspace(transcript, &snapshot));
        Ok(still_belongs.then_some(whole))
    }

    /// Stores new spans, and only then shows them to readers and wakes the followers.
    async fn commit(&self, new_spans: Vec<(SessionId, Span)>) -> Result<()> {
        if new_spans.is_empty() {
            return Ok(());
        }
        store::save(&self.db, &self.selection.uid, &new_spans).await?;
        tracing::debug!(
            workspace = self.selection.workspace,
            spans = new_spans.len(),
            "extended a feed"
        );
        let mut spans = self.spans.write();
        for (session, span) in new_spans {
            spans.push(session, span);
        }
        self.wake.send_replace(());
        Ok(())
    }
}
