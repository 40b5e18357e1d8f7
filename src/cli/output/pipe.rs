//! Notices when the reader of standard output has gone, as in `loggia tail -f | head`.

use std::io;

use crate::support::platform;

/// Waits until the reader of standard output has gone, even if nothing more is written, and returns
/// true. Returns false if standard output cannot be watched.
pub(crate) async fn stdout_closed() -> bool {
    tokio::task::spawn_blocking(platform::wait_until_stdout_closes)
        .await
        .unwrap_or(false)
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
