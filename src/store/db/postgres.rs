//! PostgreSQL, which replicas share and which may go away.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use sqlx::{
    ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::migrations;

const CONNECTIONS: u32 = 10;
/// Short, so that a request gets a quick 503 while the server is down.
const CONNECT_PATIENCE: Duration = Duration::from_secs(1);
const STATEMENT_PATIENCE: Duration = Duration::from_secs(5);

/// No error quotes the URL, which may hold a password.
pub(super) async fn open(url: &str) -> anyhow::Result<PgPool> {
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
    Ok(PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_PATIENCE)
        .test_before_acquire(false)
        // One that has lain idle may be from before the server restarted.
        .before_acquire(|connection, since| {
            Box::pin(async move {
                Ok(since.idle_for < Duration::from_millis(100) || connection.ping().await.is_ok())
            })
        })
        .connect_lazy_with(options))
}

/// Runs `work` on a connection, and drops that if the server falls silent.
pub(super) async fn patiently<T>(
    pool: &PgPool,
    work: impl AsyncFnOnce(&mut sqlx::PgConnection) -> sqlx::Result<T>,
) -> sqlx::Result<T> {
    let mut connection = pool.acquire().await?;
    let outcome = tokio::time::timeout(STATEMENT_PATIENCE, work(&mut connection)).await;
    outcome.unwrap_or_else(|_| {
        drop(connection.detach());
        Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into()))
    })
}
