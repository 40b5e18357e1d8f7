//! What a file's metadata says about whether it changed.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::{platform::FileVersion, time::Time};

/// Some filesystems record times so coarsely that two changes this close may get the same time.
const TIME_RESOLUTION_MS: i64 = 20;
/// A file that was modified more recently than this may be in the middle of a write.
const WRITE_FINISHES_WITHIN_MS: i64 = 2000;

/// The metadata that is compared to tell whether a file changed. It is stored in checkpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileStat {
    /// The length of the file's records in bytes, after any decompression or conversion.
    pub len: u64,
    /// The size of the file on the disk.
    pub stored: u64,
    inode: u64,
    /// The mtime, in nanoseconds since 1970.
    modified: i64,
    /// The ctime, in nanoseconds since 1970. Unlike the mtime, a program cannot set it back.
    changed: i64,
    /// A hash of the state of whatever else the transcript is read from, such as other files or a
    /// database's rows. It can change while the records stay the same.
    revision: u64,
    /// The latest ctime of those other files.
    companions_changed: i64,
    /// For records that were assembled from a store that changes in place, what identifies them.
    assembled: Option<Assembled>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Assembled {
    /// A hash of all the records.
    pub hash: u64,
    /// This differs each time that the records are assembled from the start.
    pub build: u64,
}

impl FileStat {
    pub(super) fn from_version(version: FileVersion) -> Self {
        Self {
            len: version.len,
            stored: version.len,
            inode: version.number,
            modified: version.modified,
            changed: version.changed,
            ..Self::default()
        }
    }

    /// Makes the stat of one session in a database, which has no times or length of its own.
    pub fn of_session(database: &Self, revision: u64, modified: Time) -> Self {
        Self {
            inode: database.inode,
            modified: modified.0.saturating_mul(1_000_000),
            revision,
            ..Self::default()
        }
    }

    /// Makes the stat depend on other files too. A missing file has `None`.
    pub fn with_companions(mut self, companions: impl IntoIterator<Item = Option<Self>>) -> Self {
        for stat in companions.into_iter().map(Option::unwrap_or_default) {
            let numbers = [
                stat.len,
                stat.inode,
                stat.modified as u64,
                stat.changed as u64,
            ];
            let bytes = numbers.map(u64::to_le_bytes);
            self.revision = xxh3_64_with_seed(bytes.as_flattened(), self.revision);
            self.companions_changed = self.companions_changed.max(stat.changed);
        }
        self
    }

    /// Turns the stat of a store into that of the records which were assembled from it.
    pub fn with_assembled(self, len: u64, assembled: Assembled) -> Self {
        Self {
            len,
            stored: len,
            assembled: Some(assembled),
            ..self
        }
    }

    /// Returns a stat that still changes with the file, but for which any file is the same file.
    pub fn without_identity(self) -> Self {
        Self { inode: 0, ..self }.with_companions([Some(self)])
    }

    /// Whether the store with this stat is still as it was when `records` were read from it.
    pub fn is_source_of(&self, records: &Self) -> bool {
        // A converted file is indexed at its converted length.
        match records.assembled {
            Some(assembled) => self.with_assembled(records.len, assembled) == *records,
            None => self.with_len(records.len) == *records,
        }
    }

    /// Whether appends alone could have turned `earlier` into this.
    pub fn could_be_append_of(&self, earlier: &Self) -> bool {
        let file = |stat: &Self| {
            (
                stat.len,
                stat.stored,
                stat.inode,
                stat.modified,
                stat.changed,
            )
        };
        let grew = self.inode == earlier.inode && self.len > earlier.len;
        match self.assembled.zip(earlier.assembled) {
            Some((now, then)) => now.hash == then.hash || (grew && now.build == then.build),
            None => grew || file(self) == file(earlier),
        }
    }

    /// Combines the stats of two files that are read as one, with `next` after this one.
    pub fn followed_by(self, next: Self) -> Self {
        Self {
            len: self.len + next.len,
            stored: self.stored + next.stored,
            inode: self.inode.rotate_left(32) ^ next.inode,
            modified: self.modified.max(next.modified),
            changed: self.changed.max(next.changed),
            ..next
        }
    }

    pub fn with_len(self, len: u64) -> Self {
        Self { len, ..self }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.inode == other.inode
    }

    /// Whether text that does not parse may only be incomplete, rather than damaged.
    pub fn may_be_half_written(&self) -> bool {
        (Time::now().0 - self.modified().0).abs() < WRITE_FINISHES_WITHIN_MS
    }

    pub fn modified(&self) -> Time {
        Time(self.modified / 1_000_000)
    }

    /// Whether any change after `now` is sure to give a different stat. That is not so just after
    /// a change, when another could get the same time.
    pub fn is_settled(&self, now: Time) -> bool {
        (now.0 - self.changed.max(self.companions_changed) / 1_000_000).abs() > TIME_RESOLUTION_MS
    }
}
