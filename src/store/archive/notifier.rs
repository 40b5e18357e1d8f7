//! Wakes a workspace's followers when any replica writes to it. A notification is a hint, backed by a poll.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use sqlx::{PgPool, postgres::PgListener};
use tokio::sync::watch;

use super::{Archive, json};
use crate::{
    store::db::{Db, Postgres, Statement, Transaction, sql},
    support::error::Result,
};

const CHANNEL: &str = "loggia_archive";
const POLL_EVERY: Duration = Duration::from_secs(1);

/// For each workspace that is followed, its revision at the last poll.
#[derive(Default)]
pub(super) struct ChangeNotifier(Mutex<HashMap<String, (watch::Sender<()>, u64)>>);

impl ChangeNotifier {
    pub fn follow(&self, workspace: &str) -> watch::Receiver<()> {
        self.0
            .lock()
            .entry(workspace.into())
            .or_default()
            .0
            .subscribe()
    }

    pub fn wake(&self, workspace: &str) {
        self.0
            .lock()
            .get(workspace)
            .inspect(|(followers, _)| followers.send_replace(()));
    }
}

impl Archive {
    pub(super) async fn tell_replicas(
        &self,
        transaction: &mut Transaction,
        workspace: &str,
    ) -> Result<()> {
        match self.db {
            Db::Postgres(_) => transaction
                .run(sql!("SELECT pg_notify($1, $2)::text", CHANNEL, workspace))
                .await
                .map(drop),
            Db::Sqlite(_) => Ok(()),
        }
    }

    pub(super) async fn keep_listening(self: Arc<Self>, postgres: Postgres) -> anyhow::Result<()> {
        loop {
            // The poll makes up for lost notifications, so this is not a failure of the task.
            if let Err(error) = postgres.watch(self.listen(&postgres.pool).await) {
                tracing::debug!("cannot listen for other replicas' writes: {error}");
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    pub(super) async fn keep_polling(self: Arc<Self>) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            // While the database is away, followers' leases end and they are sent away.
            let _ = self.poll().await;
        }
    }

    async fn listen(&self, pool: &PgPool) -> sqlx::Result<()> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        loop {
            self.notifier.wake(listener.recv().await?.payload());
        }
    }

    async fn poll(&self) -> Result<()> {
        let followed: Vec<String> = {
            let mut notifier = self.notifier.0.lock();
            notifier.retain(|_, (followers, _)| followers.receiver_count() > 0);
            notifier.keys().cloned().collect()
        };
        if followed.is_empty() || matches!(self.db, Db::Sqlite(_)) {
            return Ok(());
        }
        let find = format!(
            "SELECT workspace, revision FROM archive_workspaces WHERE {}",
            self.db.in_json_array("workspace", "$1")
        );
        for row in self
            .db
            .rows(Statement::assembled(find).bind(json(&followed)))
            .await?
        {
            let (workspace, revision) =
                (row.get::<String>("workspace")?, row.unsigned("revision")?);
            if let Some((followers, known)) = self.notifier.0.lock().get_mut(&workspace)
                && std::mem::replace(known, revision) != revision
            {
                followers.send_replace(());
            }
        }
        Ok(())
    }
}
