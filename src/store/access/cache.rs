//! Looks up tokens, workspaces and endpoints for requests, and caches them until they change.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use tokio::sync::watch;

use super::{
    Endpoint, Leased, Name, Secret, Token, Workspace,
    change_log::{self, endpoint_subject},
    error::AccessError,
    secret::SecretHash,
};
use crate::{
    store::db::{Db, sql},
    support::{
        error::{Code, Result},
        tasks::Tasks,
        time::{Time, until_next_poll},
    },
};

/// A revocation must take effect within 2 s. So every lease ends if a poll has not finished this
/// long after the one before it began.
const MAX_REVOCATION_DELAY: Duration = Duration::from_millis(1900);
/// Requests can keep the database busy, so this leaves a poll most of that time.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
const MAX_POLL_TIME: Duration = MAX_REVOCATION_DELAY.saturating_sub(POLL_INTERVAL);
/// This applies while no requests arrive, because waking up is most of an idle service's work.
const IDLE_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// This is not a cache that evicts, because a lease must stay findable until it is ended.
type Leases<K, T> = RwLock<HashMap<K, Arc<Leased<T>>>>;

pub(crate) struct Access {
    db: Db,
    tokens: Leases<SecretHash, Token>,
    /// The key is the workspace's org and id.
    workspaces: Leases<(String, Name), Workspace>,
    /// The key is the endpoint's subject in the change log.
    endpoints: Leases<String, Endpoint>,
    /// The last revision of the change log that has been applied to the leases.
    applied_revision: tokio::sync::Mutex<i64>,
    /// This is signalled just before leases are ended.
    changed: watch::Sender<()>,
    has_several_orgs: AtomicBool,
    /// Whether a token has been presented since the last poll began.
    has_new_requests: AtomicBool,
}

impl Access {
    /// Creates an empty cache, and starts the task that polls for changes.
    pub async fn start(db: Db, tasks: &Tasks) -> Result<Arc<Self>> {
        let revision = change_log::changes_after(&db, i64::MAX)
            .await?
            .latest_revision;
        let access = Arc::new(Self {
            has_several_orgs: find_several_orgs(&db).await?.into(),
            db,
            tokens: Leases::default(),
            workspaces: Leases::default(),
            endpoints: Leases::default(),
            applied_revision: revision.into(),
            changed: watch::Sender::default(),
            has_new_requests: AtomicBool::default(),
        });
        let polled = access.clone();
        tasks.spawn("access-changes", move || polled.clone().poll_for_changes());
        Ok(access)
    }

    async fn poll_for_changes(self: Arc<Self>) -> anyhow::Result<()> {
        let mut timeout = MAX_POLL_TIME;
        loop {
            let interval = if self.has_new_requests.swap(false, Ordering::Relaxed) {
                POLL_INTERVAL
            } else {
                IDLE_POLL_INTERVAL
            };
            let next_poll = tokio::time::sleep(until_next_poll(interval));
            let started = Instant::now();
            self.refresh_within(timeout).await;
            timeout = next_poll_timeout(interval, started.elapsed());
            next_poll.await;
        }
    }

    /// Applies the change log now, so that a change which was just committed takes effect at once.
    pub async fn refresh(&self) {
        self.refresh_within(MAX_POLL_TIME).await;
    }

