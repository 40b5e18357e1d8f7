//! The ways in which a request to loggia's API can fail.

use reqwest::StatusCode;

use crate::support::{
    certificates,
    error::{Code, Error},
};

/// This type does not implement `Failure`, because callers take an [`Error`] to mean that the
/// service itself answered with it.
#[derive(Debug, thiserror::Error)]
pub(super) enum ClientError {
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// The service answered with an error of its own.
    #[error(transparent)]
    Refused(Error),
    /// The status is an error but the body is not loggia's, as when a proxy answers.
    #[error("{url} answered {status}")]
    UnexpectedStatus { url: String, status: StatusCode },
    #[error("{url} did not answer as loggia does: {cause}")]
    NotLoggia { url: String, cause: String },
    #[error("{url} broke off its answer: {cause}")]
    Interrupted { url: String, cause: String },
}

impl ClientError {
    /// Converts to the error that the client returns. A refusal is unwrapped, so that callers find
    /// it with `downcast_ref::<Error>()`.
    pub fn into_anyhow(self) -> anyhow::Error {
        match self {
            Self::Refused(error) => error.into(),
            other => other.into(),
        }
    }
}

/// Returns the code with which the service refused a request, or `None` for any other failure.
pub(crate) fn refusal_code(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<Error>().map(|refusal| refusal.code)
}

/// Returns the innermost message. The outer ones add only the request's URL and generic words.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let message = anyhow::Error::from(error).root_cause().to_string();
    certificates::explain_refusal(message, "--ca-cert")
}
