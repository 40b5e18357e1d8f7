//! Reads the status files in which a harness's processes say what they are doing.

use std::collections::HashMap;

use super::processes::{Processes, Source};
use crate::{
    ingest::{
        harness::{self, LiveStatus},
        roots::{FileStat, Location, OpenError, Root, SessionId},
    },
    support::{platform, time::Time},
};

pub(super) struct StatusFileWatcher {
    folders: Vec<Root>,
    files: HashMap<Location, StatusFile>,
    /// The sessions that had a usable status file at the last refresh, and whether each was running.
    was_running: HashMap<SessionId, bool>,
}

struct StatusFile {
    /// The file's stat when it was read, or `None` if it must be read again in any case.
    stat: Option<FileStat>,
    status: LiveStatus,
    /// Whether the process is running, or `None` if this machine cannot tell.
    alive: Option<bool>,
}

impl StatusFileWatcher {
    pub fn new(roots: &[Root]) -> Self {
        Self {
            folders: roots.iter().filter_map(status_folder).collect(),
            files: HashMap::new(),
            was_running: HashMap::new(),
        }
    }

    pub fn refresh(&mut self, processes: &Processes) {
        self.refresh_files();
        let mut running: HashMap<&SessionId, Option<&LiveStatus>> = HashMap::new();
        for file in self.files.values() {
            let Some(is_alive) = file.alive else {
                continue;
            };
            let status = &file.status;
            // If a session has several running processes, the one with the newest status is used.
            let newest = running.entry(&status.session).or_default();
            let is_newer = |other: &LiveStatus| {
                (other.process.since, other.pid) < (status.process.since, status.pid)
            };
            if is_alive && newest.is_none_or(is_newer) {
                *newest = Some(status);
            }
        }
        let mut before = std::mem::take(&mut self.was_running);
        for (session, status) in running {
            match (status, before.remove(session)) {
                (Some(status), _) => processes.set_status(
                    session,
                    Source::StatusFile,
                    status.process.clone(),
                    Some(status.pid),
                ),
                (None, Some(false)) => {}
                (None, _) => processes.set_gone(session, Source::StatusFile),
            }
            self.was_running.insert(session.clone(), status.is_some());
        }
        // A process removes its file as it exits.
        for (session, _) in before.iter().filter(|(_, was_running)| **was_running) {
            processes.set_gone(session, Source::StatusFile);
        }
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
