//! Finds out which sessions are open from the lock files that some harnesses keep.
//!
//! Only the sessions that are open, have just changed, or have a new lock file are looked at.

use std::collections::{HashMap, HashSet};

use super::processes::{Processes, Source};
use crate::{
    ingest::{
        harness::{self, PidFiles, WriterLocks},
        roots::{Location, Root, SessionId},
    },
    model::{ABANDONED_AFTER_MS, Process, ProcessStatus},
    node::catalog::{Catalog, Transcript},
    support::{
        platform::{self, LockState, ProcessInfo},
        time::Time,
    },
};

const LOCK_SUFFIX: &str = ".lock";
/// A process's start is known only to a second or two.
const START_TOLERANCE_MS: i64 = 3000;

/// What a session's lock files show.
enum Finding {
    /// It is open, in the process with this id if the system says so.
    Held(Option<i32>),
    /// This file was left by a process that is not running here.
    Stale(Location),
    /// No process can have the session open.
    Released,
    /// There is no lock, which shows something only if there was one before.
    Absent,
}

#[derive(Default)]
pub(super) struct LockFileWatcher {
    /// The sessions that were open at the last refresh, with their process ids.
    held: HashMap<SessionId, Option<i32>>,
    /// The sessions whose lock files could not be read at the last refresh.
    unchecked: HashSet<SessionId>,
    /// A stale file ends its session only once. Its process may be running in a container, and
    /// the session's next entry then shows that.
    stale: HashMap<SessionId, Location>,
    /// The last journal sequence number that has been taken into account.
    seen: u64,
}

impl LockFileWatcher {
    pub fn refresh(&mut self, catalog: &Catalog, processes: &Processes) {
        let (changed, latest) = catalog.journal.changes_since(self.seen);
        self.seen = latest;
        let mut sessions = std::mem::take(&mut self.unchecked);
        sessions.extend(changed);
        sessions.extend(self.held.keys().cloned());
        let locked = catalog.roots.iter().flat_map(sessions_with_writer_lock);
        sessions.extend(locked.filter(|id| !self.stale.contains_key(id)));
        for id in sessions {
            let transcript = catalog.get(id.as_str());
            // A root that the user added may belong to a container or to another machine.
            let transcript = transcript
                .filter(|found| found.is_top_level() && !found.location().root().is_added());
            let Some(transcript) = transcript else {
                self.stale.remove(&id);
                if self.held.remove(&id).is_some() {
                    processes.forget_status(&id, Source::LockFile);
                }
                continue;
            };
            let holder = self
                .held
                .get(&id)
                .copied()
                .flatten()
                .filter(|pid| is_running(*pid));
            let features = transcript.harness.features();
            let finding = match (features.writer_locks, features.pid_files) {
                (Some(locks), _) => inspect_writer_lock(&transcript, locks, holder),
                (_, Some(files)) => inspect_pid_files(&transcript, files, holder),
                (None, None) => continue,
            };
            match finding {
                Some(finding) => self.apply(&transcript, finding, processes),
                None => drop(self.unchecked.insert(id)),
            }
        }
    }

    fn apply(&mut self, transcript: &Transcript, finding: Finding, processes: &Processes) {
        let id = transcript.id();
        let was_held = self.held.remove(id).is_some();
        let earlier_stale_file = self.stale.remove(id);
        let shows_an_end = match finding {
            Finding::Held(pid) => {
                self.held.insert(id.clone(), pid);
                let status = Process {
                    status: ProcessStatus::Other,
                    since: None,
                };
                return processes.set_status(id, Source::LockFile, status, pid);
            }
            Finding::Stale(file) => {
                self.stale.insert(id.clone(), file.clone());
                earlier_stale_file != Some(file)
            }
            Finding::Released => true,
            Finding::Absent => false,
        };
        let last_entry = transcript.snapshot().map(|snapshot| snapshot.last_entry());
        let is_recent = last_entry > Some(Time(Time::now().0 - ABANDONED_AFTER_MS));
        let observed = processes.get(id);
        let is_known = observed.ended_at >= last_entry || observed.is_in_daemon;
        if was_held || (shows_an_end && is_recent && !is_known) {
            processes.set_gone(id, Source::LockFile);
        }
    }
}

fn is_running(pid: i32) -> bool {
    platform::is_process_running(pid, None) == Some(true)
}

/// Returns `None` if the files cannot be read at present. `holder` is the process that had the
/// session at the last refresh, if it is still running.
fn inspect_pid_files(
    transcript: &Transcript,
    pid_files: &dyn PidFiles,
    holder: Option<i32>,
) -> Option<Finding> {
    let mut finding = Finding::Absent;
    let files = pid_files.pid_files(&transcript.location()).ok()?;
    for (file, pid) in files.into_iter().filter(|(_, pid)| *pid > 0) {
        if holder == Some(pid) || (is_running(pid) && is_older_than_file(pid, &file)) {
            return Some(Finding::Held(Some(pid)));
        }
        finding = Finding::Stale(file);
    }
    Some(finding)
}

/// After a restart of the machine, the id in an old file may belong to a newer process.
fn is_older_than_file(pid: i32, file: &Location) -> bool {
    let times = ProcessInfo::of(pid).zip(file.stat());
    times.is_none_or(|(process, stat)| process.started.0 <= stat.modified().0 + START_TOLERANCE_MS)
}

/// Like [`inspect_pid_files`], for a file that is locked.
fn inspect_writer_lock(
    transcript: &Transcript,
    locks: &dyn WriterLocks,
    holder: Option<i32>,
) -> Option<Finding> {
    let folder = locks.locks_root(transcript.location().root());
    let Some(file) = folder.locate(&[format!("{}{LOCK_SUFFIX}", transcript.id())]) else {
        return Some(Finding::Absent);
    };
    let Some(lock) = file.open_if_available().ok()? else {
        let snapshot = transcript.snapshot();
        let version = snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.header.facts.version.as_deref());
        let would_be_there = version.is_some_and(|version| locks.always_locks(version))
            && folder.root_location().stat().is_some()
            && file.stat().is_none();
        return Some(if would_be_there {
            Finding::Released
        } else {
            Finding::Absent
        });
    };
    // The harness removes the file as it releases the lock, and asking the system is slow.
    if holder.is_some() {
        return Some(Finding::Held(holder));
    }
    match platform::lock_state(&lock.file) {
        Ok(LockState::Held(pid)) => Some(Finding::Held(pid)),
        Ok(LockState::Free) => Some(Finding::Stale(file)),
        Err(error) if platform::is_resource_shortage(&error) => None,
        Err(_) => Some(Finding::Absent),
    }
}

/// A session that is resumed takes its lock before it writes anything.
fn sessions_with_writer_lock(root: &Root) -> Vec<SessionId> {
    let Some(locks) = harness::for_root(root).features().writer_locks else {
        return Vec::new();
    };
    // The sessions that are known to be open are checked whether or not this list can be read.
    let files = locks
        .locks_root(root)
        .root_location()
        .children()
        .unwrap_or_default();
    let to_session = |file: &Location| file.name().strip_suffix(LOCK_SUFFIX)?.parse().ok();
    files.iter().filter_map(to_session).collect()
}
