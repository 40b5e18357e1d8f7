//! A workspace's feed: the entries of its top-level transcripts, at positions that are never reused.

mod registry;
mod spans;
mod store;

use std::{sync::Arc, time::Duration};

use parking_lot::RwLock;
pub(super) use registry::Feeds;
use spans::{Baseline, Spans};
use tokio::sync::{Mutex, Notify, watch};
use tokio_util::sync::CancellationToken;

use super::selection::Selection;
use crate::{
    ingest::roots::SessionId,
    model::{PageBuilder, PageQuery},
    node::catalog::{Catalog, IndexSnapshot, Transcript},
    store::db::Db,
    support::{
        error::{Code, Result},
        random,
        tasks::Tasks,
    },
};

/// A feed that no one follows is committed this often at most.
const UNHURRIED: Duration = Duration::from_secs(1);

pub(super) struct Feed {
    pub selection: Selection,
    db: Db,
    catalog: Arc<Catalog>,
    /// Holds only what is committed.
    spans: RwLock<Spans>,
    /// How far the journal has been taken in, or `None` until the feed is loaded. Held while it grows.
    seen: Arc<Mutex<Option<u64>>>,
    wake: watch::Sender<()>,
    follower_came: Notify,
    removed: CancellationToken,
}

impl Feed {
    /// It grows whether or not anyone asks, so that its order is the order in which things happened.
    pub fn start(selection: Selection, db: Db, catalog: Arc<Catalog>, tasks: &Tasks) -> Arc<Self> {
        let (spans, seen, wake, follower_came, removed) = Default::default();
        let feed = Arc::new(Self {
            selection,
            db,
            catalog,
            spans,
            seen,
            wake,
            follower_came,
            removed,
        });
        let growing = feed.clone();
        tasks.spawn("feed", move || {
            let feed = growing.clone();
            async move {
                feed.removed.run_until_cancelled(feed.keep_growing()).await;
                Ok(())
            }
        });
        feed
    }

    async fn keep_growing(self: &Arc<Self>) {
        loop {
            let latest = self.catalog.journal.latest();
            // One unreadable file can cause this, so it does not count as a failure of the task.
            if let Err(error) = self.grow().await {
                tracing::debug!(
                    workspace = self.selection.workspace,
                    "cannot extend the feed: {error}"
                );
                tokio::time::sleep(UNHURRIED).await;
                continue;
            }
            self.catalog.journal.passes(latest).await;
            if self.wake.receiver_count() == 0 {
                let _ = tokio::time::timeout(UNHURRIED, self.follower_came.notified()).await;
            }
        }
    }

    pub async fn remove(&self) -> Result<()> {
        self.removed.cancel();
        let _still = self.seen.lock().await;
        store::remove(&self.db, &self.selection.uid).await
    }

    pub fn follow(&self) -> watch::Receiver<()> {
        let wake = self.wake.subscribe();
        self.follower_came.notify_one();
        wake
    }

    /// The transcripts that added entries last, the latest first.
    pub fn recent(&self) -> Vec<Arc<Transcript>> {
        self.spans
            .read()
            .recent()
            .iter()
            .filter_map(|session| self.catalog.get(session.as_str()))
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.read().total() == 0
    }

    /// Takes in all that the recent sessions have written by now.
    pub async fn refresh(self: &Arc<Self>) -> Result<()> {
        for transcript in self.recent() {
            // One that has gone, or cannot be read, matters only to a page that reaches it.
            let _ = self.catalog.refresh(&transcript).await;
        }
        self.grow().await
    }

    pub async fn page(&self, page_query: &PageQuery) -> Result<PageBuilder> {
        let mut page = {
            let spans = self.spans.read();
            PageBuilder::new(page_query, &spans.epoch, spans.total(), spans.floor())
        };
        while let Some(position) = page.next_position() {
            let (session, span) = self.spans.read().at(position);
            let fill = async {
                let transcript = match self.catalog.get(session.as_str()) {
                    Some(known) => known,
                    None => self.catalog.find(session.as_str()).await?,
                };
                // A joined node may have been restarted with another directory.
                if transcript
                    .snapshot()
                    .is_some_and(|snapshot| !self.selection.holds(transcript.runtime(), &snapshot))
                {
                    return Ok(false);
                }
                self.catalog.fill(&transcript, &span, &mut page).await
            };
            match fill.await {
                Ok(true) => {}
                Err(error) if error.code != Code::NotFound => return Err(error),
                _ => page.skip_missing(span.positions),
            }
        }
        Ok(page)
    }

