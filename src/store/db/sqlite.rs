//! SQLite: a few readers, and one writer.
#![expect(clippy::disallowed_methods, reason = "the lock is loggia's own file")]

use std::{
    fs::File,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{anyhow, ensure};
use sqlx::{
    ConnectOptions, Connection, SqlitePool,
    pool::PoolConnection,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};

use super::{DbError, Durability, migrations};
use crate::support::error::Result;

/// How long a statement waits for a connection, and for another process's lock.
const PATIENCE: Duration = Duration::from_secs(5);

/// A larger file would take too long to check at each start, and its damage is found when it is met.
const LARGEST_CHECKED: u64 = 32 << 20;
// SQLite's primary result codes.
const READ_ONLY: i32 = 8;
const CORRUPT: i32 = 11;
const NOT_A_DATABASE: i32 = 26;

#[derive(Clone)]
pub(crate) struct Sqlite {
    pub(super) readers: SqlitePool,
    /// One connection, so that writers queue fairly here and not in SQLite's busy loop.
    writer: SqlitePool,
    /// Whether the writer was last told not to sync.
    unsynced: Arc<AtomicBool>,
    /// Nothing more is written then, which could spread the damage.
    is_corrupt: Arc<AtomicBool>,
}

impl Sqlite {
    pub(super) async fn open(
        path: &Path,
        versions: &[(&'static str, &'static str)],
    ) -> anyhow::Result<Self> {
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
        let sqlite = Self {
            readers: pool(4),
            writer: pool(1),
            unsynced: Arc::default(),
            is_corrupt: Arc::default(),
        };
        // sqlx takes no lock to migrate SQLite, and two commands may start at once.
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path.with_extension("migrating"))?;
        lock.lock()?;
        inspect(path, versions.len()).await?;
        migrations::migrator(versions)
            .run(&sqlite.writer)
            .await
            .map_err(migrations::explain)?;
        Ok(sqlite)
    }

    /// Every statement's outcome passes through here.
    pub(super) fn watch<T>(&self, outcome: sqlx::Result<T>) -> Result<T> {
        outcome.map_err(|error| {
            if !says_corrupt(&error) {
                return error.into();
            }
            self.is_corrupt.store(true, Ordering::SeqCst);
            DbError::Corrupt.into()
        })
    }

    pub(super) async fn writer(
        &self,
        durability: Durability,
    ) -> Result<PoolConnection<sqlx::Sqlite>> {
        let mut writer = self.writer.acquire().await?;
        if self.is_corrupt.load(Ordering::SeqCst) {
            return Err(DbError::Corrupt.into());
        }
        let unsynced = durability == Durability::Crash;
        let was_unsynced = self.unsynced.swap(unsynced, Ordering::Relaxed);
        if !(unsynced && was_unsynced) {
            let pragma = if unsynced {
                "PRAGMA synchronous = NORMAL"
            } else {
                "PRAGMA synchronous = FULL"
            };
            // SQLite applies this pragma when it is prepared, so it must not be cached.
            sqlx::query(pragma)
                .persistent(false)
                .execute(&mut *writer)
                .await?;
        }
        Ok(writer)
    }

    pub(super) async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

fn result_code(error: &sqlx::Error) -> Option<i32> {
    Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
}

fn says_corrupt(error: &sqlx::Error) -> bool {
    matches!(result_code(error), Some(CORRUPT | NOT_A_DATABASE))
}

/// Refuses a file that is newer or corrupt, through a connection that cannot change it.
async fn inspect(path: &Path, known_versions: usize) -> anyhow::Result<()> {
    let is_small = path.metadata()?.len() <= LARGEST_CHECKED;
    let look = async {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .read_only(true)
            .busy_timeout(PATIENCE);
        let mut connection = options.connect().await?;
        let versioned = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'");
        let mut version = 0;
        if versioned.fetch_optional(&mut connection).await?.is_some() {
            let newest =
                sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations");
            version = newest.fetch_one(&mut connection).await?;
        }
        let mut verdict = "ok".to_owned();
        if is_small && version <= known_versions as i64 {
            verdict = sqlx::query_scalar("PRAGMA quick_check(1)")
                .fetch_one(&mut connection)
                .await?;
        }
        connection.close().await.map(|()| (version, verdict))
    };
    match look.await {
        Ok((version, verdict)) => {
            ensure!(version <= known_versions as i64, migrations::newer(version));
            ensure!(verdict == "ok", DbError::Corrupt);
            Ok(())
        }
        // A crash while the file was first made left a journal, which only a writer can roll back.
        Err(error) if result_code(&error) == Some(READ_ONLY) => Ok(()),
        Err(error) if says_corrupt(&error) => Err(DbError::Corrupt.into()),
        Err(error) => Err(anyhow!("{error}")),
    }
}
