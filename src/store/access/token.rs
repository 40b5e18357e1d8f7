//! A stored token, and the role that says what it may do.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use utoipa::ToSchema;

use super::{Name, secret::SecretHash};
use crate::{
    store::{
        audit::Actor,
        db::{Db, Row, sql},
    },
    support::{
        error::{Code, Error, Result},
        time::Time,
    },
};

// The roles that cover a whole org are in the order of how much they allow.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = unknown_role)]
pub(crate) enum Role {
    Workspace,
    Push,
    Read,
    Answer,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

fn unknown_role(_text: &str) -> Error {
    Code::BadRequest.with("Give read, answer, admin or push.")
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Token {
    /// Identifies the token in audit events. The id is not secret.
    pub id: String,
    /// Says whose token it is, or what it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub org: String,
    pub role: Role,
    /// The only workspace that the token is for. If absent, the token covers its whole org.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Name>,
    pub created_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<Time>,
    /// Whether a browser got the token by signing in, so that signing out revokes it.
    #[serde(skip)]
    pub is_from_sign_in: bool,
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
            name: row.get("name")?,
            org: row.get("org")?,
            role: row.get::<String>("role")?.parse()?,
            workspace: row
                .get::<Option<String>>("workspace")?
                .map(Name::try_from)
                .transpose()?,
            created_at: row.time("created_at")?.unwrap_or_default(),
            expires_at: row.time("expires_at")?,
            revoked_at: row.time("revoked_at")?,
            is_from_sign_in: row.unsigned("from_sign_in")? == 1,
        })
    }

    /// Returns who the audit log says has acted with this token.
    pub fn actor(&self) -> Actor {
        Actor {
            org: self.org.clone(),
            name: self.name.clone(),
            ..Actor::named(&self.id)
        }
    }

    pub fn is_valid(&self, now: Time) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|expiry| now < expiry)
    }

    pub fn is_for(&self, workspace: &Name) -> bool {
        self.workspace.as_ref().is_none_or(|only| only == workspace)
    }
}
