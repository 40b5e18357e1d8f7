//! Changes how the current thread is scheduled.

/// Gives the lowest CPU priority to the current thread, and to any thread that it starts later.
#[cfg(target_os = "linux")]
pub(crate) fn lower_thread_priority() {
    const MAX_NICENESS: i32 = 19;
    if let Err(error) = rustix::process::nice(MAX_NICENESS) {
        tracing::debug!(%error, "cannot lower the thread's priority");
    }
}

/// Does nothing, because outside Linux `nice` would slow down the whole process.
#[cfg(not(target_os = "linux"))]
pub(crate) fn lower_thread_priority() {}
