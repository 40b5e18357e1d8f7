//! Finds new files and notices changed ones, on a thread of its own.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use super::{
    Catalog, Transcript,
    watcher::{WATCH_BUDGET, Watcher},
};
use crate::{
    ingest::roots::{FileStat, Location, OpenError, PathRole},
    support::{tasks::Tasks, time::Time},
};

const POLL_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// How many of the most lately changed files, and folders, are polled.
const RECENT: usize = 256;

struct Discovery {
    catalog: Arc<Catalog>,
    watcher: Watcher,
    folders: HashMap<PathBuf, Folder>,
    /// What is polled besides followed files, chosen as of this point in the journal.
    chosen_at: Option<u64>,
    recent_files: Vec<Arc<Transcript>>,
    recent_folders: Vec<Location>,
}

struct Folder {
    location: Location,
    stat: FileStat,
    /// Whether a change since it was listed is sure to have altered `stat`.
    settled: bool,
}

pub(super) fn start(catalog: Arc<Catalog>, poll: bool, tasks: &Tasks) {
    let supervisor = tasks.clone();
    tasks.spawn_thread("discovery", move || {
        let (sender, events) = mpsc::sync_channel(4096);
        let watcher = if poll {
            Watcher::none()
        } else {
            Watcher::new(catalog.clone(), sender.clone())
        };
        let mut discovery = Discovery {
            catalog: catalog.clone(),
            watcher,
            folders: HashMap::new(),
            chosen_at: None,
            recent_files: Vec::new(),
            recent_folders: Vec::new(),
        };
        discovery.start_first_pass(&supervisor);
        discovery.run(&events)
    });
}

impl Discovery {
    fn start_first_pass(&mut self, tasks: &Tasks) {
        let mut found = self.walk(self.tops(), true);
        found.sort_unstable_by(|a, b| a.id().cmp(b.id()));
        found.dedup_by(|a, b| a.id() == b.id());
        let found = found.into_iter().map(|transcript| {
            let stat = transcript.stat().unwrap_or_default();
            (transcript, stat.modified(), stat.len)
        });
        let (catalog, found): (_, Vec<_>) = (self.catalog.clone(), found.collect());
        tasks.spawn("first-pass", move || {
            catalog.clone().first_pass(found.clone())
        });
    }

    fn run(mut self, events: &mpsc::Receiver<PathBuf>) -> ! {
        let (mut polled, mut swept) = (Instant::now(), Instant::now());
        loop {
            let first = events.recv_timeout(POLL_EVERY.saturating_sub(polled.elapsed()));
            let paths: HashSet<PathBuf> = first
                .into_iter()
                .chain(events.try_iter().take(4096))
                .collect();
            paths.iter().for_each(|path| self.notice(path));
            if swept.elapsed() >= SWEEP_EVERY && !self.catalog.is_indexing() {
                self.sweep();
                swept = Instant::now();
            }
            if polled.elapsed() >= POLL_EVERY {
                polled = Instant::now();
                self.poll();
            }
        }
    }

    fn tops(&self) -> Vec<Location> {
        self.catalog.roots.iter().map(|root| root.top()).collect()
    }

    /// Lists these folders and the new ones below them, or with `deep` all below them, a level at a time.
    fn walk(&mut self, mut level: Vec<Location>, deep: bool) -> Vec<Arc<Transcript>> {
        let mut found = Vec::new();
        while !level.is_empty() {
            let places: Vec<Location> = level
                .drain(..)
                .flat_map(|folder| self.list(folder))
                .collect();
            for place in places {
                if place.role() == PathRole::Transcript {
                    found.extend(self.catalog.adopt(place));
                } else if place.leads_to_transcripts()
                    && (deep || !self.folders.contains_key(place.path()))
                {
                    level.push(place);
                }
            }
        }
        found
    }

    fn list(&mut self, location: Location) -> Vec<Location> {
        let (now, stat, path) = (Time::now(), location.stat(), location.path().to_owned());
        let children = location
            .children()
            .inspect_err(|_| self.catalog.note_if_unreadable(&location));
        let Some(stat) = stat.filter(|_| !matches!(children, Err(OpenError::Missing))) else {
            self.watcher.unwatch(&path);
            self.folders.remove(&path);
            return Vec::new();
        };
        if self
            .folders
            .get(&path)
            .is_some_and(|known| !known.stat.is_same_file(&stat))
        {
            self.watcher.unwatch(&path);
        }
        self.watcher.watch(&path);
        let settled = stat.is_settled(now) && children.is_ok();
        if self
            .folders
            .insert(
                path,
                Folder {
                    location,
                    stat,
                    settled,
                },
            )
            .is_none()
        {
            self.chosen_at = None;
        }
        children.unwrap_or_default()
    }

