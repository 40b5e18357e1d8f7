//! The check that runs every second, in case filesystem events are missing.

use std::sync::Arc;

use super::{Descend, Discovery};
use crate::{ingest::roots::Location, node::catalog::Transcript, support::time::Time};

/// While there are events, what has long been quiet is checked in only one of this many polls.
const POLLS_PER_QUIET_CHECK: u64 = 10;
const QUIET_AFTER_MS: i64 = 60 * 60_000;
/// A cleanup or a restore changes many folders at once, and only this many count as active.
const MAX_ACTIVE_FOLDERS: usize = 32;

impl Discovery {
    /// Checks the files and folders that are most likely to have changed.
    pub(super) fn poll(&mut self) {
        self.search_for_missing_files();
        self.update_recent();
        self.polls += 1;
        let checks_all =
            !self.has_events_for_all() || self.polls.is_multiple_of(POLLS_PER_QUIET_CHECK);
        let (since, max_folders) = if checks_all {
            (Time::MIN, usize::MAX)
        } else {
            (Time(Time::now().0 - QUIET_AFTER_MS), MAX_ACTIVE_FOLDERS)
        };
        let changed_folders: Vec<Location> = self
            .root_folders()
            .iter()
            .chain(self.recent.folders_changed_since(since).take(max_folders))
            .filter(|folder| self.may_have_changed(folder))
            .cloned()
            .collect();
        let mut to_check = self.walk(changed_folders.clone(), Descend::NewFolders);
        // A file that was moved or deleted is in no listing, so the walk did not return it.
        for folder in &changed_folders {
            to_check.extend(self.catalog.known.read().below(folder.path()));
        }
        to_check.extend(self.followed_transcripts());
        to_check.extend(self.recent.transcripts_changed_since(since));
        to_check.sort_unstable_by_key(Arc::as_ptr);
        to_check.dedup_by_key(|transcript| Arc::as_ptr(transcript));
        self.refresh_stale(to_check);
    }

    fn update_recent(&mut self) {
        let changed;
        (changed, self.seen) = self.catalog.journal.changes_since(self.seen);
        let has_other_transcripts = self.recent.select_transcripts(&self.catalog, &changed);
        if std::mem::take(&mut self.has_changed_folders) || has_other_transcripts {
            let folders = self.folders.values();
            self.recent
                .select_folders(folders.map(|folder| (folder.stat.modified(), &folder.location)));
        }
    }

    /// Lists every folder once, which adds any of the missing files that have only moved.
    fn search_for_missing_files(&mut self) {
        let missing = self.catalog.missing.take_postponed();
        if missing.is_empty() {
            return;
        }
        let mut found = self.walk(self.root_folders(), Descend::AllFolders);
        found.retain(|transcript| !transcript.has_snapshot());
        self.refresh_stale(found);
        // After a failure to list a folder, they are left to the scan that follows.
        if self.catalog.rescan.is_requested() {
            return;
        }
        tokio::spawn(self.catalog.clone().remove_or_refresh(missing));
    }

    fn may_have_changed(&self, folder: &Location) -> bool {
        match self.folders.get(folder.path()) {
            Some(known) => !known.settled || folder.stat() != Some(known.stat),
            None => folder.stat().is_some(),
        }
    }

    fn followed_transcripts(&self) -> Vec<Arc<Transcript>> {
        let warm = self.catalog.warm.lock();
        warm.iter()
            .filter(|transcript| transcript.is_followed())
            .cloned()
            .collect()
    }
}
