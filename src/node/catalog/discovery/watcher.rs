//! Watches folders for filesystem events.
//!
//! An event only reports sooner what polling would find anyway. So a lost event or a failed watch
//! costs time, but never a change.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
    event::ModifyKind,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::{node::catalog::Catalog, support::platform::WATCHES_WHOLE_TREES};

/// Some systems allow only 8,192 watches, which the user's other programs need too.
pub(super) const MAX_WATCHES: usize = 4096;

pub(super) struct Watcher {
    /// This is `None` if events are turned off or unavailable.
    backend: Option<RecommendedWatcher>,
    roots: Vec<PathBuf>,
    watched: Arc<Mutex<HashSet<PathBuf>>>,
    has_warned_of_limit: bool,
}

impl Watcher {
    /// Makes a watcher that watches nothing.
    pub fn disabled() -> Self {
        Self {
            backend: None,
            roots: Vec::new(),
            watched: Arc::default(),
            has_warned_of_limit: false,
        }
    }

    /// An event for a known transcript's file schedules a refresh directly, so it never waits for
    /// the discovery thread. Any other path is sent to `unknown_paths`.
    pub fn new(catalog: Arc<Catalog>, unknown_paths: mpsc::SyncSender<PathBuf>) -> Self {
        let runtime = Handle::current();
        let roots = Vec::from_iter(catalog.roots.iter().map(|root| root.path().into()));
        let watched = catalog.watched.clone();
        // A restarted discovery task makes a new watcher, which has none of the old watches.
        watched.lock().clear();
        let handle_event = move |event: notify::Result<Event>| {
            // This runs on notify's own thread, and scheduling a refresh needs the Tokio runtime.
            let _runtime_guard = runtime.enter();
            // The system drops events when its queue overflows, and then sends one that says so.
            let event = match event {
                Ok(event) if !event.need_rescan() => event,
                _ => return make_up_for_lost_events(&catalog),
            };
            let is_content = !matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_)));
            for path in event.paths {
                if catalog.databases.report_event(&path, is_content) {
                    continue;
                }
                let transcripts = catalog.transcripts_at(&path);
                if transcripts.is_empty() && unknown_paths.try_send(path).is_err() {
                    make_up_for_lost_events(&catalog);
                }
                for transcript in transcripts {
                    catalog.schedule_refresh(transcript);
                }
            }
        };
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE);
        let backend = RecommendedWatcher::new(handle_event, config);
        Self {
            backend: backend.inspect_err(warn_events_unavailable).ok(),
            roots,
            watched,
            has_warned_of_limit: false,
        }
    }

    /// Returns whether there are events, and the system has refused no watch.
    pub fn is_working(&self) -> bool {
        self.backend.is_some() && !self.has_warned_of_limit
    }

    /// Watches a folder. Where each folder needs a watch of its own, this does nothing once
    /// `MAX_WATCHES` are in use.
    pub fn watch(&mut self, folder: &Path) {
        let Some(backend) = &mut self.backend else {
            return;
        };
        let mut watched = self.watched.lock();
        if watched.contains(folder) {
            return;
        }
        let outcome = if WATCHES_WHOLE_TREES {
            // Only a root gets a watch. The folders below it are recorded for `doctor`.
            let is_root = self.roots.iter().any(|root| root == folder);
            match folder.parent() {
                _ if is_root => backend.watch(folder, RecursiveMode::Recursive),
                Some(parent) if watched.contains(parent) => Ok(()),
                _ => return,
            }
        } else if watched.len() < MAX_WATCHES {
            backend.watch(folder, RecursiveMode::NonRecursive)
        } else {
            return;
        };
        match outcome {
            Ok(()) => {
                watched.insert(folder.into());
            }
            Err(error) => {
                // Other errors, such as a folder that has just been deleted, are left to polling.
                let reached_system_limit = matches!(error.kind, notify::ErrorKind::MaxFilesWatch);
                if reached_system_limit && !self.has_warned_of_limit {
                    self.has_warned_of_limit = true;
                    warn_events_unavailable(&error);
                }
            }
        }
    }

    pub fn unwatch(&mut self, folder: &Path) {
        if let Some(backend) = &mut self.backend
            && self.watched.lock().remove(folder)
            && (!WATCHES_WHOLE_TREES || self.roots.iter().any(|root| root == folder))
        {
            // This fails if the folder was deleted, which has already removed the watch.
            let _ = backend.unwatch(folder);
        }
    }
}

fn make_up_for_lost_events(catalog: &Catalog) {
    if catalog.rescan.request() {
        tracing::info!("filesystem events were lost, so every file will be checked");
    }
}

fn warn_events_unavailable(error: &notify::Error) {
    tracing::warn!("cannot get filesystem events, so changes show up to a second late: {error}");
}
