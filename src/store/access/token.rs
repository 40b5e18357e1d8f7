//! A stored token, and the role that says what it may do.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use utoipa::ToSchema;

use super::{Name, secret::SecretHash};
use crate::{
    store::db::{Db, Row, sql},
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = unknown_role)]
pub(crate) enum Role {
    Workspace,
    Read,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

fn unknown_role(_text: &str) -> Error {
    Code::BadRequest.with("Give read or admin.")
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Token {
    /// Identifies the token in audit events. The id is not secret.
    pub id: String,
    pub org: String,
    pub role: Role,
    /// The only workspace that the token may read. If absent, the token covers its whole org.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Name>,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<Time>,
}

impl Token {
    pub(super) async fn find_unrevoked(db: &Db, hash: SecretHash) -> Result<Option<Self>> {
        let select = sql!(
            "SELECT * FROM tokens WHERE hash = $1 AND revoked_at IS NULL",
            hash.hex()
        );
        let row = db.optional_row(select).await?;
        row.as_ref().map(Self::from_row).transpose()
    }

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
