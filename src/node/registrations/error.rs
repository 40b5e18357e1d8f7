//! The ways in which looking up a registration, or its transcript, can fail.

use super::work_ref::WorkRef;
use crate::{
    ingest::roots::SessionId,
    support::error::{Code, Failure},
};

const MISSING_FILE_ADVICE: &str = "check the session's id, or wait for the harness to write it.";

#[derive(Debug, thiserror::Error)]
pub(super) enum RegistrationError {
    #[error("No session is registered for {0}; register one first.")]
    NotRegistered(WorkRef),
    #[error(
        "There is no transcript of session {id} under {}; {MISSING_FILE_ADVICE}",
        .roots.join(" or ")
    )]
    NotUnderRoots { id: SessionId, roots: Vec<String> },
    #[error(
        "There is no transcript at {path}, or under that name in another project folder; \
         {MISSING_FILE_ADVICE}"
    )]
    NotAtExpectedPath { path: String },
    #[error("Cursor keeps its chats in an undocumented store, which loggia does not read.")]
    UnsupportedHarness,
}

impl Failure for RegistrationError {
    fn code(&self) -> Code {
        Code::NotFound
    }
}
