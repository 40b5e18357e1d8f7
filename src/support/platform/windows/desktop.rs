//! Opens a browser, and shows notifications.

use std::{
    io,
    ptr::{null, null_mut},
};

use windows_sys::Win32::UI::{Shell::ShellExecuteW, WindowsAndMessaging::SW_SHOWNORMAL};

use super::calls::wide;

/// Opens an HTTP link in the user's browser. It does not use `cmd /c start`, which would run
/// whatever follows an `&` in the link.
pub(crate) fn open_link(link: &str) -> io::Result<()> {
    /// `ShellExecuteW` returns a greater number on success.
    const LAST_ERROR_CODE: usize = 32;
    let (verb, link) = (wide("open"), wide(link));
    // SAFETY: Both strings end with NUL and outlive the call, and the other pointers may be null.
    let result = unsafe {
        let (verb, link) = (verb.as_ptr(), link.as_ptr());
        ShellExecuteW(null_mut(), verb, link, null(), null(), SW_SHOWNORMAL)
    };
    if result.addr() <= LAST_ERROR_CODE {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Shows a notification. The library escapes the text itself.
pub(crate) async fn show_notification(
    title: &str,
    body: &str,
    _escape: fn(&str) -> String,
) -> anyhow::Result<()> {
    let mut notification = notify_rust::Notification::new();
    notification.summary(title).body(body);
    Ok(tokio::task::spawn_blocking(move || notification.show().map(drop)).await??)
}

/// Returns false, because Windows reports a closed pipe only at the next write.
pub(crate) fn wait_until_stdout_closes() -> bool {
    false
}
