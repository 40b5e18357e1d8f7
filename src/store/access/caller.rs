//! The caller of a request that has passed authentication, and what that caller may do.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Leased, Member, Name, Role, Secret, Token};
use crate::{
    store::audit::{Actor, Visibility},
    support::{
        error::{Code, Result},
        time::Time,
    },
};

#[derive(Clone)]
pub(crate) enum Caller {
    /// The caller is on this machine and sent no token.
    Local,
    /// The caller sent a token that this service issued.
    Token(Arc<Leased<Token>>, Secret),
    /// The caller sent a credential of the workspace that this node has joined as.
    Member(Arc<Leased<Member>>),
}

impl Caller {
    /// Returns a caller for the service's own work, which may read the default org's workspaces.
    pub fn internal(name: &str) -> Self {
        let token = Token {
            id: name.into(),
            name: None,
            org: Actor::DEFAULT_ORG.into(),
            role: Role::Read,
            workspace: None,
            created_at: Time::now(),
            expires_at: None,
            revoked_at: None,
            is_from_sign_in: false,
        };
        Self::Token(Leased::new(token), Secret::new(""))
    }

    /// Returns the name under which the audit log records the caller.
    pub fn actor(&self) -> Actor {
        match self {
            Self::Local => Actor::named(Actor::LOCAL),
            Self::Token(token, _) => token.actor(),
            Self::Member(member) => Actor::named(member.actor),
        }
    }

    /// Returns a signal that is cancelled when the caller's credential may no longer be valid.
    pub fn lease(&self) -> Option<CancellationToken> {
        match self {
            Self::Local => None,
            Self::Token(token, _) => Some(token.ended.clone()),
            Self::Member(member) => Some(member.ended.clone()),
        }
    }

    /// Returns the caller's token, or refuses a caller who has none that this service issued.
    pub fn token(&self) -> Result<&Arc<Leased<Token>>> {
        match self {
            Self::Token(token, _) => Ok(token),
            Self::Local => Err(Code::Unauthorized
                .with("This route needs a token; send one as `Authorization: Bearer <token>`.")),
            Self::Member(_) => {
                Err(Code::Forbidden.with("On this node, this token reads only its own workspace."))
            }
        }
    }

    /// Returns true for a token that may push, and must be refused everything else.
    pub fn may_only_push(&self) -> bool {
        matches!(self, Self::Token(token, _) if token.role == Role::Push)
    }

    /// Returns the workspace to which the caller is limited, if there is one.
    pub fn only_workspace(&self) -> Option<Name> {
        match self {
            Self::Local => None,
            Self::Token(token, _) => token.workspace.clone(),
            Self::Member(member) => Some(member.workspace.clone()),
        }
    }

    /// Returns the token to forward to a node. Only a workspace's own token is ever forwarded.
    pub fn forwarded_token(&self) -> Option<Secret> {
        match self {
            Self::Token(token, secret) if token.role == Role::Workspace => Some(secret.clone()),
            _ => None,
        }
    }

    pub fn require_node_read(&self) -> Result<()> {
        let refusal = "This token reads only under /workspaces; a node's own routes take a read \
            or admin token of the default org that names no workspace.";
        self.require_local_or(
            |token| token.org == Actor::DEFAULT_ORG && token.workspace.is_none(),
            refusal,
        )
    }

    pub fn require_node_write(&self) -> Result<()> {
        self.require_local_or(
            |token| token.org == Actor::DEFAULT_ORG && token.role == Role::Admin,
            "Changing a registration takes an admin token of the default org.",
        )
    }

    /// Requires a token that may answer the node's agents. A local caller needs one too.
    pub fn require_node_answer(&self) -> Result<()> {
        self.token()?;
        self.require_local_or(
            |token| {
                token.org == Actor::DEFAULT_ORG
                    && token.workspace.is_none()
                    && token.role >= Role::Answer
            },
            "This route takes an answer or admin token of the default org that names no workspace.",
        )
    }

    /// Requires an admin token of `org`. The refusal does not reveal whether that org exists.
    pub fn require_admin(&self, org: &str) -> Result<()> {
        self.token()?;
        self.require_local_or(
            |token| token.org == org && token.role == Role::Admin,
            "This route takes an admin token of the org that it names.",
        )
    }

    /// Returns which audit events the caller may read.
    pub fn events_visible(&self) -> Result<Visibility> {
        self.require_local_or(
            |token| token.workspace.is_none(),
            "A token for one workspace reads no events; use one for the whole org.",
        )?;
        Ok(match self {
            Self::Local => Visibility::SessionsAndLocal,
            Self::Token(token, _) if token.role == Role::Admin => Visibility::All,
            _ => Visibility::Sessions,
        })
    }

    /// Allows a local caller, or one whose token satisfies `is_allowed`.
    fn require_local_or(&self, is_allowed: impl Fn(&Token) -> bool, refusal: &str) -> Result<()> {
        if matches!(self, Self::Local) || is_allowed(self.token()?) {
            Ok(())
        } else {
            Err(Code::Forbidden.with(refusal))
        }
    }
}
