//! Makes the dashboard's sign-in link, and opens links in the user's browser.

use std::process::{Command, Stdio};

use super::text::print_notice;

/// The code goes in the fragment, which is never sent to a server, so no proxy can log it.
pub(crate) fn sign_in_link(base_url: &str, code: &str) -> String {
    format!("{base_url}/#code={code}")
}

/// Starts the system's link opener without waiting for it, or prints a notice if it cannot start.
pub(crate) fn open_in_browser(link: &str) {
    let program = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let spawned = Command::new(program)
        .arg(link)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    match spawned {
        Ok(mut opener) => {
            // Waiting for the opener keeps it from becoming a zombie process.
            std::thread::spawn(move || opener.wait());
        }
        Err(cause) => print_notice(&format!(
            "cannot start a browser ({cause}); open the link yourself"
        )),
    }
}
