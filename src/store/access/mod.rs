//! Orgs, workspaces and tokens: who may read what.
//!
//! Other processes change them too, so what is remembered here is leased: a poll of the database
//! ends the lease of whatever has changed.

mod admin;
mod caller;
mod endpoint;
mod joined;
mod name;
mod secret;
mod sign_in;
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
pub(crate) use caller::Caller;
pub(crate) use endpoint::Endpoint;
pub(crate) use joined::{Joined, Member};
pub(crate) use name::Name;
use parking_lot::RwLock;
pub(crate) use secret::Secret;
use secret::SecretHash;
pub(crate) use sign_in::{make_code, redeem_code};
pub(crate) use token::{Role, Token};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use workspace::no_such_workspace;
pub(crate) use workspace::{Workspace, WorkspaceKind, for_another_workspace};

use crate::{
    store::db::{Db, Statement, sql},
    support::{
        error::{Code, Result},
        tasks::Tasks,
        time::Time,
    },
};

const POLL_EVERY: Duration = Duration::from_millis(500);
/// A revocation takes hold within 2 s, so no lease outlasts a longer silence from the database.
const POLL_PATIENCE: Duration = Duration::from_millis(1400);

/// What was read from the database, good until `ended`.
pub(crate) struct Leased<T> {
    value: T,
    pub ended: CancellationToken,
}

impl<T> Leased<T> {
    fn new(value: T) -> Arc<Self> {
        Arc::new(Self {
            value,
            ended: CancellationToken::new(),
        })
    }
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
    endpoints: Leases<String, Endpoint>,
    /// The changes up to here have been taken in.
    revision: tokio::sync::Mutex<i64>,
    /// Sent to just before leases are ended.
    changed: watch::Sender<()>,
}

impl Access {
    pub async fn start(db: Db, tasks: &Tasks) -> Result<Arc<Self>> {
        let revision = db
            .rows(sql!("SELECT revision FROM access_revision"))
            .await?[0]
            .get::<i64>("revision")?
            .into();
        let (tokens, workspaces, endpoints, changed) = Default::default();
        let access = Arc::new(Self {
            db,
            tokens,
            workspaces,
            endpoints,
            revision,
            changed,
        });
        let polled = access.clone();
        tasks.spawn("access-changes", move || polled.clone().poll_for_changes());
        Ok(access)
    }

    async fn poll_for_changes(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            self.catch_up().await;
        }
    }

    /// Makes a change that this process has just committed take hold at once.
    pub async fn catch_up(&self) {
        if !matches!(
            tokio::time::timeout(POLL_PATIENCE, self.take_in_changes()).await,
            Ok(Ok(()))
        ) {
            self.end_leases(|_| true);
        }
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
        token
            .filter(|token| token.is_valid(Time::now()))
            .ok_or_else(|| {
                Code::Unauthorized
                    .with("This token is unknown, expired or revoked; ask an admin for another.")
            })
    }

    /// A workspace that the token may read.
    pub async fn workspace(&self, token: &Token, id: &Name) -> Result<Arc<Leased<Workspace>>> {
        let load = || workspace_named(&self.db, &token.org, id);
        match self
            .lease(&self.workspaces, (token.org.clone(), id.clone()), load)
            .await?
        {
            None => Err(no_such_workspace(&token.org, id)),
            Some(workspace) if token.may_read(id) => Ok(workspace),
            Some(_) => Err(for_another_workspace()),
        }
    }

    /// Every org's.
    pub async fn local_workspaces(&self) -> Result<Vec<Workspace>> {
        workspaces_where(&self.db, "kind = $1", &["local"]).await
    }

    /// Those that the token may read.
    pub async fn workspaces(&self, token: &Token) -> Result<Vec<Workspace>> {
        match &token.workspace {
            Some(only) => Ok(workspace_named(&self.db, &token.org, only)
                .await?
                .into_iter()
                .collect()),
            None => workspaces_of(&self.db, &token.org).await,
        }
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
            let Some(value) = load().await? else {
                return Ok(None);
            };
            let mut leases = leases.write();
            // What was read before a change that has been taken in would never be ended.
            if changes.has_changed().is_ok_and(|changed| !changed) {
                return Ok(Some(
                    leases
                        .entry(key)
                        .or_insert_with(|| Leased::new(value))
                        .clone(),
                ));
            }
        }
    }

    async fn take_in_changes(&self) -> Result<()> {
        let mut taken_in = self.revision.lock().await;
        let mut revision = *taken_in;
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
        end_where(&self.tokens, |_, token| !token.is_valid(now));
        *taken_in = revision;
        Ok(())
    }

    fn end_leases(&self, is_subject: impl Fn(&str) -> bool) {
        self.changed.send_replace(());
        end_where(&self.tokens, |_, token| is_subject(&token.id));
        end_where(&self.workspaces, |_, workspace| is_subject(&workspace.uid));
        end_where(&self.endpoints, |subject, _| is_subject(subject));
    }
}

fn end_where<K, T>(leases: &Leases<K, T>, is_over: impl Fn(&K, &T) -> bool) {
    leases
        .write()
        .extract_if(|key, leased| is_over(key, leased))
        .for_each(|(_, leased)| leased.ended.cancel());
}

async fn workspace_named(db: &Db, org: &str, id: &Name) -> Result<Option<Workspace>> {
    Ok(
        workspaces_where(db, "org = $1 AND id = $2", &[org, id.as_str()])
            .await?
            .pop(),
    )
}

async fn workspaces_of(db: &Db, org: &str) -> Result<Vec<Workspace>> {
    workspaces_where(db, "org = $1", &[org]).await
}

async fn workspaces_where(
    db: &Db,
    condition: &'static str,
    values: &[&str],
) -> Result<Vec<Workspace>> {
    let text = format!(
        "SELECT workspaces.*, url FROM workspaces LEFT JOIN endpoints ON workspace = uid WHERE {condition} ORDER BY id"
    );
    let statement = values
        .iter()
        .copied()
        .fold(Statement::assembled(text), Statement::bind);
    db.rows(statement)
        .await?
        .iter()
        .map(Workspace::from_row)
        .collect()
}
