//! The connection pool for PostgreSQL, which several replicas share and which may be unreachable.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use parking_lot::Mutex;
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::{error::timed_out, migrations};
use crate::support::error::Result;

const MAX_CONNECTIONS: u32 = 10;
const STATEMENT_CACHE_CAPACITY: usize = 256;
const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This is short so that a request gets a quick 503 while the server is down.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(1);
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that has been idle this long is tested before use, in case the server restarted.
const PING_AFTER_IDLE: Duration = Duration::from_millis(100);
/// The SQLSTATE of a write that was sent to a read-only server, such as a standby.
const READ_ONLY: &str = "25006";

/// When a connection last reported that its server is read-only.
type ReadOnlyAt = Arc<Mutex<Option<Instant>>>;

#[derive(Clone)]
pub(crate) struct Postgres {
    pub pool: PgPool,
    read_only_at: ReadOnlyAt,
}

impl Postgres {
    /// Connects and migrates. No error quotes the URL, because it may hold a password.
    pub(super) async fn open(url: &str) -> anyhow::Result<Self> {
        ensure!(
            url.starts_with("postgres://") || url.starts_with("postgresql://"),
            "give a URL such as postgres://user@host/name"
        );
        let started = Instant::now();
        let options = url
            .parse::<PgConnectOptions>()
            .map_err(|error| anyhow!("{error}"))?
            .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
            .application_name("loggia");
        migrate(&options).await?;
        tracing::debug!(elapsed = ?started.elapsed(), "opened the PostgreSQL database");
        let read_only_at = ReadOnlyAt::default();
        let pool = create_pool(options, read_only_at.clone());
        Ok(Self { pool, read_only_at })
    }

    /// Runs `work` on a pooled connection, which is discarded if the server does not answer.
    pub(super) async fn with_connection<T>(
        &self,
        work: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
    ) -> Result<T> {
        let mut connection = self.pool.acquire().await?;
        let outcome = tokio::time::timeout(STATEMENT_TIMEOUT, work(&mut connection)).await;
        let Ok(outcome) = outcome else {
            tracing::debug!("discarding a PostgreSQL connection that did not answer");
            drop(connection.detach());
            return Err(timed_out().into());
        };
        Ok(self.detect_read_only(outcome)?)
    }

    /// Passes on a statement's outcome. If it shows that the server is read-only, the pool discards
    /// every connection that is open now, because the address may lead to a new primary later.
    pub fn detect_read_only<T>(&self, outcome: sqlx::Result<T>) -> sqlx::Result<T> {
        if let Err(sqlx::Error::Database(error)) = &outcome
            && error.code().as_deref() == Some(READ_ONLY)
        {
            tracing::debug!("PostgreSQL is read-only, so its connections will be replaced");
            *self.read_only_at.lock() = Some(Instant::now());
        }
        outcome
    }
}

async fn migrate(options: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connection = tokio::time::timeout(FIRST_CONNECT_TIMEOUT, options.connect())
        .await
        .context("it does not answer")?
        .map_err(|error| anyhow!("{error}"))?;
    // The migrator takes an advisory lock, so replicas may start together.
    migrations::migrator(migrations::POSTGRES)
        .run(&mut connection)
        .await
        .map_err(migrations::explain)?;
    Ok(connection.close().await?)
}

fn create_pool(options: PgConnectOptions, read_only_at: ReadOnlyAt) -> PgPool {
    PgPoolOptions::new()
        .max_connections(MAX_CONNECTIONS)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        // The pool closes a connection for which this returns false, and tries another.
        .before_acquire(move |connection, metadata| {
            let may_be_read_only = read_only_at
                .lock()
                .is_some_and(|at| at.elapsed() <= metadata.age);
            Box::pin(async move {
                if may_be_read_only {
                    return Ok(false);
                }
                Ok(metadata.idle_for < PING_AFTER_IDLE || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options)
}