    async fn grow(self: &Arc<Self>) -> Result<()> {
        self.catalog.wait_for_first_pass().await;
        let mut seen = self.seen.clone().lock_owned().await;
        if *seen == Some(self.catalog.journal.latest()) || self.removed.is_cancelled() {
            return Ok(());
        }
        // In a task of its own, so that a caller who hangs up cannot leave memory behind the database.
        let feed = self.clone();
        let grow = async move {
            if seen.is_none() {
                *feed.spans.write() = feed.load().await?;
            }
            // A commit that fails may yet have been stored, so the feed is then loaded again.
            let (changed, latest) = feed.catalog.journal.since(seen.take().unwrap_or(0));
            feed.place(changed).await?;
            *seen = Some(latest);
            Ok(())
        };
        tokio::spawn(grow).await?
    }

    async fn load(&self) -> Result<Spans> {
        if let Some(stored) = store::load(&self.db, &self.selection.uid).await? {
            return Ok(stored);
        }
        let mut members = self.members(self.catalog.all());
        members.pop();
        let mut spans = Spans::new(random::id());
        spans.baselines.extend(
            members
                .iter()
                .map(|(transcript, snapshot)| (transcript.id().clone(), baseline(snapshot))),
        );
        store::create(&self.db, &self.selection.uid, &spans).await?;
        Ok(spans)
    }

    /// Those that belong in the feed and have entries, the latest activity last.
    fn members(
        &self,
        transcripts: Vec<Arc<Transcript>>,
    ) -> Vec<(Arc<Transcript>, Arc<IndexSnapshot>)> {
        let member = |transcript: Arc<Transcript>| {
            let snapshot = transcript
                .snapshot()
                .filter(|snapshot| transcript.is_top_level() && snapshot.header.facts.total > 0)?;
            self.selection
                .holds(transcript.runtime(), &snapshot)
                .then_some((transcript, snapshot))
        };
        let mut members: Vec<_> = transcripts.into_iter().filter_map(member).collect();
        members.sort_by_cached_key(|(transcript, snapshot)| {
            (
                snapshot.header.facts.updated,
                snapshot.header.stat.modified(),
                transcript.id().clone(),
            )
        });
        members
    }

    async fn place(&self, changed: Vec<SessionId>) -> Result<()> {
        let changed = changed
            .iter()
            .filter_map(|id| self.catalog.get(id.as_str()))
            .collect();
        let (mut gained, mut position) = (Vec::new(), self.spans.read().total());
        for (transcript, snapshot) in self.members(changed) {
            if !self
                .spans
                .read()
                .may_gain(transcript.id(), &baseline(&snapshot))
            {
                continue;
            }
            let whole = match self.catalog.whole_span(&transcript).await {
                Err(error) if error.code == Code::NotFound => continue,
                // One that cannot be read holds up the rest only if it is known to have more.
                Err(_)
                    if self.spans.read().placed(transcript.id()) >= snapshot.header.facts.total =>
                {
                    continue;
                }
                whole => whole?,
            };
            // It may just have been rewritten as another workspace's.
            let still_belongs = transcript
                .snapshot()
                .is_some_and(|snapshot| self.selection.holds(transcript.runtime(), &snapshot));
            let spans = self.spans.read();
            if let Some(span) = spans
                .gain(transcript.id(), &whole, position)
                .filter(|_| still_belongs)
            {
                position = span.positions.end;
                gained.push((transcript.id().clone(), spans.merged(transcript.id(), span)));
            }
        }
        if !gained.is_empty() {
            store::save(&self.db, &self.selection.uid, &gained).await?;
            let mut spans = self.spans.write();
            gained
                .into_iter()
                .for_each(|(session, span)| spans.push(session, span));
            self.wake.send_replace(());
        }
        Ok(())
    }
}

fn baseline(snapshot: &IndexSnapshot) -> Baseline {
    Baseline {
        entries: snapshot.header.facts.total,
        bytes: snapshot.header.fingerprint.len(),
        updated: snapshot.header.facts.updated,
    }
}
