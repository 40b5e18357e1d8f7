//! Finds out whether another process is still running.

use std::{
    io,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
};

use windows_sys::Win32::{
    Foundation::{ERROR_INVALID_PARAMETER, WAIT_OBJECT_0},
    System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject},
};

use super::calls::has_code;
use crate::support::platform::process_table::ProcessInfo;

/// Returns whether the process is running, or `None` if `pid` is not a valid process id. The start
/// time is Linux's, so it is not compared.
pub(crate) fn is_process_running(pid: i32, _start_time: Option<&str>) -> Option<bool> {
    let pid = u32::try_from(pid).ok().filter(|pid| *pid > 0)?;
    // SAFETY: The function takes no pointers.
    let process = unsafe { OpenProcess(PROCESS_SYNCHRONIZE, 0, pid) };
    if process.is_null() {
        // Any other error, such as a lack of permission, comes from a process that exists.
        let error = io::Error::last_os_error();
        return Some(!has_code(&error, &[ERROR_INVALID_PARAMETER]));
    }
    // SAFETY: The handle is open, and nothing else owns it.
    let process = unsafe { OwnedHandle::from_raw_handle(process) };
    // A process that has ended can still be opened, as long as anyone has a handle to it.
    // SAFETY: `process` keeps the handle open.
    let has_ended = unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_OBJECT_0;
    Some(!has_ended)
}

/// Returns `None`, because only Linux has pid namespaces.
pub(crate) fn pid_namespace() -> Option<String> {
    None
}

pub(in crate::support::platform) fn start_of_process(pid: i32) -> Option<String> {
    Some(ProcessInfo::of(pid)?.started.to_string())
}
