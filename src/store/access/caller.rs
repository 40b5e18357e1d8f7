//! Whoever the guard has admitted, and what each may do.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Leased, Member, Role, Secret, Token};
use crate::{
    store::audit::{Actor, Visibility},
    support::error::{Code, Result},
};

#[derive(Clone)]
pub(crate) enum Caller {
    /// On this machine, with no token.
    Local,
    Token(Arc<Leased<Token>>, Secret),
    /// With a credential of the workspace that this node has joined as.
    Member(Arc<Leased<Member>>),
}

impl Caller {
    pub fn actor(&self) -> Actor {
        match self {
            Self::Local => Actor::named(Actor::LOCAL),
            Self::Token(token, _) => Actor {
                org: token.org.clone(),
                ..Actor::named(&token.id)
            },
            Self::Member(member) => Actor::named(member.actor),
        }
    }

    pub fn lease(&self) -> Option<CancellationToken> {
        match self {
            Self::Local => None,
            Self::Token(token, _) => Some(token.ended.clone()),
            Self::Member(member) => Some(member.ended.clone()),
        }
    }

    /// A token that this service issued.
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

    /// Set if it may read no other.
    pub fn only_workspace(&self) -> Option<super::Name> {
        match self {
            Self::Local => None,
            Self::Token(token, _) => token.workspace.clone(),
            Self::Member(member) => Some(member.workspace.clone()),
        }
    }

    /// Only a workspace's own token is ever sent on to its node.
    pub fn forwarded_token(&self) -> Option<Secret> {
        match self {
            Self::Token(token, secret) if token.role == Role::Workspace => Some(secret.clone()),
            _ => None,
        }
    }

    pub fn may_read_node(&self) -> Result<()> {
        let why = "This token reads only under /workspaces; a node's own routes take a read or admin token of the default org that names no workspace.";
        self.local_or(
            |token| token.org == Actor::DEFAULT_ORG && token.workspace.is_none(),
            why,
        )
    }

    pub fn may_write_node(&self) -> Result<()> {
        self.local_or(
            |token| token.org == Actor::DEFAULT_ORG && token.role == Role::Admin,
            "Changing a registration takes an admin token of the default org.",
        )
    }

    /// Whether the org exists is not told.
    pub fn may_administer(&self, org: &str) -> Result<()> {
        self.token()?;
        self.local_or(
            |token| token.org == org && token.role == Role::Admin,
            "This route takes an admin token of the org that it names.",
        )
    }

    pub fn events_visible(&self) -> Result<Visibility> {
        self.local_or(
            |token| token.workspace.is_none(),
            "A token for one workspace reads no events; use one for the whole org.",
        )?;
        Ok(match self {
            Self::Local => Visibility::SessionsAndLocal,
            Self::Token(token, _) if token.role == Role::Admin => Visibility::All,
            _ => Visibility::Sessions,
        })
    }

    fn local_or(&self, suffices: impl Fn(&Token) -> bool, otherwise: &str) -> Result<()> {
        if matches!(self, Self::Local) || suffices(self.token()?) {
            Ok(())
        } else {
            Err(Code::Forbidden.with(otherwise))
        }
    }
}
