//! The credentials of the workspace that this node has joined a gateway as.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Leased, Name, Secret, secret::SecretHash};

pub(crate) struct Joined {
    pub workspace: Name,
    accepted: RwLock<Vec<(SecretHash, Arc<Leased<Member>>)>>,
}

/// A caller with one of those credentials.
pub(crate) struct Member {
    pub workspace: Name,
    /// Its name in audit events, since the token's id is known only to the gateway.
    pub actor: &'static str,
}

impl Joined {
    pub fn new(workspace: Name) -> Self {
        Self {
            workspace,
            accepted: RwLock::default(),
        }
    }

    pub fn accept(&self, token: &Secret, read_key: &Secret) {
        let mut accepted = self.accepted.write();
        if accepted
            .first()
            .is_none_or(|(known, _)| *known != token.hash())
        {
            accepted
                .drain(..)
                .for_each(|(_, member)| member.ended.cancel());
            let member = |(secret, actor): (&Secret, _)| {
                (
                    secret.hash(),
                    Leased::new(Member {
                        workspace: self.workspace.clone(),
                        actor,
                    }),
                )
            };
            accepted.extend([(token, "workspace"), (read_key, "gateway")].map(member));
        }
    }

    pub fn accept_none(&self) {
        self.accepted
            .write()
            .drain(..)
            .for_each(|(_, member)| member.ended.cancel());
    }

    pub fn authenticate(&self, secret: &Secret) -> Option<Arc<Leased<Member>>> {
        let hash = secret.hash();
        self.accepted
            .read()
            .iter()
            .find(|(known, _)| *known == hash)
            .map(|(_, member)| member.clone())
    }
}
