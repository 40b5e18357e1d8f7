//! Finds out whether another process is still running.

use rustix::{
    io::Errno,
    process::{Pid, test_kill_process},
};

/// Returns whether the process is running, or `None` if `pid` is not a valid process id.
///
/// The system reuses process ids, but never with the same start time. On Linux, a `start_time`
/// (field 22 of `/proc/<pid>/stat`) therefore tells the process apart from a later one.
pub(crate) fn is_process_running(pid: i32, start_time: Option<&str>) -> Option<bool> {
    let exists = test_kill_process(Pid::from_raw(pid)?) != Err(Errno::SRCH);
    Some(exists && is_same_live_process(pid, start_time).unwrap_or(true))
}

/// Returns the name of this process's pid namespace, such as `pid:[4026531836]`.
#[cfg(target_os = "linux")]
pub(crate) fn pid_namespace() -> Option<String> {
    let link = std::fs::read_link("/proc/self/ns/pid").ok()?;
    link.into_os_string().into_string().ok()
}

/// Returns `None`, because only Linux has pid namespaces.
#[cfg(not(target_os = "linux"))]
pub(crate) fn pid_namespace() -> Option<String> {
    None
}

/// Returns whether the process has the expected start time and is not a zombie, or `None` if the
/// system does not say.
#[cfg(target_os = "linux")]
fn is_same_live_process(pid: i32, expected_start_time: Option<&str>) -> Option<bool> {
    const ZOMBIE_STATE: &str = "Z";
    let (state, start_time) = state_and_start_time(pid)?;
    Some(state != ZOMBIE_STATE && expected_start_time.is_none_or(|expected| expected == start_time))
}

#[cfg(not(target_os = "linux"))]
fn is_same_live_process(_pid: i32, _expected_start_time: Option<&str>) -> Option<bool> {
    None
}

/// Returns when the process started, counted from the boot, so that setting the clock keeps it.
#[cfg(target_os = "linux")]
pub(in crate::support::platform) fn start_of_process(pid: i32) -> Option<String> {
    state_and_start_time(pid).map(|(_, start_time)| start_time)
}

#[cfg(not(target_os = "linux"))]
pub(in crate::support::platform) fn start_of_process(pid: i32) -> Option<String> {
    let process = crate::support::platform::process_table::ProcessInfo::of(pid)?;
    Some(process.started.to_string())
}

#[cfg(target_os = "linux")]
#[expect(
    clippy::disallowed_methods,
    reason = "the file is the kernel's, and only a number goes into its path"
)]
fn state_and_start_time(pid: i32) -> Option<(String, String)> {
    // These are field numbers in `/proc/<pid>/stat`, which count from 1.
    const STATE_FIELD: usize = 3;
    const START_TIME_FIELD: usize = 22;

    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field is the program's name in parentheses, and may itself hold any character.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace();
    let state = fields.next()?;
    let start_time = fields.nth(START_TIME_FIELD - STATE_FIELD - 1)?;
    Some((state.into(), start_time.into()))
}
