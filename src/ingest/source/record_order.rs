//! Saves the order in which an assembled transcript's records arrived, as eight bytes for each.
//!
//! A store does not always show that order: of two calls, the second may have finished first.
//! These files hold no text, and losing one costs at most a new epoch, so failures are only logged.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    collections::HashSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{ingest::roots::SessionId, support::platform};

pub(super) struct OrderFile(PathBuf);

impl OrderFile {
    /// Two stores may hold copies of one session, so the name has a hash of each.
    pub fn new(folder: &Path, id: &SessionId, store: &Path) -> Self {
        let store = xxh3_64(store.as_os_str().as_encoded_bytes());
        Self(folder.join(format!("{}.{store:016x}", stem(id))))
    }

    pub fn load(&self) -> Vec<u64> {
        let bytes = fs::read(&self.0).unwrap_or_default();
        bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect()
    }

    pub fn append(&self, keys: impl Iterator<Item = u64>) {
        let bytes: Vec<u8> = keys.flat_map(u64::to_le_bytes).collect();
        if !bytes.is_empty()
            && let Err(error) = self.write(&bytes)
        {
            tracing::debug!(path = %self.0.display(), %error, "cannot save the order of records");
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.0
            .parent()
            .map_or(Ok(()), platform::create_private_folder)?;
        let mut options = platform::private_file_options();
        options
            .create(true)
            .append(true)
            .open(&self.0)?
            .write_all(bytes)
    }

    pub fn remove(&self) {
        // There may be no such file, and `remove_orphans` tries again after the next start.
        let _ = fs::remove_file(&self.0);
    }
}

fn stem(id: &SessionId) -> String {
    format!("{:032x}", xxh3_128(id.as_str().as_bytes()))
}

/// Removes the files of the transcripts that are not among those that `known` returns.
pub(super) fn remove_orphans(folder: &Path, known: impl FnOnce() -> Vec<SessionId>) {
    // The files are listed first, so that a transcript which appears meanwhile keeps its own.
    let files: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    if files.is_empty() {
        return;
    }
    let in_use: HashSet<_> = known().iter().map(|id| folder.join(stem(id))).collect();
    for path in files.iter().map(fs::DirEntry::path) {
        if !in_use.contains(&path.with_extension("")) {
            OrderFile(path).remove();
        }
    }
}
