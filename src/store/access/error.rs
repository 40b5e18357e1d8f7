//! The ways in which looking up a workspace can fail.

use super::Name;
use crate::support::error::{Code, Failure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum AccessError {
    #[error("The org {org} has no workspace {id}; add it with `loggia workspace add`.")]
    NoSuchWorkspace { org: String, id: Name },
    #[error("This token is for another workspace; send this one's.")]
    WrongWorkspace,
}

impl Failure for AccessError {
    fn code(&self) -> Code {
        match self {
            Self::NoSuchWorkspace { .. } => Code::NotFound,
            Self::WrongWorkspace => Code::Unauthorized,
        }
    }
}
