//! The handle through which all other code runs statements.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    BulkData, DbError, Durability, Postgres, Row, Statement, Transaction, disk_room, migrations,
    sql, sqlite::Sqlite,
};
use crate::support::{
    error::Result,
    fair_limit::{FairLimit, FairPermit},
};

/// How many connections the reads for all orgs may use, and those for one. Each pool is larger, so
/// the service's own statements never wait behind them.
const SQLITE_SHARES: (usize, usize) = (6, 4);
const POSTGRES_SHARES: (usize, usize) = (8, 6);
const SHARE_TIMEOUT: Duration = Duration::from_secs(5);
/// A statement that may be slow is interrupted after this long.
const SLOW_STATEMENT_DEADLINE: Duration = Duration::from_secs(5);

/// An open database. Clones share its connection pools.
#[derive(Clone)]
pub(crate) struct Db {
    engine: Engine,
    shares: Arc<FairLimit>,
    /// The org whose share of the connections this handle uses, or `None` for the service's own.
    org: Option<Arc<str>>,
}

#[derive(Clone)]
enum Engine {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Db {
    /// Opens and migrates the main SQLite database.
    pub async fn sqlite(path: &Path) -> anyhow::Result<Self> {
        let sqlite = Sqlite::open(path, migrations::SQLITE, false)
            .await
            .with_context(|| format!("cannot use the database {}", path.display()))?;
        Ok(Self::new(Engine::Sqlite(sqlite), SQLITE_SHARES))
    }

    /// Opens and migrates the SQLite database that holds a node's search index of its own files.
    pub async fn search_cache(path: &Path) -> anyhow::Result<Self> {
        let sqlite = Sqlite::open(path, migrations::SEARCH_CACHE, true).await?;
        Ok(Self::new(Engine::Sqlite(sqlite), SQLITE_SHARES))
    }

    /// Connects to a PostgreSQL database and migrates it.
    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        let postgres = Postgres::open(url).await.context("cannot use --database")?;
        Ok(Self::new(Engine::Postgres(postgres), POSTGRES_SHARES))
    }

    fn new(engine: Engine, (total, per_org): (usize, usize)) -> Self {
        Self {
            engine,
            shares: FairLimit::new(total, per_org).into(),
            org: None,
        }
    }

    /// Returns a handle whose reads use only this org's share of the connections. Every read that a
    /// caller can cause at will must go through such a handle.
    pub fn for_org(&self, org: &str) -> Self {
        Self {
            org: Some(org.into()),
            ..self.clone()
        }
    }

    /// Like [`for_org`](Self::for_org), for callers whose org is not known yet.
    pub fn for_anyone(&self) -> Self {
        self.for_org("")
    }

    pub fn as_postgres(&self) -> Option<&Postgres> {
        match &self.engine {
            Engine::Sqlite(_) => None,
            Engine::Postgres(postgres) => Some(postgres),
        }
    }

    pub fn is_postgres(&self) -> bool {
        self.as_postgres().is_some()
    }

    async fn wait_for_share(&self) -> Result<Option<FairPermit>> {
        let Some(org) = &self.org else {
            return Ok(None);
        };
        let permit = timeout(SHARE_TIMEOUT, self.shares.acquire(org, 1)).await;
        Ok(Some(permit.map_err(|_| DbError::Busy)?))
    }

