//! Prepares a process to be a service: its console, and the events that stop it.

use std::{
    io,
    os::windows::{io::AsRawHandle, process::CommandExt},
    process::{Child, Command},
};

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS},
};

/// Does nothing, because Windows lets a process have millions of handles.
pub(crate) fn raise_open_file_limit() {}

/// Starts to handle Ctrl-C, Ctrl-Break, the closing of the console and a shutdown, and returns a
/// future that ends when any of them comes.
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut signals = (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = signals.0.recv() => {}
            _ = signals.1.recv() => {}
            _ = signals.2.recv() => {}
            _ = signals.3.recv() => {}
        }
    })
}

/// Starts a process that has no console, and will outlive this one.
pub(crate) fn spawn_in_background(command: &mut Command) -> io::Result<Child> {
    // The process would otherwise keep this one's pipes open, and their readers would never end.
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: The function only fails if the handle is absent, and then nothing is inherited.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    // A terminal may put its commands in a job that ends with it. Not every job may be left.
    command
        .creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB)
        .spawn()
        .or_else(|_| command.creation_flags(flags).spawn())
}

/// Does nothing, because [`spawn_in_background`] gave this process no console.
pub(crate) fn enter_background() {}
