//! What a file's metadata says about whether it changed.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub len: u64,
    inode: u64,
    /// Nanoseconds since 1970.
    modified: i64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let modified =
            metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec());
        Self { len: metadata.len(), inode: metadata.ino(), modified }
    }

    /// Whether appends alone could have turned `earlier` into this.
    pub fn follows(&self, earlier: &Self) -> bool {
        self == earlier || (self.inode == earlier.inode && self.len > earlier.len)
    }
}
