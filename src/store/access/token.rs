//! What a token may do.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Name;
use crate::{
    store::db::Row,
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Workspace,
    Read,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        ["workspace", "read", "admin"][self as usize]
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::Workspace, Self::Read, Self::Admin]
            .into_iter()
            .find(|role| role.name() == text);
        known.ok_or_else(|| Code::BadRequest.with("Give read or admin."))
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Token {
    /// Names it in audit events. It is no secret.
    pub id: String,
    pub org: String,
    pub role: Role,
    /// The only workspace that it may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Name>,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<Time>,
}

impl Token {
    pub(super) fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            org: row.get("org")?,
            role: row.get::<String>("role")?.parse()?,
            workspace: row
                .get::<Option<String>>("workspace")?
                .map(Name::try_from)
                .transpose()?,
            created_at: row.time("created_at")?.unwrap_or_default(),
            expires_at: row.time("expires_at")?,
            revoked_at: row.time("revoked_at")?,
        })
    }

    pub fn is_valid(&self, now: Time) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }

    pub fn may_read(&self, workspace: &Name) -> bool {
        self.workspace.as_ref().is_none_or(|only| only == workspace)
    }
}
