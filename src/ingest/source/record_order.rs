//! Saves the order in which an assembled transcript's records arrived, as eight bytes for each.
//!
//! A store does not always show that order: of two calls, the second may have finished first.
//! These files hold no text, and losing one costs at most a new epoch, so failures are only logged.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::{ingest::roots::SessionId, support::platform};

pub(super) struct OrderFile(PathBuf);

/// The keys that follow those in the file. After a failure to save them, as on a full disk, they stay
/// here until the next attempt, because a file with keys missing in its middle gives a wrong order.
pub(super) struct UnsavedKeys {
    saved_count: usize,
    keys: Vec<u64>,
}

impl UnsavedKeys {
    pub fn after(saved_count: usize) -> Self {
        Self {
            saved_count,
            keys: Vec::new(),
        }
    }
}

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

    pub fn append(&self, unsaved: &mut UnsavedKeys, keys: impl Iterator<Item = u64>) {
        unsaved.keys.extend(keys);
        if unsaved.keys.is_empty() {
            return;
        }
        match self.write(unsaved) {
            Ok(()) => *unsaved = UnsavedKeys::after(unsaved.saved_count + unsaved.keys.len()),
            Err(error) => {
                tracing::debug!(path = %self.0.display(), %error, "cannot save the order of records")
            }
        }
    }

    /// Writes over whatever part of the keys an earlier attempt left in the file.
    fn write(&self, unsaved: &UnsavedKeys) -> io::Result<()> {
        self.0
            .parent()
            .map_or(Ok(()), platform::create_private_folder)?;
        let mut options = platform::private_file_options();
        let file = options.create(true).truncate(false).open(&self.0)?;
        let bytes = Vec::from_iter(unsaved.keys.iter().flat_map(|key| key.to_le_bytes()));
        let offset = unsaved.saved_count * size_of::<u64>();
        platform::write_all_at(&file, &bytes, offset as u64)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_could_not_be_saved_are_saved_before_later_ones() {
        let folder = tempfile::tempdir().unwrap();
        let order = OrderFile::new(folder.path(), &"a".parse().unwrap(), Path::new("store"));
        let mut unsaved = UnsavedKeys::after(0);
        order.append(&mut unsaved, 1..3);
        let saved = fs::read(&order.0).unwrap();

        // With a folder in the file's place, writing fails.
        order.remove();
        fs::create_dir(&order.0).unwrap();
        order.append(&mut unsaved, 3..5);
        fs::remove_dir(&order.0).unwrap();
        // A failed write can also leave a part of a key.
        fs::write(&order.0, [&saved[..], &[9; 3]].concat()).unwrap();

        order.append(&mut unsaved, 5..7);
        assert_eq!(order.load(), [1, 2, 3, 4, 5, 6]);
    }
}
