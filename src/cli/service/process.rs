//! Prepares the process to be a service: its limit on open files, and its signal handlers.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The soft limit to ask for when the hard limit is "unlimited". macOS has such a hard limit, but
/// refuses "unlimited" as a soft one.
const FALLBACK_OPEN_FILE_LIMIT: u64 = 10_240;

/// Raises the soft limit to the hard limit. Each follower holds a connection, so the usual soft
/// limit of 1,024 is far too low.
pub(super) fn raise_open_file_limit() {
    let hard_limit = getrlimit(Resource::Nofile).maximum;
    let soft_limit = hard_limit.unwrap_or(FALLBACK_OPEN_FILE_LIMIT);
    let limits = Rlimit {
        current: Some(soft_limit),
        maximum: hard_limit,
    };
    match setrlimit(Resource::Nofile, limits) {
        Ok(()) => tracing::debug!(limit = soft_limit, "set the limit on open files"),
        Err(error) => tracing::debug!(%error, "cannot raise the limit on open files"),
    }
}

/// Returns a token that is cancelled when the process receives SIGTERM or SIGINT.
pub(super) fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let mut signals = signal(kind)?;
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            tracing::debug!(signal = kind.as_raw_value(), "stopping");
            stop.cancel();
        });
    }
    Ok(stop)
}