    fn notice(&mut self, path: &Path) {
        let Some(place) = self.catalog.recognise(path) else {
            return;
        };
        let found = match place.role() {
            PathRole::Transcript => self.catalog.adopt(place),
            PathRole::Folder if place.leads_to_transcripts() => {
                // A folder that was removed and made again has lost its watch.
                self.watcher.unwatch(path);
                self.walk(vec![place], false)
            }
            _ => {
                let folder = path.parent().and_then(|folder| self.folders.get(folder));
                self.walk(
                    folder
                        .map(|folder| folder.location.clone())
                        .into_iter()
                        .collect(),
                    false,
                )
            }
        };
        self.look_at(found);
    }

    fn poll(&mut self) {
        let latest = self.catalog.journal.latest();
        if self.chosen_at.replace(latest) != Some(latest) {
            self.choose_recent();
        }
        let has_changed = |folder: &&Location| match self.folders.get(folder.path()) {
            Some(known) => !known.settled || folder.stat() != Some(known.stat),
            None => folder.stat().is_some(),
        };
        let changed: Vec<Location> = self
            .tops()
            .iter()
            .chain(&self.recent_folders)
            .filter(has_changed)
            .cloned()
            .collect();
        let mut due = self.walk(changed.clone(), false);
        let changed: HashSet<&Path> = changed.iter().map(Location::path).collect();
        if !changed.is_empty() {
            // A file that has left a folder is in no listing.
            let may_have_left = |known: &Arc<Transcript>| {
                known
                    .location()
                    .path()
                    .ancestors()
                    .any(|folder| changed.contains(folder))
            };
            due.extend(self.catalog.all().into_iter().filter(may_have_left));
        }
        due.extend(
            self.catalog
                .warm
                .lock()
                .iter()
                .filter(|warm| warm.is_followed())
                .cloned(),
        );
        due.extend(self.recent_files.iter().cloned());
        self.look_at(due);
    }

    fn choose_recent(&mut self) {
        let dated = self.catalog.all().into_iter().filter_map(|transcript| {
            let snapshot = transcript.snapshot()?;
            Some((
                snapshot.appended.max(Some(snapshot.header.stat.modified())),
                transcript,
            ))
        });
        self.recent_files = newest(dated.collect(), RECENT);
        let active: HashSet<&str> = self
            .recent_files
            .iter()
            .map(|transcript| transcript.id().as_str())
            .collect();
        // New sessions appear near the top, and new subagents under their session's name.
        let (mut chosen, rest): (Vec<_>, Vec<_>) = self.folders.values().partition(|folder| {
            folder
                .location
                .names()
                .iter()
                .any(|name| active.contains(name))
        });
        let dated = rest
            .into_iter()
            .map(|folder| (folder.stat.modified(), folder));
        let (shallow, deep) = dated.partition(|(_, folder)| folder.location.names().len() == 1);
        chosen.extend(
            newest(shallow, RECENT * 4)
                .into_iter()
                .chain(newest(deep, RECENT)),
        );
        self.recent_folders = chosen
            .into_iter()
            .map(|folder| folder.location.clone())
            .collect();
    }

    /// Trusts no stamp of a folder, which some mounts never change.
    fn sweep(&mut self) {
        let gone: Vec<Location> = self
            .folders
            .values()
            .map(|folder| &folder.location)
            .filter(|folder| folder.stat().is_none())
            .cloned()
            .collect();
        self.walk([self.tops(), gone].concat(), true);
        if self.folders.len() > WATCH_BUDGET {
            let wanted: HashSet<&Path> = self
                .catalog
                .roots
                .iter()
                .map(|root| root.path())
                .chain(self.recent_folders.iter().map(Location::path))
                .collect();
            self.folders
                .keys()
                .filter(|path| !wanted.contains(path.as_path()))
                .for_each(|path| self.watcher.unwatch(path));
            wanted.into_iter().for_each(|path| self.watcher.watch(path));
        }
        self.look_at(self.catalog.all());
    }

    fn look_at(&self, transcripts: Vec<Arc<Transcript>>) {
        transcripts
            .into_iter()
            .filter(|transcript| transcript.is_stale())
            .for_each(|stale| self.catalog.schedule_refresh(stale));
    }
}

fn newest<K: Ord + Copy, T>(mut dated: Vec<(K, T)>, count: usize) -> Vec<T> {
    if dated.len() > count {
        dated.select_nth_unstable_by_key(count, |(time, _)| Reverse(*time));
    }
    dated
        .into_iter()
        .take(count)
        .map(|(_, item)| item)
        .collect()
}
