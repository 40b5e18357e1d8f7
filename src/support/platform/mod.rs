//! All code that differs between operating systems, behind signatures that are the same on each.
//!
//! `unix` serves Linux and macOS, and `windows` serves Windows. They have the same files:
//!
//! - `files` opens, identifies and reads a harness's files.
//! - `folders` says where loggia's own files go, and keeps them private.
//! - `disks` says how full a disk is, and whether it is on another machine.
//! - `process` inspects other processes, and `locks` the locks that they hold.
//! - `service` starts this program in the background, and tells it when to stop.
//! - `login` has a node started when the user logs in.
//! - `socket`, `thread`, `memory` and `desktop` cover connections, priorities, the allocator, and the
//!   browser and terminal.
//!
//! `process_table` and `process_identity` are the same on every system.

mod process_identity;
mod process_table;
mod types;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(any(windows, test))]
mod windows_names;

pub(crate) use process_identity::ProcessIdentity;
pub(crate) use process_table::{ProcessInfo, ProcessTable};
pub(crate) use types::{FileVersion, LockState, LoginItem};
#[cfg(unix)]
pub(crate) use unix::{
    desktop::{open_link, show_notification, wait_until_stdout_closes},
    disks::{disk_space, network_filesystem},
    files::{
        WATCHES_WHOLE_TREES, file_version, is_missing_file, is_plain_name, is_resource_shortage,
        path_version, read_exact_at, reading_options, write_all_at,
    },
    folders::{
        ESSENTIAL_VARIABLES, LIBPQ_FOLDER, create_private_folder, data_folder, private_file_options,
    },
    locks::lock_state,
    login::{create_link, login_item},
    memory::{limit_retained_memory, release_free_memory},
    process::{is_process_running, pid_namespace},
    service::{enter_background, raise_open_file_limit, spawn_in_background, stop_signal},
    socket::{allow_quick_restart, connect_to_own_socket, limit_unsent_bytes},
    thread::lower_thread_priority,
};
#[cfg(windows)]
pub(crate) use windows::{
    desktop::{open_link, show_notification, wait_until_stdout_closes},
    disks::{disk_space, network_filesystem},
    files::{
        WATCHES_WHOLE_TREES, file_version, is_missing_file, is_resource_shortage, path_version,
        read_exact_at, reading_options, write_all_at,
    },
    folders::{
        ESSENTIAL_VARIABLES, LIBPQ_FOLDER, create_private_folder, data_folder, private_file_options,
    },
    locks::lock_state,
    login::{create_link, login_item},
    memory::{limit_retained_memory, release_free_memory},
    process::{is_process_running, pid_namespace},
    service::{enter_background, raise_open_file_limit, spawn_in_background, stop_signal},
    socket::{allow_quick_restart, connect_to_own_socket, limit_unsent_bytes},
    thread::lower_thread_priority,
};
#[cfg(windows)]
pub(crate) use windows_names::is_plain_name;
