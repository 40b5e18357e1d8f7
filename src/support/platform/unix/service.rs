//! Prepares a process to be a service: its terminal, its limit on open files, and its signals.

use std::{
    io,
    process::{Child, Command},
};

use rustix::{
    fs::Mode,
    process::{Resource, Rlimit, getrlimit, setrlimit},
};
use tokio::signal::unix::{SignalKind, signal};

/// The soft limit to ask for when the hard limit is "unlimited". macOS has such a hard limit, but
/// refuses "unlimited" as a soft one.
const FALLBACK_OPEN_FILE_LIMIT: u64 = 10_240;

/// Raises the soft limit to the hard limit. Each follower holds a connection, so the usual soft
/// limit of 1,024 is far too low.
pub(crate) fn raise_open_file_limit() {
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

/// Starts to handle SIGTERM and SIGINT, and returns a future that ends when either comes.
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Starts a process that will outlive this one. It must call [`enter_background`].
pub(crate) fn spawn_in_background(command: &mut Command) -> io::Result<Child> {
    // The process would otherwise keep open any pipe or lock that this one inherited, and whoever
    // waits for that to close would wait for ever.
    const FIRST_AFTER_STDERR: i32 = 3;
    close_fds::set_fds_cloexec_threadsafe(FIRST_AFTER_STDERR, &[]);
    command.spawn()
}

/// Makes sure that Ctrl-C, or the closing of the terminal, does not stop this process, and that
/// only its owner can read its log files.
pub(crate) fn enter_background() {
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    if let Err(error) = rustix::process::setsid() {
        tracing::debug!(%error, "cannot leave the terminal's session");
    }
}
