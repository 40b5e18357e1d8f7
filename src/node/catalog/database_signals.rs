//! Carries news of databases from discovery to the thread that follows them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    time::Instant,
};

use parking_lot::{Condvar, Mutex};

use crate::ingest::roots::{Location, database_of_log};

/// Tells the thread which databases there are, and which have been written to.
#[derive(Default)]
pub(super) struct DatabaseSignals {
    files: Mutex<HashMap<PathBuf, Signal>>,
    raised: Condvar,
}

struct Signal {
    file: Location,
    is_written: bool,
}

impl DatabaseSignals {
    pub fn follow(&self, file: &Location) {
        let signal = || Signal {
            file: file.clone(),
            is_written: true,
        };
        self.files
            .lock()
            .entry(file.path().into())
            .or_insert_with(signal);
        self.raised.notify_one();
    }

    /// Reports a filesystem event. Returns false if it is not about a database that is followed.
    ///
    /// A harness may touch the log's metadata as it opens it, which is the worst moment to connect.
    /// So only a change of content is acted on.
    pub fn report_event(&self, path: &Path, is_content: bool) -> bool {
        let mut files = self.files.lock();
        let Some(signal) = files.get_mut(database_of_log(path).unwrap_or(path)) else {
            return false;
        };
        signal.is_written |= is_content;
        self.raised.notify_one();
        true
    }

    /// Waits for a signal or the deadline. Returns each database, and whether it was written to.
    pub fn wait(&self, deadline: Option<Instant>) -> Vec<(Location, bool)> {
        let mut files = self.files.lock();
        let is_quiet =
            |files: &mut HashMap<_, Signal>| !files.values().any(|signal| signal.is_written);
        match deadline {
            Some(deadline) => _ = self.raised.wait_while_until(&mut files, is_quiet, deadline),
            None => self.raised.wait_while(&mut files, |files| files.is_empty()),
        }
        let take =
            |signal: &mut Signal| (signal.file.clone(), std::mem::take(&mut signal.is_written));
        files.values_mut().map(take).collect()
    }

    /// Discovery reports the file again if it comes back. The lock keeps that from being missed.
    pub fn forget_if_gone(&self, file: &Location) -> bool {
        let mut files = self.files.lock();
        !file.exists() && files.remove(file.path()).is_some()
    }
}
