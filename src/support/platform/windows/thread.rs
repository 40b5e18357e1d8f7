//! Changes how the current thread is scheduled.

use windows_sys::Win32::System::Threading::{
    GetCurrentThread, SetThreadPriority, THREAD_PRIORITY_LOWEST,
};

use super::calls::check;

/// Gives a low CPU priority to the current thread.
pub(crate) fn lower_thread_priority() {
    // SAFETY: The current thread's handle is always valid.
    let outcome = check(unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST) });
    if let Err(error) = outcome {
        tracing::debug!(%error, "cannot lower the thread's priority");
    }
}
