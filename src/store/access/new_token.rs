//! What a new token is to be, and the statement that stores it.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Name, Role, Secret};
use crate::{
    store::db::{Statement, sql},
    support::{
        error::{Code, Result},
        random,
        time::Time,
    },
};

pub(crate) const MAX_NAME_CHARACTERS: usize = 254;

pub(crate) struct NewToken {
    pub role: Role,
    pub name: Option<String>,
    pub workspace: Option<Name>,
    pub expires_at: Option<Time>,
    /// See [`Token::is_from_sign_in`](super::Token::is_from_sign_in).
    pub is_from_sign_in: bool,
}

/// A new token. This is the only time that its secret is shown.
#[derive(Serialize, ToSchema)]
pub(crate) struct Issued {
    /// The workspace's id if a workspace was added or rotated, and otherwise the token's id.
    pub id: String,
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = String)]
    pub token: Secret,
    /// When the token expires, which may be sooner than was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
}

fn reveal<S: serde::Serializer>(secret: &Secret, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.reveal())
}

impl NewToken {
    /// Describes a token for a whole org, with no name, that does not expire.
    pub fn with_role(role: Role) -> Self {
        Self {
            role,
            name: None,
            workspace: None,
            expires_at: None,
            is_from_sign_in: false,
        }
    }

    /// Checks a token that an admin asks for.
    pub(super) fn validate(&self) -> Result<()> {
        let refuse = |field, why: &str| Err(Code::BadRequest.with(why).for_field(field));
        let is_plain_name = |name: &String| {
            !name.trim().is_empty()
                && name.chars().count() <= MAX_NAME_CHARACTERS
                && !name.contains(char::is_control)
                && Secret::scrub(name) == *name
        };
        match (self.role, &self.workspace) {
            (Role::Workspace, _) => refuse(
                "role",
                "Give read, answer, admin or push; a workspace's own token comes from adding or rotating it.",
            ),
            (Role::Admin, Some(_)) => refuse(
                "workspace",
                "An admin token covers its whole org; only a read, answer or push token names a workspace.",
            ),
            (Role::Push, None) => {
                refuse("workspace", "Name the workspace that the token pushes to.")
            }
            _ if !self.name.as_ref().is_none_or(is_plain_name) => refuse(
                "name",
                &format!(
                    "Give one line of 1 to {MAX_NAME_CHARACTERS} characters, with no token in it."
                ),
            ),
            _ => Ok(()),
        }
    }

    /// Generates the token, and returns it with the statement that stores it. That statement does
    /// nothing if the workspace with this uid has been removed, even if a new one has taken its id.
    pub(super) fn generate(&self, org: &str, workspace_uid: Option<&str>) -> (Issued, Statement) {
        let issued = Issued {
            id: format!("tok_{}", random::id()),
            token: Secret::generate(),
            expires: self.expires_at,
        };
        let insert = sql!(
            "INSERT INTO tokens (id, hash, org, role, workspace, created_at, expires_at, name, from_sign_in)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9
             WHERE $5 IS NULL OR EXISTS (SELECT 1 FROM workspaces WHERE uid = $10)",
            &issued.id,
            issued.token.hash().hex(),
            org,
            self.role.name(),
            self.workspace.as_ref().map(Name::as_str),
            Time::now(),
            self.expires_at,
            self.name.as_ref(),
            u64::from(self.is_from_sign_in),
            workspace_uid,
        );
        (issued, insert)
    }
}
