//! PostgreSQL, which replicas share and which may go away.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use parking_lot::Mutex;
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::migrations;

const CONNECTIONS: u32 = 10;
/// Short, so that a request gets a quick 503 while the server is down.
const CONNECT_PATIENCE: Duration = Duration::from_secs(1);
const STATEMENT_PATIENCE: Duration = Duration::from_secs(5);
/// The SQLSTATE of a write that was sent to a read-only server, such as a standby.
const READ_ONLY: &str = "25006";

#[derive(Clone)]
pub(crate) struct Postgres {
    pub pool: PgPool,
    /// When a connection last reported that its server is read-only.
    read_only_at: Arc<Mutex<Option<Instant>>>,
}

impl Postgres {
    /// Passes on a statement's outcome. If it shows that the server is read-only, the pool discards
    /// every connection that is open now, because the address may lead to a new primary later.
    pub fn watch<T>(&self, outcome: sqlx::Result<T>) -> sqlx::Result<T> {
        if let Err(sqlx::Error::Database(error)) = &outcome
            && error.code().as_deref() == Some(READ_ONLY)
        {
            *self.read_only_at.lock() = Some(Instant::now());
        }
        outcome
    }
}

/// No error quotes the URL, which may hold a password.
pub(super) async fn open(url: &str) -> anyhow::Result<Postgres> {
    ensure!(
        url.starts_with("postgres://") || url.starts_with("postgresql://"),
        "give a URL such as postgres://user@host/name"
    );
    let options = url
        .parse::<PgConnectOptions>()
        .map_err(|error| anyhow!("{error}"))?
        .statement_cache_capacity(256)
        .application_name("loggia");
    let connecting = tokio::time::timeout(STATEMENT_PATIENCE * 2, options.connect())
        .await
        .context("it does not answer")?;
    let mut first = connecting.map_err(|error| anyhow!("{error}"))?;
    // This takes an advisory lock, so replicas may start together.
    migrations::migrator(migrations::POSTGRES)
        .run(&mut first)
        .await
        .map_err(migrations::explain)?;
    first.close().await?;
    let read_only_at = Arc::new(Mutex::new(None::<Instant>));
    let reported_at = read_only_at.clone();
    let pool = PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_PATIENCE)
        .test_before_acquire(false)
        // One that has lain idle may be from before the server restarted.
        .before_acquire(move |connection, since| {
            let may_be_read_only = reported_at
                .lock()
                .is_some_and(|at| at.elapsed() <= since.age);
            Box::pin(async move {
                if may_be_read_only {
                    return Ok(false);
                }
                Ok(since.idle_for < Duration::from_millis(100) || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options);
    Ok(Postgres { pool, read_only_at })
}

/// Runs `work` on a connection, and drops that if the server falls silent.
pub(super) async fn patiently<T>(
    postgres: &Postgres,
    work: impl AsyncFnOnce(&mut sqlx::PgConnection) -> sqlx::Result<T>,
) -> sqlx::Result<T> {
    let mut connection = postgres.pool.acquire().await?;
    let outcome = tokio::time::timeout(STATEMENT_PATIENCE, work(&mut connection)).await;
    postgres.watch(outcome.unwrap_or_else(|_| {
        drop(connection.detach());
        Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()))
    }))
}
