//! The platform functions for Linux and macOS.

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