    /// If the log cannot be read in time, anything may have changed, so every lease ends.
    async fn refresh_within(&self, timeout: Duration) {
        match tokio::time::timeout(timeout, self.apply_changes()).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => tracing::debug!(%error, "cannot read access changes"),
            Err(_) => tracing::debug!("timed out reading access changes"),
        }
        self.end_leases(|_| true);
    }

    /// Returns a receiver that wakes when a token, workspace or endpoint may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Returns the token that has this secret, unless it is unknown, expired or revoked.
    pub async fn authenticate(&self, secret: &Secret) -> Result<Arc<Leased<Token>>> {
        self.has_new_requests.store(true, Ordering::Relaxed);
        if secret.is_well_formed() {
            let hash = secret.hash();
            let load = || async { Token::find_unrevoked(&self.db.for_anyone(), hash).await };
            if let Some(token) = self.get_or_load(&self.tokens, hash, load).await?
                && token.is_valid(Time::now())
            {
                return Ok(token);
            }
        }
        Err(Code::Unauthorized
            .with("This token is unknown, expired or revoked; ask an admin for another."))
    }

    /// Returns a workspace of the token's org, provided that the token is for it.
    pub async fn workspace(&self, token: &Token, id: &Name) -> Result<Arc<Leased<Workspace>>> {
        let key = (token.org.clone(), id.clone());
        let load = || async { Workspace::find(&self.db.for_org(&token.org), &token.org, id).await };
        match self.get_or_load(&self.workspaces, key, load).await? {
            None => Err(AccessError::NoSuchWorkspace {
                org: token.org.clone(),
                id: id.clone(),
            }
            .into()),
            Some(workspace) if token.is_for(id) => Ok(workspace),
            Some(_) => Err(AccessError::WrongWorkspace.into()),
        }
    }

    /// Returns the local workspaces of every org.
    pub async fn local_workspaces(&self) -> Result<Vec<Workspace>> {
        Workspace::list_local(&self.db).await
    }

    /// Returns the workspaces that the token may read.
    pub async fn workspaces(&self, token: &Token) -> Result<Vec<Workspace>> {
        let db = self.db.for_org(&token.org);
        let Some(id) = &token.workspace else {
            return Workspace::list_in_org(&db, &token.org).await;
        };
        let workspace = Workspace::find(&db, &token.org, id).await?;
        Ok(Vec::from_iter(workspace))
    }

    /// Returns the endpoint of a remote workspace. It has a lease of its own, so that a change of
    /// endpoint does not end the lease on the workspace.
    pub async fn endpoint(&self, workspace: &Workspace) -> Result<Option<Arc<Leased<Endpoint>>>> {
        let key = endpoint_subject(&workspace.uid);
        let load =
            || async { Endpoint::find(&self.db.for_org(&workspace.org), &workspace.uid).await };
        self.get_or_load(&self.endpoints, key, load).await
    }

    pub fn has_several_orgs(&self) -> bool {
        self.has_several_orgs.load(Ordering::Relaxed)
    }

    /// Returns the cached lease for `key`, or loads the value and caches a new lease on it.
    async fn get_or_load<K: Hash + Eq, T, F: Future<Output = Result<Option<T>>>>(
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
            // If a change was applied during the load, the value may be stale and nothing would
            // ever end its lease, so it must be loaded again.
            if changes.has_changed().is_ok_and(|changed| !changed) {
                let leased = leases.entry(key).or_insert_with(|| Leased::new(value));
                return Ok(Some(leased.clone()));
            }
        }
    }

    /// Ends the leases on values that have changed, and on tokens that have expired.
    async fn apply_changes(&self) -> Result<()> {
        let mut applied_revision = self.applied_revision.lock().await;
        let changes = change_log::changes_after(&self.db, *applied_revision).await?;
        if changes.latest_revision != *applied_revision {
            let has_several_orgs = find_several_orgs(&self.db).await?;
            self.has_several_orgs
                .store(has_several_orgs, Ordering::Relaxed);
        }
        if changes.latest_revision < *applied_revision {
            // The database has gone back, to a backup or to a standby that lagged behind.
            self.end_leases(|_| true);
        } else if !changes.subjects.is_empty() {
            self.end_leases(|subject| changes.subjects.contains(subject));
            tracing::debug!(
                revision = changes.latest_revision,
                subjects = changes.subjects.len(),
                "applied access changes"
            );
        }
        let now = Time::now();
        end_leases_where(&self.tokens, |_, token| !token.is_valid(now));
        *applied_revision = changes.latest_revision;
        Ok(())
    }

    /// Ends every lease whose subject in the change log satisfies `has_changed`.
    fn end_leases(&self, has_changed: impl Fn(&str) -> bool) {
        self.changed.send_replace(());
        end_leases_where(&self.tokens, |_, token| has_changed(&token.id));
        end_leases_where(&self.workspaces, |_, workspace| has_changed(&workspace.uid));
        end_leases_where(&self.endpoints, |subject, _| has_changed(subject));
    }
}

/// A poll may have read the log at its very start, so the time that it took counts against the next.
fn next_poll_timeout(interval: Duration, last_poll_time: Duration) -> Duration {
    MAX_REVOCATION_DELAY - last_poll_time.clamp(interval, MAX_POLL_TIME)
}

/// Returns whether more than one org has ever had a token.
async fn find_several_orgs(db: &Db) -> Result<bool> {
    let select = sql!("SELECT org FROM tokens WHERE org > (SELECT min(org) FROM tokens) LIMIT 1");
    Ok(db.optional_row(select).await?.is_some())
}

fn end_leases_where<K, T>(leases: &Leases<K, T>, should_end: impl Fn(&K, &T) -> bool) {
    let mut leases = leases.write();
    for (_, leased) in leases.extract_if(|key, leased| should_end(key, leased)) {
        leased.ended.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_poll_leaves_the_next_one_less_time() {
        let timeout_ms = |interval, last_poll_ms| {
            next_poll_timeout(interval, Duration::from_millis(last_poll_ms)).as_millis()
        };
        assert_eq!(timeout_ms(POLL_INTERVAL, 1), 1400);
        assert_eq!(timeout_ms(IDLE_POLL_INTERVAL, 1), 900);
        assert_eq!(timeout_ms(POLL_INTERVAL, 1100), 800);
        assert_eq!(timeout_ms(IDLE_POLL_INTERVAL, 60_000), 500);
    }
}
