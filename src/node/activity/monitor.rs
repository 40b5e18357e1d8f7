//! Watches for the changes to a summary that come without a write to its transcript.
//!
//! There are four causes: a title is changed, a process starts, ends or changes its status, another
//! session edits the same file, or enough time passes to change a state. Each such change is
//! recorded in the journal.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{processes::ProcessWatcher, summaries::Summaries, titles::TitleWatcher};
use crate::{
    ingest::roots::SessionId,
    node::catalog::Catalog,
    support::{tasks::Tasks, time::Time},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Reads the processes and titles once before it returns, and then polls them on a new thread.
pub(in crate::node) fn start_monitor(summaries: Arc<Summaries>, tasks: &Tasks) {
    let mut watchers = Watchers {
        processes: ProcessWatcher::new(&summaries.catalog.roots),
        titles: TitleWatcher::new(&summaries.catalog.roots),
    };
    watchers.processes.refresh(&summaries.processes);
    watchers.titles.refresh(&summaries.titles);

    // The mutex lets a restarted thread take over the same watchers.
    let watchers = Mutex::new(watchers);
    tasks.spawn_thread("activity", move || {
        let mut watchers = watchers.lock();
        let mut timers = StateTimers::default();
        loop {
            std::thread::sleep(POLL_INTERVAL);
            let now = Time::now();
            watchers.record_changes(&summaries);
            summaries.refresh_conflicts();
            timers.fire_expired(&summaries.catalog, now);
            timers.reschedule_changed(&summaries, now);
        }
    });
}

struct Watchers {
    processes: ProcessWatcher,
    titles: TitleWatcher,
}

impl Watchers {
    fn record_changes(&mut self, summaries: &Summaries) {
        for session in self.titles.refresh(&summaries.titles) {
            summaries.catalog.journal.record_change(&session);
        }
        for session in self.processes.refresh(&summaries.processes) {
            tracing::debug!(%session, "a session's process changed");
            record_process_change(&summaries.catalog, &session);
        }
    }
}

/// Records a change to a top-level session and to all its subagents, which share its process.
fn record_process_change(catalog: &Catalog, session: &SessionId) {
    let top = catalog.get(session.as_str());
    let Some(top) = top.filter(|top| top.is_top_level()) else {
        return;
    };
    let mut pending = vec![top];
    while let Some(transcript) = pending.pop() {
        catalog.journal.record_change(transcript.id());
        pending.extend(catalog.children(transcript.id().as_str()));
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
