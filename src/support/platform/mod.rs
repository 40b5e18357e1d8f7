//! Code that differs between operating systems, behind signatures that are the same on all.
//!
//! `process` inspects other processes, and `thread` changes how the current thread is scheduled.

mod process;
mod thread;

pub(crate) use process::{is_process_running, pid_namespace};
pub(crate) use thread::lower_thread_priority;
