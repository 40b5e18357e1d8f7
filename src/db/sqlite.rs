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

use sqlx::{
    SqlitePool,
    pool::PoolConnection,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};

use super::{Survive, migrations};

/// How long a statement waits for a connection, and for another process's lock.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Sqlite {
    pub(super) readers: SqlitePool,
    /// One connection, so that writers queue fairly here and not in SQLite's busy loop.
    writer: SqlitePool,
    /// Whether the writer was last told not to sync.
    unsynced: Arc<AtomicBool>,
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
        let sqlite = Self { readers: pool(4), writer: pool(1), unsynced: Arc::default() };
        // sqlx takes no lock to migrate SQLite, and two commands may start at once.
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path.with_extension("migrating"))?;
        lock.lock()?;
        migrations::migrator(versions).run(&sqlite.writer).await.map_err(migrations::explain)?;
        Ok(sqlite)
    }

    pub(super) async fn writer(
        &self,
        survive: Survive,
    ) -> sqlx::Result<PoolConnection<sqlx::Sqlite>> {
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

    pub(super) async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
