//! The credentials that a node accepts because it has joined a gateway as a workspace.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Leased, Name, Secret, secret::SecretHash};

pub(crate) struct JoinedCredentials {
    pub workspace: Name,
    /// This is either empty, or the workspace's token followed by the gateway's read key.
    accepted: RwLock<Vec<Credential>>,
}

struct Credential {
    hash: SecretHash,
    member: Arc<Leased<Member>>,
}

/// A caller who presented the joined workspace's token or the gateway's read key.
pub(crate) struct Member {
    pub workspace: Name,
    /// The caller's name in audit events. A token's id is not used, as only the gateway knows it.
    pub actor: &'static str,
}

impl JoinedCredentials {
    pub fn new(workspace: Name) -> Self {
        Self {
            workspace,
            accepted: RwLock::default(),
        }
    }

    /// Accepts these credentials in place of any earlier ones, unless the token is unchanged.
    pub fn accept(&self, token: &Secret, read_key: &Secret) {
        let mut accepted = self.accepted.write();
        if accepted
            .first()
            .is_some_and(|known| known.hash == token.hash())
        {
            return;
        }
        end_all(&mut accepted);
        accepted.push(self.credential(token, "workspace"));
        accepted.push(self.credential(read_key, "gateway"));
    }

    /// Stops accepting the credentials, and ends the leases of callers who are using them.
    pub fn clear(&self) {
        end_all(&mut self.accepted.write());
    }

    pub fn authenticate(&self, secret: &Secret) -> Option<Arc<Leased<Member>>> {
        let hash = secret.hash();
        let accepted = self.accepted.read();
        let credential = accepted.iter().find(|known| known.hash == hash)?;
        Some(credential.member.clone())
    }

    fn credential(&self, secret: &Secret, actor: &'static str) -> Credential {
        let workspace = self.workspace.clone();
        Credential {
            hash: secret.hash(),
            member: Leased::new(Member { workspace, actor }),
        }
    }
}

fn end_all(credentials: &mut Vec<Credential>) {
    for credential in credentials.drain(..) {
        credential.member.ended.cancel();
    }
}
