//! What the functions of every system return.

use std::path::PathBuf;

pub(crate) struct DiskSpace {
    pub total: u64,
    /// The bytes that this process may still use.
    pub free: u64,
}

/// The metadata that tells one file from another, and one state of a file from a later one.
pub(crate) struct FileVersion {
    /// Whether it is a regular file, and not a folder, a pipe or a device.
    pub is_file: bool,
    pub len: u64,
    /// The file's number on its disk, which a rename keeps.
    pub number: u64,
    /// When its content last changed, in nanoseconds since 1970. A program can set this back.
    pub modified: i64,
    /// When its content or its metadata last changed, in nanoseconds since 1970.
    pub changed: i64,
}

/// A file that makes the system start a node when the user logs in.
pub(crate) struct LoginItem {
    pub path: PathBuf,
    pub contents: String,
    /// A link to the file that must also exist.
    pub link: Option<PathBuf>,
}

/// Whether another process holds an exclusive lock on a file.
#[cfg_attr(windows, expect(dead_code, reason = "Windows cannot be asked"))]
pub(crate) enum LockState {
    /// The id of the process is given if the system says it.
    Held(Option<i32>),
    Free,
}
