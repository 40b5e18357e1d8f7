//! The platform functions for Windows. It has nearly all the unsafe code, which it needs for
//! the system calls that the standard library does not offer.
#![expect(unsafe_code, reason = "Windows' own functions are unsafe to call")]

mod calls;
pub(super) mod desktop;
pub(super) mod disks;
pub(super) mod files;
pub(super) mod folders;
pub(super) mod locks;
pub(super) mod login;
pub(super) mod memory;
pub(super) mod process;
pub(super) mod service;
pub(super) mod socket;
pub(super) mod thread;
