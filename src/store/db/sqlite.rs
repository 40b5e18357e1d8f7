//! The connections to an SQLite file: a few for reading, and one for writing.
#![expect(clippy::disallowed_methods, reason = "the lock is loggia's own file")]

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure};
use sqlx::{
    ConnectOptions, Connection, SqlitePool,
    pool::PoolConnection,
    sqlite::{
        SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions,
        SqliteSynchronous,
    },
};
use tokio_util::sync::CancellationToken;

use super::{
    DbError, Durability, Row, Statement,
    migrations::{self, Migrations},
};
use crate::{support::error::Result, support::platform};

/// How long a statement waits for a connection, and for another process's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_READERS: u32 = 8;
/// Each reader has a cache of its own, which every commit empties. The system caches the file too.
const READER_CACHE_PAGES: &str = "32";
/// This is half of SQLite's default. A node has two writers, and the system caches their files too.
const WRITER_CACHE_PAGES: &str = "256";
/// A statement that may be interrupted checks for that after this many of SQLite's instructions.
const INSTRUCTIONS_PER_CHECK: i32 = 200;
const STATEMENT_CACHE_CAPACITY: usize = 256;
/// A larger file would take too long to check at each start. Damage to one is found only when a
/// statement reads the damaged page.
const MAX_CHECKED_BYTES: u64 = 32 << 20;

// These are SQLite's primary result codes.
const READ_ONLY: i32 = 8;
const CORRUPT: i32 = 11;
const NOT_A_DATABASE: i32 = 26;

#[derive(Clone)]
pub(crate) struct Sqlite {
    pub(super) path: Arc<Path>,
    readers: SqlitePool,
    /// This pool has one connection, so writers queue fairly here and not in SQLite's busy loop.
    writer: SqlitePool,
    /// Whether the writer is currently set to commit without waiting for the disk.
    unsynced: Arc<AtomicBool>,
    /// Once this is set, nothing more is written, because a write could spread the damage.
    is_corrupt: Arc<AtomicBool>,
}

impl Sqlite {
    pub(super) async fn open(
        path: &Path,
        versions: Migrations,
        can_shrink: bool,
    ) -> anyhow::Result<Self> {
        let started = Instant::now();
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
            .busy_timeout(BUSY_TIMEOUT);
        // This takes effect only in a new file, and needs the write lock.
        let for_writer = match can_shrink {
            true => options.clone().auto_vacuum(SqliteAutoVacuum::Incremental),
            false => options.clone(),
        };
        // A migration that a power cut undoes simply runs again, so none waits for the disk. Every
        // later write sets its own durability.
        let for_writer = for_writer.synchronous(SqliteSynchronous::Normal);
        let pool = |connections, options| {
            SqlitePoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(BUSY_TIMEOUT)
                .test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
                .connect_lazy_with(options)
        };
        let sqlite = Self {
            path: path.into(),
            readers: pool(
                MAX_READERS,
                options.pragma("cache_size", READER_CACHE_PAGES),
            ),
            writer: pool(1, for_writer.pragma("cache_size", WRITER_CACHE_PAGES)),
            unsynced: Arc::default(),
            is_corrupt: Arc::default(),
        };
        // sqlx takes no lock to migrate SQLite, and two commands may start at once.
        let lock = platform::private_file_options()
            .create(true)
            .open(path.with_extension("migrating"))?;
        lock.lock()?;
        ensure_usable(path, versions.len() as i64).await?;
        migrations::migrator(versions)
            .run(&sqlite.writer)
            .await
            .map_err(migrations::explain)?;
        tracing::debug!(?path, elapsed = ?started.elapsed(), "opened an SQLite database");
        Ok(sqlite)
    }

