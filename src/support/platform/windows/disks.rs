//! Finds out how full a disk is, and whether it is on another machine.

use std::{
    io,
    path::{Component, Path, Prefix},
    ptr::null_mut,
};

use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use super::calls::{check, wide};
use crate::support::platform::types::DiskSpace;

pub(crate) fn disk_space(path: &Path) -> io::Result<DiskSpace> {
    // The function takes only a folder, and a share's path must end with a separator.
    let folder = path.ancestors().find(|path| path.is_dir()).unwrap_or(path);
    let folder = wide(folder.join(""));
    let (mut free, mut total) = (0, 0);
    // SAFETY: The string ends with NUL, and the last pointer may be null.
    check(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &mut free, &mut total, null_mut()) })?;
    Ok(DiskSpace { total, free })
}

/// Returns the kind of network filesystem that holds the path, or `None` if it is a local one.
pub(crate) fn network_filesystem(path: &Path) -> Option<&'static str> {
    // This also resolves a mapped drive letter to its share.
    match path.canonicalize().ok()?.components().next()? {
        Component::Prefix(prefix) if matches!(prefix.kind(), Prefix::VerbatimUNC(..)) => {
            Some("a network share")
        }
        _ => None,
    }
}
