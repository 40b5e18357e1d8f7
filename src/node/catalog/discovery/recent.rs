//! Selects the recently active transcripts and folders, so a poll need not check all of them.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use crate::{ingest::roots::Location, node::catalog::Transcript, support::time::Time};

const MAX_TRANSCRIPTS: usize = 256;
/// New sessions usually appear in a folder directly below a root, so more of those are polled.
const MAX_SHALLOW_FOLDERS: usize = 1024;
const MAX_DEEP_FOLDERS: usize = 256;

#[derive(Default)]
pub(super) struct Recent {
    pub transcripts: Vec<Arc<Transcript>>,
    pub folders: Vec<Location>,
}

impl Recent {
    /// Selects from all transcripts and all folders. Each folder comes with its modification time.
    pub fn select<'a>(
        transcripts: Vec<Arc<Transcript>>,
        folders: impl Iterator<Item = (Time, &'a Location)>,
    ) -> Self {
        let dated = transcripts.into_iter().filter_map(|transcript| {
            let snapshot = transcript
                .snapshot()
                .filter(|_| !transcript.is_in_database())?;
            let last_change = snapshot.appended.max(Some(snapshot.header.stat.modified()));
            Some((last_change, transcript))
        });
        let transcripts = newest(dated.collect(), MAX_TRANSCRIPTS);
        let active_ids: HashSet<&str> = transcripts
            .iter()
            .map(|transcript| transcript.id().as_str())
            .collect();

        let mut selected = Vec::new();
        let mut shallow = Vec::new();
        let mut deep = Vec::new();
        for (modified, folder) in folders {
            let names = folder.names();
            // A new subagent appears below a folder that is named after its session.
            if names.iter().any(|name| active_ids.contains(name)) {
                selected.push(folder);
            } else if names.len() == 1 {
                shallow.push((modified, folder));
            } else {
                deep.push((modified, folder));
            }
        }
        selected.extend(newest(shallow, MAX_SHALLOW_FOLDERS));
        selected.extend(newest(deep, MAX_DEEP_FOLDERS));
        Self {
            transcripts,
            folders: selected.into_iter().cloned().collect(),
        }
    }
}

/// Returns the `count` items with the latest times, in no particular order.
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
