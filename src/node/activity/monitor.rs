//! Watches for the changes to a summary that come without a write to its transcript.
//!
//! There are five causes: a title is changed, a process starts, ends or changes its status, a prompt
//! closes, another session edits the same file, or enough time passes to change a state. Each such
//! change is recorded in the journal.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    lock_files::LockFileWatcher, status_files::StatusFileWatcher, summaries::Summaries,
    titles::TitleWatcher,
};
use crate::{
    ingest::roots::SessionId,
    node::catalog::Catalog,
    store::data_dir::DataDir,
    support::{
        error::Result,
        tasks::Tasks,
        time::{Time, until_next_poll},
    },
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const PRUNE_INTERVAL: Duration = Duration::from_secs(60 * 60);

pub(super) struct Monitor {
    summaries: Arc<Summaries>,
    watchers: Mutex<Watchers>,
}

struct Watchers {
    status_files: StatusFileWatcher,
    lock_files: LockFileWatcher,
    titles: TitleWatcher,
}

impl Monitor {
    pub fn new(summaries: Arc<Summaries>) -> Arc<Self> {
        let watchers = Watchers {
            status_files: StatusFileWatcher::new(&summaries.catalog.roots),
            lock_files: LockFileWatcher::default(),
            titles: TitleWatcher::new(&summaries.catalog.roots),
        };
        Arc::new(Self {
            summaries,
            watchers: Mutex::new(watchers),
        })
    }

    /// Polls once before it returns, and then on a new thread.
    pub fn start(self: &Arc<Self>, data_dir: DataDir, tasks: &Tasks) {
        self.poll();
        let monitor = self.clone();
        tasks.spawn_thread("activity", move || monitor.run(&data_dir));
        // A command that has just started the node lists the sessions as soon as they are indexed.
        let monitor = self.clone();
        tokio::spawn(async move {
            monitor.summaries.catalog.wait_for_first_pass().await;
            monitor.poll_now().await
        });
    }

    pub(super) async fn poll_now(self: &Arc<Self>) -> Result<()> {
        let monitor = self.clone();
        Ok(tokio::task::spawn_blocking(move || monitor.poll()).await?)
    }

    fn poll(&self) {
        let summaries = &self.summaries;
        let watchers = &mut *self.watchers.lock();
        for session in watchers.titles.refresh(&summaries.titles) {
            summaries.catalog.journal.record_change(&session);
        }
        watchers.status_files.refresh(&summaries.processes);
        watchers
            .lock_files
            .refresh(&summaries.catalog, &summaries.processes);
        summaries.processes.check_watched();
        summaries.prompts.close_finished();
    }

    fn run(&self, data_dir: &DataDir) -> anyhow::Result<()> {
        let summaries = &self.summaries;
        let mut timers = StateTimers::default();
        let mut next_pruning = Instant::now();
        loop {
            std::thread::sleep(until_next_poll(POLL_INTERVAL));
            let now = Time::now();
            self.poll();
            summaries.refresh_conflicts();
            timers.fire_expired(&summaries.catalog, now);
            timers.reschedule_changed(summaries, now);
            if Instant::now() >= next_pruning {
                next_pruning += PRUNE_INTERVAL;
                summaries.processes.prune();
                if let Err(error) = data_dir.prune_hook_reports() {
                    tracing::warn!("cannot delete the hooks' old reports: {error}");
                }
            }
        }
    }
}

/// The times at which transcripts will change state if nothing more is written to them.
#[derive(Default)]
struct StateTimers {
    deadlines: HashMap<SessionId, Time>,
    /// No deadline is earlier than this, so most polls need not go through `deadlines`.
    earliest: Option<Time>,
    /// The last journal sequence number that `deadlines` takes into account.
    seen: u64,
}

impl StateTimers {
    /// Records a change to each transcript whose deadline has passed.
    fn fire_expired(&mut self, catalog: &Catalog, now: Time) {
        if self.earliest.is_none_or(|earliest| earliest > now) {
            return;
        }
        for (id, _) in self.deadlines.extract_if(|_, deadline| *deadline <= now) {
            if let Some(transcript) = catalog.get(id.as_str()) {
                catalog.record_change(&transcript);
            }
        }
        self.earliest = self.deadlines.values().copied().min();
    }

    /// Sets a new deadline for each transcript that changed since the last call.
    fn reschedule_changed(&mut self, summaries: &Summaries, now: Time) {
        let (changed, latest) = summaries.catalog.journal.changes_since(self.seen);
        self.seen = latest;
        for id in changed {
            let Some(deadline) = next_state_change(summaries, &id, now) else {
                self.deadlines.remove(&id);
                continue;
            };
            if self.earliest.is_none_or(|earliest| deadline < earliest) {
                self.earliest = Some(deadline);
            }
            self.deadlines.insert(id, deadline);
        }
    }
}

/// Returns when the passing of time will next change a transcript's state.
fn next_state_change(summaries: &Summaries, id: &SessionId, now: Time) -> Option<Time> {
    let transcript = summaries.catalog.get(id.as_str())?;
    let snapshot = transcript.snapshot()?;
    // Followers may have been sent the summary as early as the previous poll. Start from before
    // that poll, so that a deadline which has passed since then still fires.
    let before_previous_poll = Time(now.0 - 2 * POLL_INTERVAL.as_millis() as i64);
    let from = before_previous_poll.max(snapshot.last_entry());
    summaries
        .activity(&transcript, &snapshot, now)
        .next_change(from, summaries.stuck_after)
}
