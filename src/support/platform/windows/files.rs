//! Opens, identifies and reads a harness's files.
#![expect(
    clippy::disallowed_methods,
    reason = "a path is opened here only to read its metadata"
)]

use std::{
    fs::File,
    io,
    os::windows::{
        fs::{FileExt, OpenOptionsExt as _},
        io::AsRawHandle,
    },
    path::Path,
};

use cap_std::fs::{OpenOptions, OpenOptionsExt as _};
use windows_sys::Win32::{
    Foundation::{
        ERROR_BAD_PATHNAME, ERROR_CANT_RESOLVE_FILENAME, ERROR_DELETE_PENDING, ERROR_DIRECTORY,
        ERROR_FILE_NOT_FOUND, ERROR_FILENAME_EXCED_RANGE, ERROR_INVALID_NAME,
        ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_MEMORY, ERROR_OUTOFMEMORY,
        ERROR_PATH_NOT_FOUND, ERROR_TOO_MANY_OPEN_FILES,
    },
    Storage::FileSystem::{
        BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_BASIC_INFO,
        FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ,
        FILE_SHARE_WRITE, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    },
};

use super::calls::{check, has_code};
use crate::support::platform::types::FileVersion;

/// Whether one watch should cover a root and all its folders. A watch holds its folder open, and so
/// a watch on each folder would keep a harness from renaming the folders above it.
pub(crate) const WATCHES_WHOLE_TREES: bool = true;

/// With these, a harness can still write, rename and delete a file while loggia has it open.
const SHARE_EVERYTHING: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
/// Without this flag, opening a folder fails as if it were not permitted.
const ALLOW_FOLDERS: u32 = FILE_FLAG_BACKUP_SEMANTICS;

/// Returns the options for opening a path that may turn out not to be a regular file.
pub(crate) fn reading_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .share_mode(SHARE_EVERYTHING)
        .custom_flags(ALLOW_FOLDERS);
    options
}

/// Unlike on Unix, this also moves the position from which `Read` goes on.
pub(crate) fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let count = file.seek_read(buffer, offset)?;
        if count == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer = &mut buffer[count..];
        offset += count as u64;
    }
    Ok(())
}

pub(crate) fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = file.seek_write(bytes, offset)?;
        if count == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        bytes = &bytes[count..];
        offset += count as u64;
    }
    Ok(())
}

pub(crate) fn file_version(file: &File) -> io::Result<FileVersion> {
    let handle = file.as_raw_handle();
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: `file` keeps the handle open.
    check(unsafe { GetFileInformationByHandle(handle, &mut info) })?;
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: `file` keeps the handle open, and the buffer has the type that the class asks for.
    check(unsafe {
        GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size)
    })?;

    let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    // FAT keeps no time of the last change, and gives zero.
    let changed = match times.ChangeTime {
        0 => times.LastWriteTime,
        time => time,
    };
    Ok(FileVersion {
        is_file: info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY == 0,
        len: join(info.nFileSizeHigh, info.nFileSizeLow),
        number: join(info.nFileIndexHigh, info.nFileIndexLow),
        modified: unix_nanoseconds(times.LastWriteTime),
        changed: unix_nanoseconds(changed),
    })
}

/// Returns the version of the file or folder that the path leads to, following links.
pub(crate) fn path_version(path: &Path) -> io::Result<FileVersion> {
    let file = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .share_mode(SHARE_EVERYTHING)
        .custom_flags(ALLOW_FOLDERS)
        .open(path)?;
    file_version(&file)
}

/// Windows counts steps of 100 nanoseconds since 1601.
fn unix_nanoseconds(steps: i64) -> i64 {
    const STEPS_UNTIL_1970: i64 = 116_444_736_000_000_000;
    steps.saturating_sub(STEPS_UNTIL_1970).saturating_mul(100)
}

/// Returns whether the error shows that the path leads to no regular file or folder.
pub(crate) fn is_missing_file(cause: &io::Error) -> bool {
    const MISSING: [u32; 8] = [
        ERROR_FILE_NOT_FOUND,
        ERROR_PATH_NOT_FOUND,
        ERROR_DELETE_PENDING,
        ERROR_DIRECTORY,
        ERROR_INVALID_NAME,
        ERROR_BAD_PATHNAME,
        ERROR_FILENAME_EXCED_RANGE,
        ERROR_CANT_RESOLVE_FILENAME,
    ];
    has_code(cause, &MISSING)
}

/// Returns whether the process has run out of handles or of memory.
pub(crate) fn is_resource_shortage(cause: &io::Error) -> bool {
    const SHORTAGES: [u32; 4] = [
        ERROR_TOO_MANY_OPEN_FILES,
        ERROR_NO_SYSTEM_RESOURCES,
        ERROR_NOT_ENOUGH_MEMORY,
        ERROR_OUTOFMEMORY,
    ];
    has_code(cause, &SHORTAGES)
}
