//! loggia's data folder. `files` has its databases and keys. `service` says which process uses the
//! folder and where it listens, through the `locks` that a crash cannot leave behind.
//! `hook_reports` keeps what hooks reported, for a node that starts later.

mod files;
mod hook_reports;
mod locks;
mod service;

pub(crate) use files::DataDir;
pub(crate) use service::{Address, Claim};
