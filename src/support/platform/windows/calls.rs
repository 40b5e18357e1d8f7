//! Converts the arguments and results of Windows' own functions.

use std::{ffi::OsStr, io, os::windows::ffi::OsStrExt};

use windows_sys::core::BOOL;

/// Returns the text as UTF-16 that ends with NUL.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Turns the result of a function that returns zero on failure into the thread's last error.
pub(super) fn check(result: BOOL) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub(super) fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error
        .raw_os_error()
        .is_some_and(|code| codes.contains(&(code as u32)))
}
