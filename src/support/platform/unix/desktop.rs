//! Opens a browser, shows notifications, and watches standard output.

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

/// Shows a notification. `escape` is applied to `body` if the desktop would read markup in it.
#[cfg(not(target_os = "macos"))]
pub(crate) async fn show_notification(
    title: &str,
    body: &str,
    escape: fn(&str) -> String,
) -> anyhow::Result<()> {
    let capabilities = tokio::task::spawn_blocking(notify_rust::get_capabilities).await??;
    let reads_markup = capabilities.iter().any(|name| name == "body-markup");
    let body = if reads_markup {
        escape(body)
    } else {
        body.into()
    };
    let mut notification = notify_rust::Notification::new();
    notification.appname("loggia").summary(title).body(&body);
    notification.show_async().await?;
    Ok(())
}

/// Shows a notification. macOS reads no markup in it, and takes one only from an application, such
/// as its own script runner.
#[cfg(target_os = "macos")]
pub(crate) async fn show_notification(
    title: &str,
    body: &str,
    _escape: fn(&str) -> String,
) -> anyhow::Result<()> {
    const SCRIPT: &str = "const text = name => $.NSProcessInfo.processInfo.environment.objectForKey(name).js; \
        const app = Application.currentApplication(); app.includeStandardAdditions = true; \
        app.displayNotification(text('ALERT_BODY'), {withTitle: text('ALERT_TITLE')})";
    let status = tokio::process::Command::new("/usr/bin/osascript")
        .args(["-l", "JavaScript", "-e", SCRIPT])
        .envs([("ALERT_TITLE", title), ("ALERT_BODY", body)])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .status()
        .await?;
    anyhow::ensure!(status.success(), "osascript ended with {status}");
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
