//! The failures of reading a transcript's files.

use std::{io, path::PathBuf};

use crate::{
    ingest::roots::Location,
    support::error::{Code, Failure},
};

/// How many times a read is tried while its file keeps being rewritten.
pub(crate) const MAX_READ_ATTEMPTS: usize = 3;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("The transcript's file is being rewritten; try again.")]
    BeingRewritten,
    #[error("loggia cannot read {}: {cause}.", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    /// It names no path, because the caller may not be allowed to know of the file.
    #[error("loggia cannot search for the transcript's file: {0}.")]
    SearchFailed(io::Error),
}

impl FileError {
    pub fn unreadable(file: &Location, cause: io::Error) -> Self {
        Self::Unreadable {
            path: file.path().into(),
            cause,
        }
    }
}

impl Failure for FileError {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

/// Readers report a file that was truncated or rewritten under them as an unexpected end of file.
pub(crate) fn was_rewritten(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::UnexpectedEof
}
