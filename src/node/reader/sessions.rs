//! Keeps the index of the node's transcripts up to date with the journal.

use std::{sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};

use crate::{
    model::{Level, NewSession, SessionGroup, SessionIndex},
    node::{
        activity::Summaries,
        catalog::{Catalog, Transcript},
    },
    support::time::Time,
};

/// Requests catch up by themselves. This only keeps the work that is left for them small.
const BACKGROUND_INTERVAL: Duration = Duration::from_millis(250);

pub(in crate::node) struct Sessions {
    catalog: Arc<Catalog>,
    summaries: Arc<Summaries>,
    index: RwLock<SessionIndex<Arc<Transcript>>>,
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    /// The last journal sequence number that the index takes into account.
    seen: u64,
    /// Only the end of the first pass shows which subagents have lost their parents.
    knows_lost_parents: bool,
}

impl Sessions {
    pub fn new(catalog: Arc<Catalog>, summaries: Arc<Summaries>) -> Self {
        Self {
            catalog,
            summaries,
            index: RwLock::default(),
            position: Mutex::default(),
        }
    }

    pub async fn keep_up(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            let sessions = self.clone();
            let seen = tokio::task::spawn_blocking(move || sessions.catch_up()).await?;
            self.catalog.journal.wait_for_change(seen).await;
            tokio::time::sleep(BACKGROUND_INTERVAL).await;
        }
    }

    /// Returns the index, with every change that has been made until now.
    pub(super) fn current(&self) -> &RwLock<SessionIndex<Arc<Transcript>>> {
        self.catch_up();
        &self.index
    }

    fn catch_up(&self) -> u64 {
        let mut position = self.position.lock();
        let finds_orphans = !position.knows_lost_parents && !self.catalog.is_indexing();
        let (mut changed, latest) = self.catalog.journal.changes_since(position.seen);
        if finds_orphans {
            let all = self.catalog.all().into_iter();
            let orphans = all.filter(|transcript| self.catalog.is_orphan(transcript));
            changed.extend(orphans.map(|orphan| orphan.id().clone()));
        }
        let now = Time::now();
        for id in changed {
            let transcript = self.catalog.get(id.as_str());
            match transcript.and_then(|transcript| self.describe(transcript, now)) {
                Some(session) => self.index.write().put(session, now),
                None => self.index.write().remove(id.as_str()),
            }
        }
        if self.index.read().is_mostly_unused() {
            self.rebuild(now);
        }
        position.knows_lost_parents |= finds_orphans;
        position.seen = latest;
        latest
    }

    fn rebuild(&self, now: Time) {
        let mut index = SessionIndex::default();
        let all = self.catalog.all().into_iter();
        for session in all.filter_map(|transcript| self.describe(transcript, now)) {
            index.put(session, now);
        }
        *self.index.write() = index;
    }

    fn describe(
        &self,
        transcript: Arc<Transcript>,
        now: Time,
    ) -> Option<NewSession<Arc<Transcript>>> {
        let snapshot = transcript.snapshot()?;
        let facts = &snapshot.header.facts;
        let level = if transcript.is_top_level() {
            Level::Top
        } else if self.catalog.is_orphan(&transcript) {
            Level::Orphan
        } else {
            Level::Subagent
        };
        // A subagent is neither listed by its state nor counted.
        let live_until = match level {
            Level::Subagent => Time::default(),
            _ => self
                .summaries
                .activity(&transcript, &snapshot, now)
                .live_until(),
        };
        Some(NewSession {
            id: transcript.id().to_shared(),
            group: SessionGroup {
                runtime: transcript.runtime().into(),
                cwd: facts.cwd.as_deref().map(Into::into),
                project: facts.recorded_project().map(Into::into),
                repository: facts.repository,
                level,
            },
            started: facts.started,
            updated: facts.updated,
            live_until,
            text: self.summaries.listed_text(&transcript, &snapshot),
            edited_names: Some(facts.edited.names),
            value: transcript,
        })
    }
}
