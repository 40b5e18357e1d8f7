//! Opens, identifies and reads a harness's files.

use std::{
    fs::{File, Metadata},
    io,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use rustix::{fs::OFlags, io::Errno};

use crate::support::platform::types::FileVersion;

/// Whether one watch should cover a root and all its folders. On macOS each added watch restarts
/// the stream of events, whereas Linux needs a watch for each folder in any case.
pub(crate) const WATCHES_WHOLE_TREES: bool = cfg!(target_os = "macos");

/// Returns whether the name can mean only the file of exactly that name in its folder.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

/// Returns the options for opening a path that may turn out not to be a regular file.
pub(crate) fn reading_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    // Without `NONBLOCK`, opening a FIFO waits for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    options.read(true).custom_flags(flags.bits() as i32);
    options
}

pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub(crate) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub(crate) fn file_version(file: &File) -> io::Result<FileVersion> {
    file.metadata().map(version_from)
}

/// Returns the version of the file or folder that the path leads to, following links.
pub(crate) fn path_version(path: &Path) -> io::Result<FileVersion> {
    path.metadata().map(version_from)
}

fn version_from(metadata: Metadata) -> FileVersion {
    let nanoseconds = |seconds: i64, fraction| {
        seconds
            .saturating_mul(1_000_000_000)
            .saturating_add(fraction)
    };
    FileVersion {
        is_file: metadata.is_file(),
        len: metadata.len(),
        number: metadata.ino(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
    }
}

/// Returns whether the error shows that the path leads to no regular file or folder.
pub(crate) fn is_missing_file(cause: &io::Error) -> bool {
    const MISSING: [Errno; 7] = [
        Errno::NOENT,
        Errno::NOTDIR,
        Errno::LOOP,
        Errno::NAMETOOLONG,
        Errno::INVAL,
        // Opening a socket gives the first on Linux, and the second on macOS.
        Errno::NXIO,
        Errno::OPNOTSUPP,
    ];
    Errno::from_io_error(cause).is_some_and(|errno| MISSING.contains(&errno))
}

/// Returns whether the process has run out of file descriptors or of memory.
pub(crate) fn is_resource_shortage(cause: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(cause),
        Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)
    )
}
