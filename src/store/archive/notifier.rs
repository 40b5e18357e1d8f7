//! Wakes a workspace's followers when any replica writes to it.
//!
//! Replicas tell each other through PostgreSQL's `NOTIFY`. A notification can be lost, so each
//! replica also polls the revisions of the workspaces that it has followers for. Behind a connection
//! pooler nothing can listen, so the poll is all there is, and it runs more often.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use sqlx::postgres::PgListener;
use tokio::sync::watch;

use super::json::to_json;
use crate::{
    store::db::{Connections, Db, Postgres, Statement, Transaction, sql},
    support::error::Result,
};

const CHANNEL: &str = "loggia_archive";
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const POOLED_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// On SQLite, the poll only forgets the workspaces that have no followers.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(60);
const LISTEN_RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct ChangeNotifier {
    db: Db,
    followed: Arc<Mutex<HashMap<String, FollowedWorkspace>>>,
}

#[derive(Default)]
struct FollowedWorkspace {
    followers: watch::Sender<()>,
    /// The workspace's revision at the last poll.
    revision: u64,
}

impl ChangeNotifier {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            followed: Arc::default(),
        }
    }

    /// Returns a receiver that wakes whenever the workspace may have been written to.
    pub fn follow(&self, workspace: &str) -> watch::Receiver<()> {
        let mut followed = self.followed.lock();
        followed
            .entry(workspace.into())
            .or_default()
            .followers
            .subscribe()
    }

    /// Wakes the workspace's followers in this process.
    pub fn wake(&self, workspace: &str) {
        if let Some(followed) = self.followed.lock().get(workspace) {
            followed.followers.send_replace(());
        }
    }

    /// Arranges for the other replicas to be notified when the transaction commits.
    pub async fn notify_replicas(
        &self,
        transaction: &mut Transaction,
        workspace: &str,
    ) -> Result<()> {
        if self.db.is_postgres() {
            let notify = sql!("SELECT pg_notify($1, $2)::text", CHANNEL, workspace);
            transaction.run(notify).await?;
        }
        Ok(())
    }

    pub async fn run_listener(self, postgres: Postgres) -> anyhow::Result<()> {
        loop {
            let connections = postgres.connections();
            let listening = connections
                .replaced
                .run_until_cancelled(self.listen(&connections));
            // The poll makes up for lost notifications, so this is not a failure of the task.
            if let Err(error) = connections.detect_failure(listening.await.unwrap_or(Ok(()))) {
                tracing::debug!("cannot listen for other replicas' writes: {error}");
            }
            tokio::time::sleep(LISTEN_RETRY_DELAY).await;
        }
    }

    pub async fn run_poller(self) -> anyhow::Result<()> {
        loop {
            let interval = match self.db.as_postgres() {
                Some(postgres) if postgres.connections().is_pooled => POOLED_POLL_INTERVAL,
                Some(_) => POLL_INTERVAL,
                None => CLEANUP_INTERVAL,
            };
            tokio::time::sleep(interval).await;
            // No follower is left waiting by an outage, because that ends their access leases.
            if let Err(error) = self.poll().await {
                tracing::debug!(%error, "cannot poll for other replicas' writes");
            }
        }
    }

    async fn listen(&self, connections: &Connections) -> sqlx::Result<()> {
        if connections.is_pooled {
            return std::future::pending().await;
        }
        let mut listener = PgListener::connect_with(&connections.pool).await?;
        listener.listen(CHANNEL).await?;
        loop {
            self.wake(listener.recv().await?.payload());
        }
    }

    /// Forgets the workspaces that have no followers left, and checks the others for writes.
    async fn poll(&self) -> Result<()> {
        let workspaces: Vec<String> = {
            let mut followed = self.followed.lock();
            followed.retain(|_, workspace| workspace.followers.receiver_count() > 0);
            followed.keys().cloned().collect()
        };
        // An SQLite database has no other replicas.
        if workspaces.is_empty() || !self.db.is_postgres() {
            return Ok(());
        }
        let select = Statement::assembled(format!(
            "SELECT workspace, revision FROM archive_workspaces WHERE {}",
            self.db.in_json_array("workspace", "$1")
        ));
        for row in self.db.rows(select.bind(to_json(&workspaces))).await? {
            let workspace: String = row.get("workspace")?;
            let revision = row.unsigned("revision")?;
            if let Some(followed) = self.followed.lock().get_mut(&workspace)
                && followed.revision != revision
            {
                followed.revision = revision;
                followed.followers.send_replace(());
            }
        }
        Ok(())
    }
}
