//! Names a process in a way that a later process with the same id does not match.

use serde::{Deserialize, Serialize};

#[cfg(unix)]
use super::unix::process::{is_process_running, start_of_process};
#[cfg(windows)]
use super::windows::process::{is_process_running, start_of_process};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProcessIdentity {
    pub pid: i32,
    /// When the process started, in a form that depends on the system.
    pub start: String,
}

impl ProcessIdentity {
    /// Returns `None` if there is no such process.
    pub fn of(pid: i32) -> Option<Self> {
        let start = start_of_process(pid)?;
        Some(Self { pid, start })
    }

    pub fn is_running(&self) -> bool {
        // A start that cannot be read, as when no more files can be opened, proves nothing.
        is_process_running(self.pid, None) == Some(true)
            && start_of_process(self.pid).is_none_or(|start| start == self.start)
    }
}
