//! What a caller is told when a file cannot be read.

use std::io;

use crate::{
    ingest::roots::Location,
    support::error::{Code, Error},
};

/// How often a file that is rewritten under its reader is read again.
pub(super) const MAX_READ_ATTEMPTS: usize = 3;

pub(super) fn was_rewritten(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::UnexpectedEof
}

pub(super) fn being_rewritten() -> Error {
    Code::Unavailable.with("The transcript's file is being rewritten; try again.")
}

pub(super) fn cannot_read(location: &Location, cause: &io::Error) -> Error {
    Code::Unavailable.with(format!(
        "loggia cannot read {}: {cause}.",
        location.path().display()
    ))
}
