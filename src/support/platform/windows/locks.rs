//! Finds out whether a file is locked without locking it, which could make its owner's lock fail.

use std::{fs::File, io};

use crate::support::platform::types::LockState;

/// Always fails, because Windows has no such query.
pub(crate) fn lock_state(_file: &File) -> io::Result<LockState> {
    Err(io::ErrorKind::Unsupported.into())
}
