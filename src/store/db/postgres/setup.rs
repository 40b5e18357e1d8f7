//! Checks that a PostgreSQL database is fit for use, and brings its schema up to date.

use anyhow::{anyhow, ensure};
use sqlx::{ConnectOptions, Connection, Executor, Row, postgres::PgConnectOptions};

use crate::store::db::migrations;

/// Replicas that start together take turns under this lock, whose key spells "migrate" in ASCII.
/// The migrator's own lock belongs to a session, so a pooler would never release it.
const BEGIN_AND_LOCK: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'6d696772617465'::bigint)";

pub(super) async fn check_and_migrate(options: &PgConnectOptions) -> anyhow::Result<()> {
    // sqlx's messages already include their causes, so an error chain would repeat them.
    let flatten = |error: sqlx::Error| anyhow!("{error}");
    let options = options.clone().statement_cache_capacity(0);
    let mut connection = options.connect().await.map_err(flatten)?;
    let row = connection.fetch_one("SHOW server_encoding").await;
    let encoding: String = row.and_then(|row| row.try_get(0)).map_err(flatten)?;
    ensure!(
        encoding == "UTF8",
        "its encoding is {encoding}, which cannot hold every transcript; create a database with \
         ENCODING 'UTF8', and move any data there with pg_dump"
    );
    let mut transaction = connection
        .begin_with(BEGIN_AND_LOCK)
        .await
        .map_err(flatten)?;
    let mut migrator = migrations::migrator(migrations::POSTGRES);
    migrator.set_locking(false);
    migrator
        .run(&mut *transaction)
        .await
        .map_err(migrations::explain)?;
    transaction.commit().await.map_err(flatten)?;
    connection.close().await.map_err(flatten)
}
