//! The failures that every kind of reader reports in the same words.

use crate::support::error::{Code, Failure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    /// One message covers both cases, so that a caller cannot learn which transcripts exist.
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
