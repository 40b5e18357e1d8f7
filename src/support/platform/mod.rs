//! Code that differs between operating systems, behind signatures that are the same on all.
//!
//! `process` inspects other processes, `filesystem` inspects disks, `socket` sets options of a
//! connection, and `thread` changes how the current thread is scheduled.

mod filesystem;
mod process;
mod socket;
mod thread;

pub(crate) use filesystem::{disk_space, network_filesystem};
pub(crate) use process::{is_process_running, pid_namespace};
pub(crate) use socket::limit_unsent_bytes;
pub(crate) use thread::lower_thread_priority;
