//! A named set of transcripts behind its own token.

use serde::Serialize;
use utoipa::ToSchema;

use super::Name;
use crate::{
    store::db::Row,
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkspaceKind {
    Local,
    Remote,
    Pushed,
}

impl WorkspaceKind {
    pub fn name(self) -> &'static str {
        ["local", "remote", "pushed"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Workspace {
    /// Unlike `id`, it is never used again.
    #[serde(skip)]
    pub uid: String,
    pub id: Name,
    pub org: String,
    pub kind: WorkspaceKind,
    /// A local one holds the transcripts that started in this directory or below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    /// Where a remote one's node last registered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub created_at: Time,
}

impl Workspace {
    pub(super) fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            uid: row.get("uid")?,
            id: row.get::<String>("id")?.parse()?,
            org: row.get("org")?,
            kind: match &*row.get::<String>("kind")? {
                "local" => WorkspaceKind::Local,
                "pushed" => WorkspaceKind::Pushed,
                _ => WorkspaceKind::Remote,
            },
            cwd: row.get("cwd")?,
            runtime: row.get("runtime")?,
            url: row.get("url")?,
            created_at: row.time("created_at")?.unwrap_or_default(),
        })
    }
}

pub(super) fn no_such_workspace(org: &str, id: &Name) -> Error {
    Code::NotFound.with(format!(
        "The org {org} has no workspace {id}; add it with `loggia workspace add`."
    ))
}

pub(crate) fn for_another_workspace() -> Error {
    Code::Unauthorized.with("This token is for another workspace; send this one's.")
}
