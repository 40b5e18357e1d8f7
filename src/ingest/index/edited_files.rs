//! What an index's header knows about the files that its transcript has edited.

use serde::{Deserialize, Serialize};

use super::recent::Recent;
use crate::{
    model::{Directory, EditConflict, EditedNames, MAX_CWD_BYTES},
    support::time::Time,
};

const MAX_RECENT_FILES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct EditedFiles {
    pub names: EditedNames,
    /// The files that were edited lately, each with the time of its last edit.
    recent: Recent<(String, Time), MAX_RECENT_FILES>,
}

impl EditedFiles {
    pub(super) fn add(&mut self, paths: Box<[String]>, cwd: Option<&str>, time: Option<Time>) {
        // Headers stay in memory, so they keep no path of an edit that is too old to conflict.
        let recent_time = time.filter(|time| time.0 > Time::now().0 - EditConflict::WINDOW_MS);
        for path in paths {
            let relative_to = cwd.filter(|_| !Directory::new(&path).is_absolute());
            let joined = relative_to.map(|cwd| Directory::new(cwd).join(&path));
            let path = joined.unwrap_or(path);
            self.names.add(&path);
            if let Some(time) = recent_time.filter(|_| path.len() <= MAX_CWD_BYTES) {
                self.recent.take(|(known, _)| *known == path);
                self.recent.push((path, time));
            }
        }
    }

    /// Lists the files that were edited after `time`. A path may be relative to the session's `cwd`.
    pub fn since(&self, time: Time) -> impl Iterator<Item = &str> {
        let recent = self
            .recent
            .newest_first()
            .filter(move |(_, edited)| *edited > time);
        recent.map(|(path, _)| path.as_str())
    }

    /// Copied history is another session's work, and does not conflict with that session.
    pub(super) fn forget_recent(&mut self) {
        self.recent.clear();
    }
}
