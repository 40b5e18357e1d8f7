//! Opens a browser, and watches standard output.

use std::{
    io,
    process::{Command, Stdio},
};

use rustix::event::{PollFd, PollFlags, poll};

const LINK_OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Opens an HTTP link in the user's browser, without waiting for it.
pub(crate) fn open_link(link: &str) -> io::Result<()> {
    let mut opener = Command::new(LINK_OPENER)
        .arg(link)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // Waiting for the opener keeps it from becoming a zombie process.
    std::thread::spawn(move || opener.wait());
    Ok(())
}

/// Blocks until the reader of standard output has gone, and returns true. Returns false if standard
/// output cannot be watched.
pub(crate) fn wait_until_stdout_closes() -> bool {
    let stdout = io::stdout();
    // A poll that asks for no events still reports an error or a hang-up.
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, None).is_ok()
        && watched[0]
            .revents()
            .intersects(PollFlags::ERR | PollFlags::HUP)
}
