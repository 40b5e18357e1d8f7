//! The database: pools, migrations, and statements written once with `$1` parameters.

mod migrations;
mod statement;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use sqlx::{
    Connection, Sqlite, SqlitePool,
    pool::PoolConnection,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};
pub(crate) use statement::{Row, Statement, sql};

use crate::error::{Code, Error, Result};

/// How long a statement waits for a connection, and for another process's lock.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a commit must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Survive {
    PowerLoss,
    /// The end of this process. It costs no wait for the disk.
    Crash,
}

#[derive(Clone)]
pub(crate) struct Db {
    readers: SqlitePool,
    /// One connection, so that writers queue fairly here and not in SQLite's busy loop.
    writer: SqlitePool,
    /// Whether the writer was last told not to sync.
    unsynced: Arc<AtomicBool>,
}

impl Db {
    pub async fn open(path: &Path) -> anyhow::Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .statement_cache_capacity(256)
            .busy_timeout(PATIENCE);
        let pool = |connections| {
            SqlitePoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(PATIENCE)
                .test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
                .connect_lazy_with(options.clone())
        };
        let db = Self { readers: pool(4), writer: pool(1), unsynced: Arc::default() };
        let migrated = migrations::run(&db.writer).await;
        migrated.with_context(|| format!("cannot use the database {}", path.display()))?;
        Ok(db)
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        Ok(statement.query().map(Row::from).fetch_all(&self.readers).await?)
    }

    /// Runs the statements as one transaction, and gives the number of rows that they changed.
    pub async fn commit(&self, survive: Survive, mut statements: Vec<Statement>) -> Result<u64> {
        let mut writer = self.writer(survive).await?;
        if statements.len() == 1 {
            return Ok(statements.remove(0).query().execute(&mut *writer).await?.rows_affected());
        }
        let mut transaction = writer.begin_with("BEGIN IMMEDIATE").await?;
        let mut changed = 0;
        for statement in statements {
            changed += statement.query().execute(&mut *transaction).await?.rows_affected();
        }
        transaction.commit().await?;
        Ok(changed)
    }

    async fn writer(&self, survive: Survive) -> Result<PoolConnection<Sqlite>> {
        let mut writer = self.writer.acquire().await?;
        let unsynced = survive == Survive::Crash;
        let was_unsynced = self.unsynced.swap(unsynced, Ordering::Relaxed);
        if !(unsynced && was_unsynced) {
            let pragma =
                if unsynced { "PRAGMA synchronous = NORMAL" } else { "PRAGMA synchronous = FULL" };
            // SQLite applies this pragma when it is prepared, so it must not be cached.
            sqlx::query(pragma).persistent(false).execute(&mut *writer).await?;
        }
        Ok(writer)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Code::Unavailable.with(format!("The database failed ({error}); try again."))
    }
}