    /// Runs a statement that only reads, and returns all of its rows.
    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let _share = self.wait_for_share().await?;
        // These futures take kilobytes. Unboxed, they would be part of every open stream's future.
        match &self.engine {
            Engine::Sqlite(sqlite) => Box::pin(sqlite.rows(statement)).await,
            Engine::Postgres(postgres) => Box::pin(postgres.rows(statement)).await,
        }
    }

    /// Like [`rows`](Self::rows), for a statement that may be slow. The database stops working on
    /// it when the returned future is dropped, or at a deadline with [`DbError::Interrupted`].
    pub async fn interruptible_rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let share = self.wait_for_share().await?;
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let engine = self.engine.clone();
        // The task outlives this future, and gives the connection back only once it is idle.
        let task = tokio::spawn(async move {
            let _share = share;
            match engine {
                Engine::Sqlite(sqlite) => sqlite.rows_until(statement, stop).await,
                Engine::Postgres(postgres) => {
                    postgres
                        .rows_until(statement, &stop, SLOW_STATEMENT_DEADLINE)
                        .await
                }
            }
        });
        let finished = timeout(SLOW_STATEMENT_DEADLINE, task).await;
        finished.map_err(|_| DbError::Interrupted(SLOW_STATEMENT_DEADLINE))??
    }

    /// Runs a statement that only reads and gives at most one row.
    pub async fn optional_row(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.pop())
    }

    /// Runs the statements as one transaction, and returns the number of rows that they changed.
    pub async fn commit(&self, durability: Durability, statements: Vec<Statement>) -> Result<u64> {
        let _share = self.wait_for_share().await?;
        match &self.engine {
            Engine::Sqlite(sqlite) => Box::pin(sqlite.commit(durability, statements)).await,
            Engine::Postgres(postgres) => Box::pin(postgres.commit(statements)).await,
        }
    }

    /// Starts a transaction whose commit survives a loss of power. On SQLite, all other writers
    /// wait until it ends.
    pub async fn begin(&self) -> Result<Transaction> {
        let share = self.wait_for_share().await?;
        match &self.engine {
            Engine::Sqlite(sqlite) => Box::pin(Transaction::begin_sqlite(sqlite, share)).await,
            Engine::Postgres(postgres) => {
                Box::pin(Transaction::begin_postgres(postgres, share)).await
            }
        }
    }

    /// Returns how many bytes may be added before the disk is too full for this kind of data. The
    /// disk of a PostgreSQL server cannot be seen from here, so it never counts as full.
    pub async fn room_for(&self, data: BulkData) -> Result<u64> {
        match &self.engine {
            Engine::Sqlite(sqlite) => disk_room::room_for(sqlite, data).await,
            Engine::Postgres(_) => Ok(u64::MAX),
        }
    }

    /// Fails if a write would fail. It makes a real write, which leaves every value as it was.
    pub async fn check_writable(&self) -> Result<()> {
        let write = match self.engine {
            // SQLite skips an UPDATE that changes no bytes, but it always writes this header field,
            // which loggia does not otherwise use.
            Engine::Sqlite(_) => sql!("PRAGMA user_version = 0"),
            Engine::Postgres(_) => sql!("UPDATE access_revision SET revision = revision"),
        };
        self.commit(Durability::Crash, vec![write]).await?;
        Ok(())
    }

    /// Returns whether an SQLite file was made so that its free pages can be given back.
    pub async fn can_shrink(&self) -> Result<bool> {
        let mode = self
            .rows(sql!("SELECT auto_vacuum FROM pragma_auto_vacuum"))
            .await?;
        Ok(mode[0].unsigned("auto_vacuum")? != 0)
    }

    /// Frees the disk space of SQLite's write-ahead log, which never shrinks by itself.
    pub async fn truncate_wal(&self) -> Result<()> {
        if let Engine::Sqlite(sqlite) = &self.engine {
            let mut writer = sqlite.writer(Durability::Crash).await?;
            let checkpoint = sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)");
            sqlite.detect_corruption(checkpoint.execute(&mut *writer).await)?;
        }
        Ok(())
    }

    /// Returns an SQL condition that `column` is in a JSON array of strings. `parameter` is the
    /// placeholder to which the caller binds that array, such as `$2`.
    pub fn in_json_array(&self, column: &'static str, parameter: &'static str) -> String {
        match self.engine {
            Engine::Sqlite(_) => format!("{column} IN (SELECT value FROM json_each({parameter}))"),
            Engine::Postgres(_) => format!(
                "{column} = ANY (ARRAY(SELECT json_array_elements_text({parameter}::json)))"
            ),
        }
    }

    /// Returns an item for a `FROM` clause, which has a row for each string in the JSON array in
    /// `column`. The string is `item.value`.
    pub fn json_array_items(&self, column: &'static str) -> String {
        match self.engine {
            Engine::Sqlite(_) => format!("json_each({column}) AS item"),
            Engine::Postgres(_) => {
                format!("json_array_elements_text({column}::json) AS item (value)")
            }
        }
    }

    pub async fn close(&self) {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.close().await,
            Engine::Postgres(postgres) => postgres.connections().pool.close().await,
        }
    }
}
