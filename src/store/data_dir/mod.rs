//! loggia's data folder. `files` has its databases and keys. `service` says which process uses the
//! folder and where it listens, through the `locks` that a crash cannot leave behind.

mod files;
mod locks;
mod service;

pub(crate) use files::DataDir;
pub(crate) use service::{Address, Claim};
