//! The ways in which storing or reading an archived transcript can fail.

use crate::{
    model::one_line,
    support::error::{Code, Failure},
};

const MAX_REASON_LENGTH: usize = 200;

#[derive(Debug, thiserror::Error)]
pub(super) enum ArchiveError {
    #[error("What is stored cannot be read: {0}.")]
    UnreadableJson(serde_json::Error),
    #[error("Stored entries are corrupt.")]
    CorruptChunk,
    #[error(
        "This workspace would hold more than its quota of {0} bytes; \
         delete transcripts, or raise the gateway's --quota."
    )]
    QuotaExceeded(u64),
    #[error("The disk that stores entries is nearly full; free some space, or delete transcripts.")]
    DiskFull,
    #[error("This transcript's file is gone, and {0} are not kept.")]
    NotKept(&'static str),
    #[error("This workspace is pushed, and {0} are not sent.")]
    NotPushed(&'static str),
}

impl Failure for ArchiveError {
    fn code(&self) -> Code {
        match self {
            Self::UnreadableJson(_) | Self::CorruptChunk => Code::Internal,
            Self::QuotaExceeded(_) | Self::DiskFull => Code::InsufficientStorage,
            Self::NotKept(_) | Self::NotPushed(_) => Code::NotFound,
        }
    }
}

/// A push that no version of loggia would send.
#[derive(Debug, thiserror::Error)]
#[error("This is not a push that loggia would send: {0}.")]
pub(crate) struct InvalidUpdate(String);

impl InvalidUpdate {
    /// The reason is shortened, since a parser's message may quote the push.
    pub fn new(reason: &str) -> Self {
        Self(one_line(reason, MAX_REASON_LENGTH))
    }
}

impl Failure for InvalidUpdate {
    fn code(&self) -> Code {
        Code::BadRequest
    }
}
