//! Filesystem events. They only bring forward what a poll would find.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::runtime::Handle;

use super::Catalog;

/// Watches are shared with the user's other programs, and some systems give only 8,192.
pub(super) const WATCH_BUDGET: usize = 4096;

pub(super) struct Watcher {
    events: Option<RecommendedWatcher>,
    watched: Arc<parking_lot::Mutex<HashSet<PathBuf>>>,
    warned: bool,
}

impl Watcher {
    pub fn none() -> Self {
        Self {
            events: None,
            watched: Arc::default(),
            warned: false,
        }
    }

    /// A change to a known file is looked at straight away. Any other path goes to `unknown`.
    pub fn new(catalog: Arc<Catalog>, unknown: mpsc::SyncSender<PathBuf>) -> Self {
        let (runtime, watched) = (Handle::current(), catalog.watched.clone());
        // A restarted discovery task makes a new watcher, which has none of the old watches.
        watched.lock().clear();
        let handle = move |event: notify::Result<Event>| {
            let _inside = runtime.enter();
            for path in event.into_iter().flat_map(|event| event.paths) {
                let transcripts = catalog.at(&path);
                if transcripts.is_empty() {
                    let _ = unknown.try_send(path);
                }
                for transcript in transcripts {
                    catalog.schedule_refresh(transcript);
                }
            }
        };
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE);
        let events = RecommendedWatcher::new(handle, config);
        Self {
            events: events.inspect_err(warn).ok(),
            watched,
            warned: false,
        }
    }

    pub fn watch(&mut self, folder: &Path) {
        let Some(events) = &mut self.events else {
            return;
        };
        let mut watched = self.watched.lock();
        if watched.len() < WATCH_BUDGET && !watched.contains(folder) {
            match events.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => drop(watched.insert(folder.into())),
                Err(error)
                    if matches!(error.kind, notify::ErrorKind::MaxFilesWatch)
                        && !std::mem::replace(&mut self.warned, true) =>
                {
                    warn(&error)
                }
                Err(_) => {}
            }
        }
    }

    pub fn unwatch(&mut self, folder: &Path) {
        if let Some(events) = &mut self.events
            && self.watched.lock().remove(folder)
        {
            let _ = events.unwatch(folder);
        }
    }
}

fn warn(error: &notify::Error) {
    tracing::warn!("cannot get filesystem events, so changes show up to a second late: {error}");
}
