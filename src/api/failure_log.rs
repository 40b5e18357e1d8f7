//! Logs the errors that callers are given when the fault is not their own.

use crate::support::error::{Code, Error};

/// Logs the cause of a 5xx error. Any other error is the caller's mistake, and is not logged.
pub(super) fn log_server_error(error: &Error) {
    let status = error.code.status();
    if error.code == Code::Internal {
        tracing::error!(status, "the request failed: {error}");
    } else if status >= 500 {
        // An outage fails every request alike, which would flood the log at a higher level.
        tracing::debug!(status, "the request failed: {error}");
    }
}
