//! What a registration holds.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ingest::{harness, roots::SessionId},
    model::MAX_CWD_BYTES,
    node::registrations::WorkRef,
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HarnessSession {
    /// `claude`, a runtime's name, or `cursor`.
    pub harness: String,
    pub harness_session_id: String,
    /// The absolute directory that the session started in. It need not exist.
    pub cwd: String,
}

impl HarnessSession {
    pub(super) fn check(&self) -> Result<()> {
        let wrong =
            |field: &str, why: &str| Err(Code::BadRequest.with(format!("`{field}`: {why}")));
        if harness::canonical_runtime(&self.harness).is_none() {
            return wrong(
                "harness",
                &format!("Give claude, {} or cursor.", harness::runtimes().join(", ")),
            );
        }
        if let Err(error) = self.harness_session_id.parse::<SessionId>() {
            return wrong("harnessSessionId", &error.to_string());
        }
        // A session in a mounted root may have started on Windows.
        let absolute = matches!(self.cwd.as_bytes(), [b'/', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..]);
        if !absolute || self.cwd.len() > MAX_CWD_BYTES || self.cwd.contains('\0') {
            return wrong(
                "cwd",
                &format!("Give an absolute path of at most {MAX_CWD_BYTES} bytes."),
            );
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Active,
    Closed,
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "active" => Ok(Self::Active),
            "closed" => Ok(Self::Closed),
            _ => Err(Code::BadRequest.with("Give active or closed.")),
        }
    }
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
    /// The file found, else the path derived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<String>,
    pub pull_requests: Vec<PullRequest>,
}

impl Registration {
    /// Its own session, and its pull requests'.
    pub(super) fn sessions(&self) -> impl Iterator<Item = &HarnessSession> {
        let own = self
            .pull_requests
            .iter()
            .filter_map(|link| link.session.as_ref());
        [&self.session].into_iter().chain(own)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PullRequest {
    #[serde(rename = "ref")]
    pub name: WorkRef,
    /// Present where the pull request has a session of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<HarnessSession>,
    pub linked_at: Time,
}
