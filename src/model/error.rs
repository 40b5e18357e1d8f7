//! The failures that every kind of reader reports in the same words.

use crate::support::error::{Code, Failure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    /// A missing transcript and a forbidden one get the same message, so that a caller cannot learn
    /// which transcripts exist.
    #[error(
        "There is no such transcript, or this caller may not read it; check the id against the list of transcripts."
    )]
    NoSuchTranscript,
    #[error("There is no entry {n}; the transcript has {total}, counted from 0.")]
    NoSuchEntry { n: u64, total: u64 },
    #[error("The service is stopping, or this caller's access has changed; ask again.")]
    WaitInterrupted,
    #[error("Search is off; start the service without --no-search.")]
    SearchDisabled,
}

impl Failure for ReadError {
    fn code(&self) -> Code {
        match self {
            Self::NoSuchTranscript | Self::NoSuchEntry { .. } => Code::NotFound,
            Self::WaitInterrupted => Code::Unavailable,
            Self::SearchDisabled => Code::NotImplemented,
        }
    }
}

/// The `after` parameter of a list or a search is not a cursor that loggia made.
#[derive(Debug, thiserror::Error)]
#[error("Give the `next` of an earlier answer.")]
pub(super) struct InvalidCursor;

impl Failure for InvalidCursor {
    fn code(&self) -> Code {
        Code::BadRequest
    }
}
