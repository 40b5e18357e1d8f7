//! A transaction that reads before it writes. Dropping it rolls it back.

use std::time::Duration;

use sqlx::{Postgres, SqlSafeStr, Sqlite};

use super::{Db, Durability, Row, Statement};
use crate::support::error::Result;

const PATIENCE: Duration = Duration::from_secs(30);
/// It is durable whatever the server's default, and a replica that vanishes does not hold its locks for long.
const BEGIN_POSTGRES: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>, super::sqlite::Sqlite),
    Postgres(sqlx::Transaction<'static, Postgres>, super::Postgres),
}

async fn patiently<T>(
    postgres: &super::Postgres,
    work: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let silence = || sqlx::Error::Io(std::io::ErrorKind::TimedOut.into());
    let outcome = tokio::time::timeout(PATIENCE, work)
        .await
        .map_err(|_| silence())?;
    Ok(postgres.watch(outcome)?)
}

impl Db {
    /// Its commit survives a loss of power. On SQLite, no one else writes until then.
    pub async fn begin(&self) -> Result<Transaction> {
        Ok(match self {
            Self::Sqlite(sqlite) => {
                let writer = sqlite.writer(Durability::PowerLoss).await?;
                Transaction::Sqlite(
                    sqlx::Transaction::begin(writer, Some("BEGIN IMMEDIATE".into_sql_str()))
                        .await?,
                    sqlite.clone(),
                )
            }
            Self::Postgres(postgres) => {
                let open = patiently(postgres, postgres.pool.begin_with(BEGIN_POSTGRES)).await?;
                Transaction::Postgres(open, postgres.clone())
            }
        })
    }
}

impl Transaction {
    pub async fn run(&mut self, statement: Statement) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(open, sqlite) => sqlite.watch(
                statement
                    .for_sqlite()
                    .map(Row::Sqlite)
                    .fetch_all(&mut **open)
                    .await,
            ),
            Self::Postgres(open, postgres) => {
                patiently(
                    postgres,
                    statement
                        .for_postgres()
                        .map(Row::Postgres)
                        .fetch_all(&mut **open),
                )
                .await
            }
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(open, sqlite) => sqlite.watch(open.commit().await),
            Self::Postgres(open, postgres) => patiently(&postgres, open.commit()).await,
        }
    }
}
