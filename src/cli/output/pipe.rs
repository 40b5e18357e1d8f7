//! Notices when the reader of standard output has gone, as in `loggia tail -f | head`.

use std::io;

use rustix::event::{PollFd, PollFlags, poll};

/// Waits until the reader of standard output has gone, even if nothing more is written, and returns
/// true. Returns false if standard output cannot be watched.
pub(crate) async fn stdout_closed() -> bool {
    // A poll that asks for no events still reports an error or a hang-up.
    let wait = || {
        let stdout = io::stdout();
        let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
        poll(&mut watched, None).is_ok()
            && watched[0]
                .revents()
                .intersects(PollFlags::ERR | PollFlags::HUP)
    };
    tokio::task::spawn_blocking(wait).await.unwrap_or(false)
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
