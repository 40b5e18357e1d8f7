//! The ways in which a gateway can fail to read a remote workspace's node.

use crate::support::error::{Code, Failure};

/// Callers see these messages, so none names the node's address or quotes its answer.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum UpstreamError {
    #[error("This workspace's node has not registered a URL; start it with `loggia serve --join`.")]
    NotRegistered,
    #[error("This workspace's server is not loggia, and has only the /transcript route.")]
    NotLoggia,
    #[error("This workspace's node has that turned off.")]
    FeatureDisabled,
    #[error("This workspace's node runs a version of loggia that cannot do that; upgrade it.")]
    NodeTooOld,

    #[error("This workspace has no such transcript; check the id against its list.")]
    NoSuchTranscript,
    #[error("This workspace has no such transcript, or that has no such entry.")]
    NoSuchEntry,
    #[error("This workspace has no such PNG, JPEG, GIF or WebP image.")]
    NoSuchImage,

    #[error(
        "This workspace's node registered no readKey, so only the workspace's own token can read it."
    )]
    NoReadKey,
    #[error("This workspace's node is at an address that this gateway may not connect to.")]
    ForbiddenAddress,
    #[error(
        "This workspace's node cannot be reached; check that it is running, and its URL and certificate."
    )]
    Unreachable,
    #[error("This workspace's node did not answer in time; check that it is running.")]
    TimedOut,
    #[error("This workspace's node refused the credential; check the token that it was given.")]
    CredentialRefused,
    #[error("This workspace's node answered with a redirect, which is never followed.")]
    Redirected,
    #[error("This workspace's node answered with status {0}.")]
    UnexpectedStatus(u16),
    #[error("This workspace's node broke off its answer.")]
    Interrupted,
    #[error("This workspace's node closed its stream.")]
    StreamClosed,

    #[error("This workspace's node answered with more than {max_bytes} bytes.")]
    AnswerTooLarge { max_bytes: usize },
    #[error("This workspace's node answered with a page of more than {max_bytes} bytes.")]
    PageTooLarge { max_bytes: usize },
    #[error("This workspace's node sent an event that is too large.")]
    EventTooLarge,
    /// `expected` is a noun with its article, such as "a page".
    #[error("This workspace's node answered with something that is not {expected}.")]
    Malformed { expected: &'static str },
    #[error("This workspace's node named a transcript with an ill-formed id.")]
    InvalidTranscriptId,
    #[error("This workspace's node named a subagent with an ill-formed id.")]
    InvalidSubagentId,
}

impl Failure for UpstreamError {
    fn code(&self) -> Code {
        match self {
            Self::NotRegistered => Code::Unavailable,
            Self::NotLoggia | Self::FeatureDisabled | Self::NodeTooOld => Code::NotImplemented,
            Self::NoSuchTranscript | Self::NoSuchEntry | Self::NoSuchImage => Code::NotFound,
            _ => Code::BadGateway,
        }
    }
}
