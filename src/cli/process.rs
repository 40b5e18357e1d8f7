//! What a service's process needs before it answers: a log, open files, and signals.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// For where the hard limit is "unlimited", as on macOS, which refuses that as a soft one.
const OPEN_FILES_AT_LEAST: u64 = 10_240;

pub(super) fn start_logging() {
    let format = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    // Libraries' messages may quote requests, and so tokens or transcript text.
    tracing_subscriber::registry()
        .with(format)
        .with(Targets::new().with_target("loggia", Level::INFO))
        .init();
}

/// The usual soft limit of 1,024 open files is far below what followers need.
pub(super) fn allow_many_connections() {
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most.or(Some(OPEN_FILES_AT_LEAST)),
            maximum: most,
        },
    );
}

pub(super) fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}
