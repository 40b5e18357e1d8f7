//! What a file's metadata says about whether it changed.

use serde::{Deserialize, Serialize};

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
}

impl FileStat {
    pub(super) fn from_version(version: FileVersion) -> Self {
        Self {
            len: version.len,
            stored: version.len,
            inode: version.number,
            modified: version.modified,
            changed: version.changed,
        }
    }

    /// Whether appends alone could have turned `earlier` into this.
    pub fn could_be_append_of(&self, earlier: &Self) -> bool {
        self == earlier || (self.inode == earlier.inode && self.len > earlier.len)
    }

    /// Combines the stats of two files that are read as one, with `next` after this one.
    pub fn followed_by(self, next: Self) -> Self {
        Self {
            len: self.len + next.len,
            stored: self.stored + next.stored,
            inode: self.inode.rotate_left(32) ^ next.inode,
            modified: self.modified.max(next.modified),
            changed: self.changed.max(next.changed),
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
        (now.0 - self.changed / 1_000_000).abs() > TIME_RESOLUTION_MS
    }
}
