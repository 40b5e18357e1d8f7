//! Selects the recently active transcripts and folders, so a poll need not check all of them.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use crate::{
    ingest::roots::{Location, SessionId},
    node::catalog::{Catalog, Transcript},
    support::time::Time,
};

const MAX_TRANSCRIPTS: usize = 256;
/// New sessions usually appear in a folder directly below a root, so more of those are polled.
const MAX_SHALLOW_FOLDERS: usize = 1024;
const MAX_DEEP_FOLDERS: usize = 256;

#[derive(Default)]
pub(super) struct Recent {
    /// Each comes with the time of its last change.
    transcripts: Vec<(Time, Arc<Transcript>)>,
    /// Each comes with its modification time, and the newest is first.
    folders: Vec<(Time, Location)>,
}

impl Recent {
    /// Takes in the transcripts that have changed. Returns whether others are now selected.
    pub fn select_transcripts(&mut self, catalog: &Catalog, changed: &[SessionId]) -> bool {
        if changed.is_empty() {
            return false;
        }
        let before = self.ids();
        let ids: HashSet<_> = before.iter().chain(changed).collect();
        let mut candidates: Vec<_> = ids
            .iter()
            .filter_map(|id| catalog.get(id.as_str()))
            .collect();
        // The place of a deleted transcript goes to one that has not changed.
        if before.iter().any(|id| catalog.get(id.as_str()).is_none()) {
            candidates = catalog.all();
        }
        let dated = candidates.into_iter().filter_map(|transcript| {
            let snapshot = transcript
                .snapshot()
                .filter(|_| !transcript.is_in_database())?;
            let modified = snapshot.header.stat.modified();
            Some((
                modified.max(snapshot.appended.unwrap_or(modified)),
                transcript,
            ))
        });
        self.transcripts = newest(dated.collect(), MAX_TRANSCRIPTS);
        self.ids() != before
    }

    fn ids(&self) -> HashSet<SessionId> {
        let transcripts = self.transcripts.iter();
        transcripts
            .map(|(_, transcript)| transcript.id().clone())
            .collect()
    }

    pub fn transcripts_changed_since(&self, time: Time) -> impl Iterator<Item = Arc<Transcript>> {
        let changed = self
            .transcripts
            .iter()
            .filter(move |(last, _)| *last >= time);
        changed.map(|(_, transcript)| transcript.clone())
    }

    /// Lists the selected folders that were modified at or after `time`, newest first.
    pub fn folders_changed_since(&self, time: Time) -> impl Iterator<Item = &Location> {
        let changed = self
            .folders
            .iter()
            .take_while(move |(last, _)| *last >= time);
        changed.map(|(_, folder)| folder)
    }

    /// Selects from all folders, each of which comes with its modification time.
    pub fn select_folders<'a>(&mut self, folders: impl Iterator<Item = (Time, &'a Location)>) {
        let active_ids = self.ids();
        let mut selected = Vec::new();
        let mut shallow = Vec::new();
        let mut deep = Vec::new();
        for (modified, folder) in folders {
            let names = folder.names();
            // A new subagent appears below a folder that is named after its session.
            if names.iter().any(|name| active_ids.contains(*name)) {
                selected.push((modified, folder));
            } else if names.len() == 1 {
                shallow.push((modified, folder));
            } else {
                deep.push((modified, folder));
            }
        }
        selected.extend(newest(shallow, MAX_SHALLOW_FOLDERS));
        selected.extend(newest(deep, MAX_DEEP_FOLDERS));
        selected.sort_unstable_by_key(|(modified, _)| Reverse(*modified));
        self.folders = selected
            .into_iter()
            .map(|(modified, folder)| (modified, folder.clone()))
            .collect();
    }
}

/// Returns the `count` items with the latest times, in no particular order.
fn newest<T>(mut dated: Vec<(Time, T)>, count: usize) -> Vec<(Time, T)> {
    if dated.len() > count {
        dated.select_nth_unstable_by_key(count, |(time, _)| Reverse(*time));
        dated.truncate(count);
        dated.shrink_to_fit();
    }
    dated
}
