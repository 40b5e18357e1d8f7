//! Finds out whether a file is locked without locking it, which could make its owner's lock fail.

use std::{fs::File, io};

use crate::support::platform::types::LockState;

/// A lock that is held in a pid namespace which this process cannot see into counts as free.
#[cfg(target_os = "linux")]
#[expect(clippy::disallowed_methods, reason = "the file is the kernel's")]
pub(crate) fn lock_state(file: &File) -> io::Result<LockState> {
    // Some filesystems give another device here than in the list, so only the inode is compared.
    let file_ending = format!(":{}", rustix::fs::fstat(file)?.st_ino);
    let locks = std::fs::read_to_string("/proc/locks")?;
    let holder =
        locks.lines().find_map(
            |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "FLOCK", _, "WRITE", pid, file, ..] if file.ends_with(&file_ending) => {
                    Some(pid)
                }
                _ => None,
            },
        );
    Ok(holder.map_or(LockState::Free, |pid| {
        LockState::Held(pid.parse().ok().filter(|pid| *pid > 0))
    }))
}

/// On the BSDs, and so on macOS, the query for record locks also finds those of `flock`.
#[cfg(not(target_os = "linux"))]
pub(crate) fn lock_state(file: &File) -> io::Result<LockState> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};

    let blocking = fcntl_getlk(file, &Flock::from(FlockType::ReadLock))?;
    Ok(blocking.map_or(LockState::Free, |_| LockState::Held(None)))
}
