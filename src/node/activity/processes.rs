//! What is known of each session's process, from every source, and across restarts.
//!
//! A session has ended once the last source that spoke of its process says that it has gone.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::process_store::{self, Remembered, WatchedProcess};
use crate::{
    ingest::roots::SessionId,
    model::{Process, ProcessStatus, RunningProcess},
    node::catalog::Catalog,
    store::db::{Db, Durability},
    support::{
        error::Result,
        platform::ProcessIdentity,
        time::{DAY_MS, Time},
    },
};

/// An ending is forgotten after this long. By then silence alone shows that the session has ended.
const REMEMBERED_MS: i64 = 7 * DAY_MS;

/// Where a harness keeps saying that a session is open. The one that says the most comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Daemon,
    StatusFile,
    LockFile,
}

#[derive(Clone, Default, PartialEq)]
struct Known {
    statuses: BTreeMap<Source, Process>,
    /// When a hook last said that a turn had ended.
    turn_ended_at: Option<Time>,
    remembered: Remembered,
}

#[derive(Default)]
pub(super) struct Observation {
    /// This is `None` unless a process is known to be running.
    pub status: Option<Process>,
    pub process: Option<RunningProcess>,
    /// When a process last ended, or a person closed the session.
    pub ended_at: Option<Time>,
    pub is_in_daemon: bool,
}

pub(super) struct Processes {
    catalog: Arc<Catalog>,
    db: Db,
    known: RwLock<HashMap<SessionId, Known>>,
    unsaved: Mutex<HashSet<SessionId>>,
    has_unsaved: Notify,
    /// This keeps an older row from being written after a newer one.
    save_lock: tokio::sync::Mutex<()>,
}

impl Processes {
    pub async fn load(db: Db, catalog: Arc<Catalog>) -> Result<Self> {
        let to_known = |(session, remembered)| {
            let known = Known {
                remembered,
                ..Known::default()
            };
            (session, known)
        };
        let stored = process_store::load(&db).await?;
        Ok(Self {
            known: RwLock::new(stored.into_iter().map(to_known).collect()),
            catalog,
            db,
            unsaved: Mutex::default(),
            has_unsaved: Notify::new(),
            save_lock: tokio::sync::Mutex::default(),
        })
    }

    pub fn get(&self, session: &SessionId) -> Observation {
        let all = self.known.read();
        let Some(known) = all.get(session) else {
            return Observation::default();
        };
        let remembered = &known.remembered;
        let from_hooks = remembered.process.as_ref().map(|_| Process {
            status: known
                .turn_ended_at
                .map_or(ProcessStatus::Other, |_| ProcessStatus::Idle),
            since: known.turn_ended_at,
        });
        Observation {
            status: known.statuses.values().next().cloned().or(from_hooks),
            process: remembered.process.as_ref().map(|process| RunningProcess {
                pid: process.identity.pid,
                tmux_pane: process.tmux_pane.clone(),
            }),
            ended_at: remembered.ended_at.max(remembered.closed_at),
            is_in_daemon: known.statuses.contains_key(&Source::Daemon),
        }
    }

    /// Records that a source shows the session as open, in the process with this id if it says so.
    pub fn set_status(
        &self,
        session: &SessionId,
        source: Source,
        status: Process,
        pid: Option<i32>,
    ) {
        self.change(session, |known| {
            let remembered = &mut known.remembered;
            if known.statuses.insert(source, status).is_none() {
                remembered.ended_at = None;
            }
            let known_pid = remembered
                .process
                .as_ref()
                .map(|process| process.identity.pid);
            if let Some(identity) = pid
                .filter(|_| pid != known_pid)
                .and_then(ProcessIdentity::of)
            {
                // A hook may have named the launcher of this process, which is in the same pane.
                let launcher = remembered
                    .process
                    .take()
                    .filter(|known| known.identity.is_running());
                remembered.process = Some(WatchedProcess {
                    identity,
                    tmux_pane: launcher.and_then(|launcher| launcher.tmux_pane),
                });
            }
        });
    }

    /// Records that a source shows the session's process as gone.
    pub fn set_gone(&self, session: &SessionId, source: Source) {
        self.change(session, |known| {
            known.statuses.remove(&source);
            if known.statuses.is_empty() {
                known.remembered.process = None;
                known.remembered.ended_at = Some(Time::now());
            }
        });
    }

    /// Records that a source no longer says anything about the session.
    pub fn forget_status(&self, session: &SessionId, source: Source) {
        self.change(session, |known| drop(known.statuses.remove(&source)));
    }

