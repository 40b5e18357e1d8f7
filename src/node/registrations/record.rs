//! The types that make up a registration, as the API returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::work_ref::WorkRef;
use crate::{
    ingest::{harness, roots::SessionId},
    model::{Directory, MAX_CWD_BYTES},
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HarnessSession {
    /// The harness that runs the session: `claude`, a runtime's name, or `cursor`.
    pub harness: String,
    pub harness_session_id: String,
    /// The absolute directory that the session started in. It need not exist.
    pub cwd: String,
}

impl HarnessSession {
    pub(super) fn validate(&self) -> Result<()> {
        if harness::canonical_runtime(&self.harness).is_none() {
            let advice = format!("Give claude, {} or cursor.", harness::runtimes().join(", "));
            return Err(Code::BadRequest.with(advice).for_field("harness"));
        }
        if let Err(error) = self.harness_session_id.parse::<SessionId>() {
            return Err(Code::BadRequest
                .with(error.to_string())
                .for_field("harnessSessionId"));
        }
        if !Directory::new(&self.cwd).is_absolute()
            || self.cwd.len() > MAX_CWD_BYTES
            || self.cwd.contains('\0')
        {
            let advice = format!("Give an absolute path of at most {MAX_CWD_BYTES} bytes.");
            return Err(Code::BadRequest.with(advice).for_field("cwd"));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = unknown_status)]
pub(crate) enum Status {
    Active,
    Closed,
}

fn unknown_status(_text: &str) -> Error {
    Code::BadRequest.with("Give active or closed.")
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Registration {
    #[serde(rename = "ref")]
    pub work_item: WorkRef,
    #[serde(flatten)]
    pub session: HarnessSession,
    pub status: Status,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<Time>,
    /// The path of the session's transcript, or the path where it is expected if it was not found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<String>,
    pub pull_requests: Vec<PullRequest>,
}

impl Registration {
    /// Returns the work item's own session, followed by those of its pull requests.
    pub(super) fn sessions(&self) -> impl Iterator<Item = &HarnessSession> {
        let linked = self
            .pull_requests
            .iter()
            .filter_map(|link| link.session.as_ref());
        [&self.session].into_iter().chain(linked)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PullRequest {
    #[serde(rename = "ref")]
    pub name: WorkRef,
    /// The pull request's own session, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<HarnessSession>,
    pub linked_at: Time,
}
