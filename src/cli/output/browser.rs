//! Makes the dashboard's sign-in link, and opens links in the user's browser.

use super::text::print_notice;
use crate::support::platform;

/// The code goes in the fragment, which is never sent to a server, so no proxy can log it.
pub(crate) fn sign_in_link(base_url: &str, code: &str) -> String {
    format!("{base_url}/#code={code}")
}

/// Starts the system's link opener without waiting for it, or prints a notice if it cannot start.
pub(crate) fn open_in_browser(link: &str) {
    if let Err(cause) = platform::open_link(link) {
        print_notice(&format!(
            "cannot start a browser ({cause}); open the link yourself"
        ));
    }
}