    /// Records that a hook ran at this time, so that the session was open then.
    pub fn set_active(&self, session: &SessionId, time: Time, process: Option<WatchedProcess>) {
        self.change(session, |known| {
            let remembered = &mut known.remembered;
            if remembered.ended_at < Some(time) {
                remembered.ended_at = None;
                remembered.process = process.or(remembered.process.take());
            }
        });
    }

    pub fn set_turn_ended(&self, session: &SessionId, time: Time) {
        self.change(session, |known| known.turn_ended_at = Some(time));
    }

    /// Records that a hook said that the session had ended. Its process is still watched, because
    /// it may write another entry as it exits.
    pub fn set_ended(&self, session: &SessionId, time: Time) {
        self.change(session, |known| {
            known.remembered.ended_at = known.remembered.ended_at.max(Some(time));
        });
    }

    /// Ends the other sessions that only a hook had placed in this process, which has moved on.
    pub fn end_others_in(&self, process: &ProcessIdentity, current: &SessionId) {
        self.end_where(|session, known, watched| {
            session != current && watched == process && known.statuses.is_empty()
        });
    }

    /// Ends the sessions whose watched process has exited, and that no source shows as open.
    pub fn check_watched(&self) {
        self.end_where(|_, known, watched| known.statuses.is_empty() && !watched.is_running());
    }

    fn end_where(&self, has_ended: impl Fn(&SessionId, &Known, &ProcessIdentity) -> bool) {
        let ended: Vec<_> = {
            let all = self.known.read();
            let watched = all.iter().filter_map(|(session, known)| {
                let process = &known.remembered.process.as_ref()?.identity;
                has_ended(session, known, process).then(|| (session.clone(), process.clone()))
            });
            watched.collect()
        };
        for (session, process) in ended {
            self.change(&session, |known| {
                let remembered = &mut known.remembered;
                // The session may have been resumed in the meantime.
                if remembered
                    .process
                    .take_if(|watched| watched.identity == process)
                    .is_some()
                {
                    remembered.ended_at = Some(Time::now());
                }
            });
        }
    }

    /// Call this once the statement from `process_store::close` is committed.
    pub fn set_closed(&self, session: &SessionId, time: Time) {
        self.change(session, |known| known.remembered.closed_at = Some(time));
    }

    /// Drops the sessions that ended long ago, or of which nothing is known any more.
    pub fn prune(&self) {
        let oldest = Time(Time::now().0 - REMEMBERED_MS);
        let mut all = self.known.write();
        let dropped = all.extract_if(
            |_,
             Known {
                 statuses,
                 remembered,
                 ..
             }| {
                statuses.is_empty()
                    && remembered.process.is_none()
                    && remembered.ended_at.max(remembered.closed_at) < Some(oldest)
            },
        );
        self.unsaved
            .lock()
            .extend(dropped.map(|(session, _)| session));
        self.has_unsaved.notify_one();
    }

    pub async fn keep_saving(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            self.save().await?;
            self.has_unsaved.notified().await;
        }
    }

    /// Writes what has changed to the database. After a failure, the next call tries again.
    pub async fn save(&self) -> Result<()> {
        let _guard = self.save_lock.lock().await;
        let sessions = std::mem::take(&mut *self.unsaved.lock());
        if sessions.is_empty() {
            return Ok(());
        }
        let statements = {
            let all = self.known.read();
            let to_statement = |session| {
                process_store::save(session, all.get(session).map(|known| &known.remembered))
            };
            sessions.iter().map(to_statement).collect()
        };
        let outcome = self.db.commit(Durability::Crash, statements).await;
        if outcome.is_err() {
            self.unsaved.lock().extend(sessions);
        }
        outcome.map(drop)
    }

    fn change(&self, session: &SessionId, apply: impl FnOnce(&mut Known)) {
        {
            let mut all = self.known.write();
            let known = all.entry(session.clone()).or_default();
            let before = known.clone();
            apply(known);
            if *known == before {
                return;
            }
            if known.remembered != before.remembered {
                self.unsaved.lock().insert(session.clone());
                self.has_unsaved.notify_one();
            }
        }
        tracing::debug!(%session, "a session's process changed");
        self.record_change(session);
    }

    /// Records a change to a session and to all its subagents, which share its process.
    fn record_change(&self, session: &SessionId) {
        let top = self.catalog.get(session.as_str());
        let mut pending = Vec::from_iter(top.filter(|top| top.is_top_level()));
        while let Some(transcript) = pending.pop() {
            self.catalog.journal.record_change(transcript.id());
            pending.extend(self.catalog.children(transcript.id().as_str()));
        }
    }
}