    pub(super) async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let query = statement.for_sqlite().map(Row::Sqlite);
        self.detect_corruption(query.fetch_all(&self.readers).await)
    }

    /// Like [`rows`](Self::rows), but fails soon after `stop` is cancelled. The future must be run
    /// to its end, or the connection would keep interrupting other statements.
    pub(super) async fn rows_until(
        &self,
        statement: Statement,
        stop: CancellationToken,
    ) -> Result<Vec<Row>> {
        let mut connection = self.readers.acquire().await?;
        let may_continue = {
            let stop = stop.clone();
            move || !stop.is_cancelled()
        };
        connection
            .lock_handle()
            .await?
            .set_progress_handler(INSTRUCTIONS_PER_CHECK, may_continue);
        let query = statement.for_sqlite().map(Row::Sqlite);
        let outcome = query.fetch_all(&mut *connection).await;
        connection.lock_handle().await?.remove_progress_handler();
        // The full-text module may report an interrupted read as corruption.
        if stop.is_cancelled() {
            return Ok(outcome?);
        }
        self.detect_corruption(outcome)
    }

    /// Runs the statements as one transaction, and returns the number of rows that they changed.
    pub(super) async fn commit(
        &self,
        durability: Durability,
        mut statements: Vec<Statement>,
    ) -> Result<u64> {
        let mut writer = self.writer(durability).await?;
        let outcome = async {
            if statements.len() == 1 {
                let outcome = statements
                    .remove(0)
                    .for_sqlite()
                    .execute(&mut *writer)
                    .await?;
                return Ok(outcome.rows_affected());
            }
            let mut transaction = writer.begin_with("BEGIN IMMEDIATE").await?;
            let mut changed = 0;
            for statement in statements {
                let outcome = statement.for_sqlite().execute(&mut *transaction).await?;
                changed += outcome.rows_affected();
            }
            transaction.commit().await?;
            Ok(changed)
        };
        self.detect_corruption(outcome.await)
    }

    /// Passes on a statement's outcome, and stops all later writes if it reports corruption.
    pub(super) fn detect_corruption<T>(&self, outcome: sqlx::Result<T>) -> Result<T> {
        outcome.map_err(|error| {
            if !is_corruption(&error) {
                return error.into();
            }
            self.is_corrupt.store(true, Ordering::SeqCst);
            DbError::Corrupt.into()
        })
    }

    /// Waits for the writing connection, and sets it to commit with the given durability.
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

/// Returns the primary result code, which is the low byte of SQLite's extended code.
fn result_code(error: &sqlx::Error) -> Option<i32> {
    let extended: i32 = error.as_database_error()?.code()?.parse().ok()?;
    Some(extended & 0xff)
}

fn is_corruption(error: &sqlx::Error) -> bool {
    matches!(result_code(error), Some(CORRUPT | NOT_A_DATABASE))
}

/// What `inspect` found out about a database file.
struct Inspection {
    version: i64,
    passed_check: bool,
}

/// Refuses a file that is corrupt, or that a newer loggia wrote.
async fn ensure_usable(path: &Path, latest_version: i64) -> anyhow::Result<()> {
    let file_bytes = path.metadata()?.len();
    match inspect(path, file_bytes, latest_version).await {
        Ok(Inspection {
            version,
            passed_check,
        }) => {
            ensure!(
                version <= latest_version,
                migrations::schema_too_new(version)
            );
            ensure!(passed_check, DbError::Corrupt);
            Ok(())
        }
        // A crash while the file was being created left a journal that only a writer can roll back.
        Err(error) if result_code(&error) == Some(READ_ONLY) => Ok(()),
        Err(error) if is_corruption(&error) => Err(DbError::Corrupt.into()),
        Err(error) => Err(anyhow!("{error}")),
    }
}

/// Reads a file's version and checks its integrity, through a connection that cannot change it.
async fn inspect(path: &Path, file_bytes: u64, latest_version: i64) -> sqlx::Result<Inspection> {
    let options = SqliteConnectOptions::new()
        .filename(path)
        .read_only(true)
        .busy_timeout(BUSY_TIMEOUT);
    let mut connection = options.connect().await?;
    let find_table = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'");
    let mut version = 0;
    if find_table.fetch_optional(&mut connection).await?.is_some() {
        let newest = sqlx::query_scalar("SELECT coalesce(max(version), 0) FROM _sqlx_migrations");
        version = newest.fetch_one(&mut connection).await?;
    }
    let mut passed_check = true;
    if file_bytes <= MAX_CHECKED_BYTES && version <= latest_version {
        let verdict: String = sqlx::query_scalar("PRAGMA quick_check(1)")
            .fetch_one(&mut connection)
            .await?;
        passed_check = verdict == "ok";
    }
    connection.close().await?;
    Ok(Inspection {
        version,
        passed_check,
    })
}
