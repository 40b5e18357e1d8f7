//! A workspace, which is a named set of transcripts with a token of its own.

use serde::Serialize;
use strum::{EnumString, IntoStaticStr};
use utoipa::ToSchema;

use super::Name;
use crate::{
    store::db::{Db, Row, Statement},
    support::{error::Result, time::Time},
};

/// Nodes register every 30 s, so a conflict that has not recurred for this long is over.
const CONFLICT_SHOWN_MS: i64 = 75_000;

/// Where a workspace's transcripts are: on this machine (`local`), on a node that the gateway reads
/// from (`remote`), or in the gateway's database, to which a node sends them (`pushed`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WorkspaceKind {
    Local,
    Remote,
    Pushed,
}

impl WorkspaceKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Workspace {
    /// An internal key. Unlike `id`, it is never reused for a later workspace.
    #[serde(skip)]
    pub uid: String,
    pub id: Name,
    pub org: String,
    pub kind: WorkspaceKind,
    /// A local workspace holds the transcripts that started in this directory or below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<String>,
    /// The URL that a remote workspace's node last registered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The URL of a second live node that also claims this workspace. The two take turns at
    /// serving it, so one of them should be stopped or given a workspace of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<String>,
    pub created_at: Time,
}

impl Workspace {
    pub(super) async fn find(db: &Db, org: &str, id: &Name) -> Result<Option<Self>> {
        let mut found = Self::select(db, "org = $1 AND id = $2", &[org, id.as_str()]).await?;
        Ok(found.pop())
    }

    pub(super) async fn list_in_org(db: &Db, org: &str) -> Result<Vec<Self>> {
        Self::select(db, "org = $1", &[org]).await
    }

    pub(super) async fn list_local(db: &Db) -> Result<Vec<Self>> {
        Self::select(db, "kind = $1", &[WorkspaceKind::Local.name()]).await
    }

    async fn select(db: &Db, condition: &'static str, parameters: &[&str]) -> Result<Vec<Self>> {
        let mut statement = Statement::assembled(format!(
            "SELECT workspaces.*, url, conflict_url, conflict_at
             FROM workspaces LEFT JOIN endpoints ON workspace = uid
             WHERE {condition} ORDER BY id"
        ));
        for &parameter in parameters {
            statement = statement.bind(parameter);
        }
        let rows = db.rows(statement).await?;
        rows.iter().map(Self::from_row).collect()
    }

    fn from_row(row: &Row) -> Result<Self> {
        let is_recent = |at: Time| Time::now().0 - at.0 < CONFLICT_SHOWN_MS;
        let has_conflict = row.time("conflict_at")?.is_some_and(is_recent);
        Ok(Self {
            uid: row.get("uid")?,
            id: row.get::<String>("id")?.parse()?,
            org: row.get("org")?,
            // A kind that this release does not know is treated as remote.
            kind: row
                .get::<String>("kind")?
                .parse()
                .unwrap_or(WorkspaceKind::Remote),
            cwd: row.get("cwd")?,
            runtime: row.get("runtime")?,
            url: row.get("url")?,
            conflict: if has_conflict {
                row.get("conflict_url")?
            } else {
                None
            },
            created_at: row.time("created_at")?.unwrap_or_default(),
        })
    }
}
