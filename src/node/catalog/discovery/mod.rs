//! Finds new files and notices changed ones, on a thread of its own.
//!
//! After a first walk of all the roots, three mechanisms back each other up:
//!
//! - Filesystem events, from `watcher`, are immediate but can be lost or unavailable.
//! - A `poll`, every second, checks followed transcripts and what `recent` selects.
//! - A full scan lists every folder and checks every transcript. It runs every 30 seconds, or less
//!   often if it takes long. It also runs at the next poll after events were lost, or files could not
//!   be opened.
//!
//! Discovery only adds transcripts to the catalog and schedules refreshes. It does no indexing.

mod poll;
mod recent;
mod watcher;

use std::{
    collections::{HashSet, VecDeque},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use foldhash::HashMap;
use rayon::prelude::*;
use recent::Recent;
use watcher::{MAX_WATCHES, Watcher};

use super::{Catalog, Transcript, first_pass::PendingTranscript};
use crate::{
    ingest::{
        roots::{FileStat, Location, OpenError, PathRole},
        source::{companions_of, is_database},
    },
    support::{
        platform::WATCHES_WHOLE_TREES,
        tasks::Tasks,
        time::{Time, until_next_poll},
    },
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const MIN_FULL_SCAN_PAUSE: Duration = Duration::from_secs(30);
const MAX_FULL_SCAN_PAUSE: Duration = Duration::from_secs(10 * 60);
/// The pause after a full scan is this many times as long as the scan took.
const PAUSE_FACTOR_WITH_EVENTS: u32 = 3000;
const PAUSE_FACTOR_WITHOUT_EVENTS: u32 = 100;
const COMPANION_WATCH_TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// Events beyond this many are dropped, and a full scan finds their changes instead.
const MAX_QUEUED_EVENTS: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum ChangeDetection {
    EventsAndPolling,
    PollingOnly,
}

/// Which subfolders a walk goes into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Descend {
    AllFolders,
    NewFolders,
}

struct Discovery {
    catalog: Arc<Catalog>,
    watcher: Watcher,
    /// Every folder that has been listed and is not known to be gone.
    folders: HashMap<PathBuf, Folder>,
    /// The watched folders that belong to one transcript, each with when that last changed.
    companion_folders: HashMap<Location, Instant>,
    recent: Recent,
    /// The last journal sequence number that `recent` takes into account.
    seen: u64,
    /// Whether a listing has found a new or modified folder since `recent` last selected folders.
    has_changed_folders: bool,
    polls: u64,
}

struct Folder {
    location: Location,
    /// The folder's stat just before it was last listed.
    stat: FileStat,
    /// Whether the listing succeeded, and any change since then is sure to have altered `stat`.
    settled: bool,
}

/// Starts the discovery thread, which in turn starts the first pass.
pub(super) fn start(catalog: Arc<Catalog>, detection: ChangeDetection, tasks: &Tasks) {
    let supervisor = tasks.clone();
    tasks.spawn_thread("discovery", move || {
        // `sender` lives as long as the thread. Without it, waiting for events would fail at once
        // when there is no watcher, and the loop would spin.
        let (sender, events) = mpsc::sync_channel(MAX_QUEUED_EVENTS);
        let watcher = match detection {
            ChangeDetection::EventsAndPolling => Watcher::new(catalog.clone(), sender.clone()),
            ChangeDetection::PollingOnly => Watcher::disabled(),
        };
        let mut discovery = Discovery {
            catalog: catalog.clone(),
            watcher,
            folders: HashMap::default(),
            companion_folders: HashMap::default(),
            recent: Recent::default(),
            seen: 0,
            has_changed_folders: false,
            polls: 0,
        };
        discovery.start_first_pass(&supervisor);
        discovery.run(&events)
    });
}

impl Discovery {
    fn start_first_pass(&mut self, tasks: &Tasks) {
        let mut found = self.walk(self.root_folders(), Descend::AllFolders);
        // A transcript with several files is found once for each.
        found.sort_unstable_by(|a, b| a.id().cmp(b.id()));
        found.dedup_by(|a, b| a.id() == b.id());
        let pending: Vec<_> = found.into_par_iter().map(PendingTranscript::new).collect();
        let catalog = self.catalog.clone();
        tasks.spawn("first-pass", move || {
            catalog.clone().run_first_pass(pending.clone())
        });
    }

    fn run(mut self, events: &mpsc::Receiver<PathBuf>) -> ! {
        let mut next_poll = Instant::now() + until_next_poll(POLL_INTERVAL);
        let mut next_full_scan = Instant::now() + MIN_FULL_SCAN_PAUSE;
        loop {
            // Wait for an event or the next poll, and then take the queued events as one batch.
            let first = events.recv_timeout(next_poll.saturating_duration_since(Instant::now()));
            let queued = events.try_iter().take(MAX_QUEUED_EVENTS);
            let paths: HashSet<PathBuf> = first.into_iter().chain(queued).collect();
            for path in &paths {
                self.handle_event(path);
            }
            let now = Instant::now();
            if now >= next_full_scan && !self.catalog.is_indexing() {
                self.full_scan();
                next_full_scan = Instant::now() + self.pause_after_full_scan(now.elapsed());
            }
            if Instant::now() >= next_poll {
                next_poll = if self.catalog.rescan.advance() {
                    self.full_scan();
                    // The catalog counts as incomplete until then, while the scan's refreshes run.
                    Instant::now() + POLL_INTERVAL
                } else {
                    Instant::now() + until_next_poll(POLL_INTERVAL)
                };
                self.poll();
            }
        }
    }

    fn has_events_for_all(&self) -> bool {
        self.watcher.is_working() && (WATCHES_WHOLE_TREES || self.folders.len() <= MAX_WATCHES)
    }

    fn pause_after_full_scan(&self, took: Duration) -> Duration {
        let factor = if self.has_events_for_all() {
            PAUSE_FACTOR_WITH_EVENTS
        } else {
            PAUSE_FACTOR_WITHOUT_EVENTS
        };
        (took * factor).clamp(MIN_FULL_SCAN_PAUSE, MAX_FULL_SCAN_PAUSE)
    }

    fn root_folders(&self) -> Vec<Location> {
        self.catalog
            .roots
            .iter()
            .map(|root| root.root_location())
            .collect()
    }

    /// Lists the folders and their subfolders, breadth first. It adds the transcripts
    /// that it finds to the catalog, and returns them whether or not they are new.
    fn walk(&mut self, folders: Vec<Location>, descend: Descend) -> Vec<Arc<Transcript>> {
        let mut found = Vec::new();
        let mut unlisted = VecDeque::from(folders);
        while let Some(folder) = unlisted.pop_front() {
            for child in self.list_folder(folder) {
                if child.role() == PathRole::Transcript {
                    found.extend(self.add_file(child));
                } else if child.leads_to_transcripts()
                    && (descend == Descend::AllFolders || !self.folders.contains_key(child.path()))
                {
                    unlisted.push_back(child);
                }
            }
        }
        found
    }

    fn add_file(&self, file: Location) -> Vec<Arc<Transcript>> {
        let found = self.catalog.add_file(file.clone());
        if is_database(&file) && file.exists() {
            self.catalog.databases.follow(&file);
        }
        found
    }

    /// Returns a folder's children, and remembers and watches the folder. A folder that is gone
    /// is forgotten.
    fn list_folder(&mut self, location: Location) -> Vec<Location> {
        // The time and the stat come first, so a change during the listing is noticed later.
        let now = Time::now();
        let stat = location.stat();
        let path = location.path().to_owned();
        let children = location.children();
        if let Err(OpenError::Unreadable(cause)) = &children {
            self.catalog.record_failure(&location, cause);
        }
        let is_missing = matches!(children, Err(OpenError::Missing));
        let Some(stat) = stat.filter(|_| !is_missing) else {
            self.watcher.unwatch(&path);
            self.folders.remove(&path);
            return Vec::new();
        };
        // If another folder has taken this path, the watch is still on the old one.
        if let Some(known) = self.folders.get(&path)
            && !known.stat.is_same_file(&stat)
        {
            self.watcher.unwatch(&path);
        }
        self.watcher.watch(&path);
        let folder = Folder {
            location,
            stat,
            settled: stat.is_settled(now) && children.is_ok(),
        };
        let earlier = self.folders.insert(path, folder);
        self.has_changed_folders |= earlier.is_none_or(|earlier| earlier.stat != stat);
        children.unwrap_or_default()
    }

    /// Handles a filesystem event for a path that is not the file of a known transcript.
    fn handle_event(&mut self, path: &Path) {
        let Some(location) = self.catalog.locate(path) else {
            return;
        };
        let found = match location.role() {
            PathRole::Transcript => self.add_file(location),
            PathRole::Folder if location.leads_to_transcripts() => {
                // A folder that was removed and made again has lost its watch.
                self.watcher.unwatch(path);
                self.walk(vec![location], Descend::NewFolders)
            }
            // This may be a side file, so the transcripts nearest to it are checked.
            _ => match path
                .ancestors()
                .skip(1)
                .find_map(|parent| self.folders.get(parent))
            {
                Some(parent) => self.walk(vec![parent.location.clone()], Descend::NewFolders),
                None => return,
            },
        };
        self.refresh_stale(found);
    }

    /// Lists every folder whatever its stat says, because some mounts never update a folder's stat.
    fn full_scan(&mut self) {
        // No walk from a root reaches a deleted folder, and listing it is what forgets it.
        let deleted: Vec<Location> = self
            .folders
            .values()
            .map(|folder| &folder.location)
            .filter(|folder| folder.stat().is_none())
            .cloned()
            .collect();
        self.walk([self.root_folders(), deleted].concat(), Descend::AllFolders);
        if self.folders.len() > MAX_WATCHES && !WATCHES_WHOLE_TREES {
            self.watch_only_recent_folders();
        }
        self.unwatch_quiet_companion_folders();
        self.refresh_stale(self.catalog.all());
    }

    /// Moves the limited number of watches to the roots and the recently active folders.
    fn watch_only_recent_folders(&mut self) {
        let roots = self.catalog.roots.iter().map(|root| root.path());
        let recent = self
            .recent
            .folders_changed_since(Time::MIN)
            .map(Location::path);
        let wanted: HashSet<&Path> = roots.chain(recent).collect();
        for path in self.folders.keys() {
            if !wanted.contains(path.as_path()) {
                self.watcher.unwatch(path);
            }
        }
        for path in wanted {
            self.watcher.watch(path);
        }
    }

    /// The indexed sessions in a database are left out, because one query tells which of them have
    /// changed.
    fn refresh_stale(&mut self, transcripts: Vec<Arc<Transcript>>) {
        for transcript in transcripts {
            let is_left_out = transcript.is_in_database()
                && (transcript.has_snapshot() || self.catalog.is_indexing());
            if is_left_out || !transcript.is_stale() {
                continue;
            }
            if transcript.location().stat().is_some() {
                self.watch_companion_folders(&transcript);
            }
            self.catalog.schedule_refresh(transcript);
        }
    }

    /// No walk enters these folders, so they are watched only while their transcript is changing.
    fn watch_companion_folders(&mut self, transcript: &Transcript) {
        for companion in companions_of(&transcript.location()) {
            if companion.role() == PathRole::Folder {
                self.watcher.watch(companion.path());
                self.companion_folders.insert(companion, Instant::now());
            }
        }
    }

    fn unwatch_quiet_companion_folders(&mut self) {
        let is_quiet = |_: &_, changed: &mut Instant| changed.elapsed() > COMPANION_WATCH_TIMEOUT;
        for (folder, _) in self.companion_folders.extract_if(is_quiet) {
            self.watcher.unwatch(folder.path());
        }
    }
}
