//! Orgs, workspaces and tokens: who may read what.
//!
//! Other processes change them too, so what is remembered here is leased: a poll of the database
//! ends the lease of whatever has changed.

mod admin;
mod name;
mod secret;
mod token;
mod workspace;

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
    ops::Deref,
    sync::Arc,
    time::Duration,
};

pub(crate) use admin::{Admin, Issued};
pub(crate) use name::Name;
use parking_lot::RwLock;
pub(crate) use secret::Secret;
use secret::SecretHash;
pub(crate) use token::{Caller, Role, Token};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use workspace::no_such_workspace;
pub(crate) use workspace::{Workspace, WorkspaceKind};

use crate::{
    db::{Db, sql},
    error::{Code, Result},
    time::Time,
};

const POLL_EVERY: Duration = Duration::from_millis(500);
/// A revocation takes hold within 2 s, so no lease outlasts a longer silence from the database.
const POLL_PATIENCE: Duration = Duration::from_millis(1400);

/// A token or a workspace, good until `ended`.
pub(crate) struct Leased<T> {
    value: T,
    pub ended: CancellationToken,
}

impl<T> Deref for Leased<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

type Leases<K, T> = RwLock<HashMap<K, Arc<Leased<T>>>>;

pub(crate) struct Access {
    db: Db,
    tokens: Leases<SecretHash, Token>,
    workspaces: Leases<(String, Name), Workspace>,
    /// Sent to just before leases are ended.
    changed: watch::Sender<()>,
}

impl Access {
    pub async fn start(db: Db) -> Result<Arc<Self>> {
        let mut revision =
            db.rows(sql!("SELECT revision FROM access_revision")).await?[0].get("revision")?;
        let (tokens, workspaces, changed) = Default::default();
        let access = Arc::new(Self { db, tokens, workspaces, changed });
        let polled = access.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL_EVERY).await;
                match tokio::time::timeout(POLL_PATIENCE, polled.take_in_changes(revision)).await {
                    Ok(Ok(latest)) => revision = latest,
                    _ => polled.end_leases(|_| true),
                }
            }
        });
        Ok(access)
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub async fn authenticate(&self, secret: &Secret) -> Result<Arc<Leased<Token>>> {
        let hash = secret.hash();
        let load = || async {
            let rows = self
                .db
                .rows(sql!(
                    "SELECT * FROM tokens WHERE hash = $1 AND revoked_at IS NULL",
                    hash.hex()
                ))
                .await?;
            rows.first().map(Token::from_row).transpose()
        };
        let token = if secret.is_well_formed() {
            self.lease(&self.tokens, hash, load).await?
        } else {
            None
        };
        token.filter(|token| token.is_valid(Time::now())).ok_or_else(|| {
            Code::Unauthorized
                .with("This token is unknown, expired or revoked; ask an admin for another.")
        })
    }

    /// A workspace that the token may read.
    pub async fn workspace(&self, token: &Token, id: &Name) -> Result<Arc<Leased<Workspace>>> {
        let load = || workspace_named(&self.db, &token.org, id);
        match self.lease(&self.workspaces, (token.org.clone(), id.clone()), load).await? {
            None => Err(no_such_workspace(&token.org, id)),
            Some(workspace) if token.may_read(id) => Ok(workspace),
            Some(_) => {
                Err(Code::Unauthorized
                    .with("This token is for another workspace; send this one's."))
            }
        }
    }

    /// Every org's.
    pub async fn local_workspaces(&self) -> Result<Vec<Workspace>> {
        self.db
            .rows(sql!("SELECT * FROM workspaces WHERE kind = 'local'"))
            .await?
            .iter()
            .map(Workspace::from_row)
            .collect()
    }

    async fn lease<K: Hash + Eq, T, F: Future<Output = Result<Option<T>>>>(
        &self,
        leases: &Leases<K, T>,
        key: K,
        load: impl Fn() -> F,
    ) -> Result<Option<Arc<Leased<T>>>> {
        if let Some(leased) = leases.read().get(&key) {
            return Ok(Some(leased.clone()));
        }
        loop {
            let changes = self.changes();
            let Some(value) = load().await? else { return Ok(None) };
            let mut leases = leases.write();
            // What was read before a change that has been taken in would never be ended.
            if changes.has_changed().is_ok_and(|changed| !changed) {
                let lease = || Arc::new(Leased { value, ended: CancellationToken::new() });
                return Ok(Some(leases.entry(key).or_insert_with(lease).clone()));
            }
        }
    }

    async fn take_in_changes(&self, mut revision: i64) -> Result<i64> {
        let mut subjects: HashSet<String> = HashSet::new();
        for row in self
            .db
            .rows(sql!(
                "SELECT revision, subject FROM access_changes WHERE revision > $1",
                revision
            ))
            .await?
        {
            revision = revision.max(row.get("revision")?);
            subjects.insert(row.get("subject")?);
        }
        if !subjects.is_empty() {
            self.end_leases(|subject| subjects.contains(subject));
        }
        let now = Time::now();
        end_where(&self.tokens, |token| !token.is_valid(now));
        Ok(revision)
    }

    /// A subject is a token's id or a workspace's uid.
    fn end_leases(&self, is_subject: impl Fn(&str) -> bool) {
        self.changed.send_replace(());
        end_where(&self.tokens, |token| is_subject(&token.id));
        end_where(&self.workspaces, |workspace| is_subject(&workspace.uid));
    }
}

fn end_where<K, T>(leases: &Leases<K, T>, is_over: impl Fn(&T) -> bool) {
    leases
        .write()
        .extract_if(|_, leased| is_over(leased))
        .for_each(|(_, leased)| leased.ended.cancel());
}

async fn workspace_named(db: &Db, org: &str, id: &Name) -> Result<Option<Workspace>> {
    let rows = db
        .rows(sql!("SELECT * FROM workspaces WHERE org = $1 AND id = $2", org, id.as_str()))
        .await?;
    rows.first().map(Workspace::from_row).transpose()
}

async fn workspaces_of(db: &Db, org: &str) -> Result<Vec<Workspace>> {
    db.rows(sql!("SELECT * FROM workspaces WHERE org = $1 ORDER BY id", org))
        .await?
        .iter()
        .map(Workspace::from_row)
        .collect()
}
