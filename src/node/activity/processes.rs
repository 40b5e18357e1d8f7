//! Finds out which sessions have a running process, from the status files that a harness writes.

use std::collections::HashMap;

use parking_lot::RwLock;

use crate::{
    ingest::{
        harness::{self, LiveStatus},
        roots::{FileStat, Location, OpenError, Root, SessionId},
    },
    model::Process,
    support::{platform, time::Time},
};

#[derive(Clone, PartialEq)]
pub(super) enum ProcessObservation {
    Running(Process),
    /// The process has ended. The time is when loggia noticed that.
    Gone(Time),
}

/// What was last observed of each session's process.
#[derive(Default)]
pub(super) struct Processes(RwLock<HashMap<SessionId, ProcessObservation>>);

impl Processes {
    pub fn get(&self, session: &SessionId) -> Option<ProcessObservation> {
        self.0.read().get(session).cloned()
    }

    /// Stores each session's running process, or the fact that it has none. Returns the sessions
    /// whose observation changed.
    fn update(&self, running: HashMap<&SessionId, Option<&Process>>) -> Vec<SessionId> {
        let mut known = self.0.write();
        let mut changed = Vec::new();
        for (session, process) in running {
            let observation = match (process, known.get(session)) {
                (Some(process), _) => ProcessObservation::Running(process.clone()),
                (None, Some(ProcessObservation::Gone(_))) => continue,
                (None, _) => ProcessObservation::Gone(Time::now()),
            };
            if known.insert(session.clone(), observation.clone()) != Some(observation) {
                changed.push(session.clone());
            }
        }
        changed
    }
}

/// Keeps [`Processes`] up to date with the status files.
pub(super) struct ProcessWatcher {
    folders: Vec<Root>,
    files: HashMap<Location, StatusFile>,
    /// The sessions that had a usable status file at the last refresh. When such a file
    /// disappears, its process counts as gone.
    sessions_with_file: Vec<SessionId>,
}

struct StatusFile {
    /// The file's stat when it was read, or `None` if it must be read again in any case.
    stat: Option<FileStat>,
    status: LiveStatus,
    /// Whether the process is running, or `None` if this machine cannot tell.
    alive: Option<bool>,
}

impl ProcessWatcher {
    pub fn new(roots: &[Root]) -> Self {
        Self {
            folders: roots.iter().filter_map(status_folder).collect(),
            files: HashMap::new(),
            sessions_with_file: Vec::new(),
        }
    }

    /// Updates `processes`, and returns the sessions whose observation changed.
    pub fn refresh(&mut self, processes: &Processes) -> Vec<SessionId> {
        self.refresh_files();
        let previous_sessions = std::mem::take(&mut self.sessions_with_file);
        let mut running: HashMap<&SessionId, Option<&Process>> =
            previous_sessions.iter().map(|id| (id, None)).collect();
        for file in self.files.values() {
            let Some(is_alive) = file.alive else {
                continue;
            };
            let status = &file.status;
            // If a session has several running processes, the one with the newest status is used.
            let newest = running.entry(&status.session).or_default();
            if is_alive && newest.is_none_or(|other| other.since < status.process.since) {
                *newest = Some(&status.process);
            }
            self.sessions_with_file.push(status.session.clone());
        }
        processes.update(running)
    }

    fn refresh_files(&mut self) {
        let mut previous_files = std::mem::take(&mut self.files);
        for folder in &self.folders {
            let locations = match folder.root_location().children() {
                Ok(locations) => locations,
                Err(OpenError::Missing) => continue,
                // A failure to list the folder does not show that its processes have ended.
                Err(OpenError::Unreadable(_)) => previous_files
                    .keys()
                    .filter(|location| location.root() == folder)
                    .cloned()
                    .collect(),
            };
            for location in locations {
                let previous = previous_files.remove(&location);
                if let Some(file) = refresh_file(&location, previous) {
                    self.files.insert(location, file);
                }
            }
        }
    }
}

fn status_folder(root: &Root) -> Option<Root> {
    let status_files = harness::for_root(root).features().status_files?;
    Some(status_files.status_root(root))
}

/// Reads a status file again if it may have changed, and checks whether its process is running.
fn refresh_file(location: &Location, previous: Option<StatusFile>) -> Option<StatusFile> {
    let stat = location.stat().filter(|stat| stat.is_settled(Time::now()));
    let mut file = match previous {
        Some(previous) if stat.is_some() && previous.stat == stat => previous,
        previous => match read_status(location) {
            Some(status) => StatusFile {
                stat,
                status,
                alive: None,
            },
            // The file may be only half written, so its previous status still stands.
            None => previous?,
        },
    };
    if file.alive != Some(false) {
        file.alive = is_alive(&file.status, location.root());
    }
    Some(file)
}

/// Returns `None` if the file cannot be read or parsed.
fn read_status(location: &Location) -> Option<LiveStatus> {
    let text = location.read_small_file().ok()??;
    let status_files = harness::for_root(location.root()).features().status_files?;
    status_files.parse_status(&text)
}

/// Returns whether the process is running, or `None` if its pid may not be one of this machine's.
fn is_alive(status: &LiveStatus, root: &Root) -> Option<bool> {
    let is_local_pid = match &status.pid_namespace {
        Some(namespace) => platform::pid_namespace().as_ref() == Some(namespace),
        // A root that the user added may belong to a container or to another machine.
        None => !root.is_added(),
    };
    if !is_local_pid {
        return None;
    }
    platform::is_process_running(status.pid, status.start.as_deref())
}
