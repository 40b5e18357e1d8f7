//! Which sessions have a running harness, by the status files that it keeps.

use std::collections::HashMap;

use parking_lot::RwLock;
use rustix::{
    io::Errno,
    process::{Pid, test_kill_process},
};

use crate::{
    ingest::{
        harness::{
            LiveStatus, {self},
        },
        roots::{FileStat, Location, OpenError, Root, SessionId},
    },
    model::Process,
    support::time::Time,
};

const STATUS_FILE_LIMIT: u64 = 1 << 20;

#[derive(Clone, PartialEq)]
pub(super) enum ProcessObservation {
    Running(Process),
    /// When that was noticed.
    Gone(Time),
}

#[derive(Default)]
pub(super) struct Processes(RwLock<HashMap<SessionId, ProcessObservation>>);

impl Processes {
    pub fn of(&self, session: &SessionId) -> Option<ProcessObservation> {
        self.0.read().get(session).cloned()
    }
}

/// Reads the status files, and remembers them between looks.
pub(super) struct ProcessWatcher {
    folders: Vec<Root>,
    files: HashMap<Location, StatusFile>,
    /// Those that a file spoke for at the last look.
    named: Vec<SessionId>,
}

struct StatusFile {
    /// `None` if it must be read again whatever its stamp.
    stat: Option<FileStat>,
    status: LiveStatus,
    /// `None` where this machine cannot tell.
    alive: Option<bool>,
}

impl ProcessWatcher {
    pub fn new(roots: &[Root]) -> Self {
        let folders = roots
            .iter()
            .filter_map(|root| {
                Some(
                    harness::for_root(root)
                        .features()
                        .status_files?
                        .status_root(root),
                )
            })
            .collect();
        Self {
            folders,
            files: HashMap::new(),
            named: Vec::new(),
        }
    }

    /// Gives the sessions whose sightings changed.
    pub fn refresh(&mut self, processes: &Processes) -> Vec<SessionId> {
        self.read_files();
        let before = std::mem::take(&mut self.named);
        let mut running: HashMap<&SessionId, Option<&Process>> =
            before.iter().map(|id| (id, None)).collect();
        for StatusFile { status, alive, .. } in
            self.files.values().filter(|file| file.alive.is_some())
        {
            let latest = running.entry(&status.session).or_default();
            if *alive == Some(true) && latest.is_none_or(|other| other.since < status.process.since)
            {
                *latest = Some(&status.process);
            }
            self.named.push(status.session.clone());
        }
        let (mut known, mut changed) = (processes.0.write(), Vec::new());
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

    fn read_files(&mut self) {
        let mut before = std::mem::take(&mut self.files);
        for folder in &self.folders {
            let places = match folder.top().children() {
                Ok(places) => places,
                Err(OpenError::Missing) => continue,
                Err(OpenError::Unreadable(_)) => before
                    .keys()
                    .filter(|place| place.root() == folder)
                    .cloned()
                    .collect(),
            };
            for place in places {
                let known = before.remove(&place);
                self.files
                    .extend(read(&place, known).map(|file| (place, file)));
            }
        }
    }
}

fn read(place: &Location, known: Option<StatusFile>) -> Option<StatusFile> {
    let stat = place.stat().filter(|stat| stat.is_settled(Time::now()));
    let mut file = match known {
        Some(known) if stat.is_some() && known.stat == stat => known,
        known => {
            let text = place
                .open()
                .ok()
                .and_then(|opened| opened.text(STATUS_FILE_LIMIT).ok());
            let status = text.and_then(|text| {
                harness::for_root(place.root())
                    .features()
                    .status_files?
                    .parse_status(&text)
            });
            // One that is half written still says what it said.
            let fresh = status.map(|status| StatusFile {
                stat,
                status,
                alive: None,
            });
            fresh.or(known)?
        }
    };
    if file.alive != Some(false) {
        file.alive = is_alive(&file.status, place.root());
    }
    Some(file)
}

/// A root that was added may be a container's or another machine's, unless the file says otherwise.
fn is_alive(status: &LiveStatus, root: &Root) -> Option<bool> {
    match &status.pid_namespace {
        Some(theirs) if pid_namespace().as_ref() != Some(theirs) => return None,
        None if root.is_added() => return None,
        _ => {}
    }
    let exists = test_kill_process(Pid::from_raw(status.pid)?) != Err(Errno::SRCH);
    Some(exists && is_same_process(status).unwrap_or(true))
}

#[cfg(not(target_os = "linux"))]
fn pid_namespace() -> Option<String> {
    None
}

#[cfg(not(target_os = "linux"))]
fn is_same_process(_: &LiveStatus) -> Option<bool> {
    None
}

#[cfg(target_os = "linux")]
fn pid_namespace() -> Option<String> {
    std::fs::read_link("/proc/self/ns/pid")
        .ok()?
        .into_os_string()
        .into_string()
        .ok()
}

/// A pid is used again, but not with the same start time. `None` where that cannot be told.
#[cfg(target_os = "linux")]
#[expect(
    clippy::disallowed_methods,
    reason = "it is the kernel's file, named by a number"
)]
fn is_same_process(status: &LiveStatus) -> Option<bool> {
    let stat = std::fs::read(format!("/proc/{}/stat", status.pid)).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The fields from the third on follow the program's name, which may hold anything.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let (state, start) = (fields.next()?, fields.nth(18)?);
    Some(
        state != "Z"
            && status
                .start
                .as_ref()
                .is_none_or(|recorded| recorded == start),
    )
}
