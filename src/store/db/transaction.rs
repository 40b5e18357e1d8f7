//! A transaction, for callers that must read before they write.

use std::time::Duration;

use sqlx::SqlSafeStr;

use super::{Durability, Postgres, Row, Statement, error::timed_out, sqlite::Sqlite};
use crate::support::error::Result;

/// How long PostgreSQL may take over each step of a transaction.
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// The idle timeout frees the locks of a replica that has vanished. The second setting makes the
/// commit durable even if the server's default is not.
const BEGIN_POSTGRES: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
    SELECT set_config('synchronous_commit', 'on', true) \
    WHERE current_setting('synchronous_commit') = 'off'";

/// An open transaction. Dropping it rolls it back.
pub(crate) enum Transaction {
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>, Sqlite),
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>, Postgres),
}

impl Transaction {
    pub(super) async fn begin_sqlite(sqlite: &Sqlite) -> Result<Self> {
        let writer = sqlite.writer(Durability::PowerLoss).await?;
        let open = sqlx::Transaction::begin(writer, Some("BEGIN IMMEDIATE".into_sql_str())).await?;
        Ok(Self::Sqlite(open, sqlite.clone()))
    }

    pub(super) async fn begin_postgres(postgres: &Postgres) -> Result<Self> {
        let open = with_timeout(postgres, postgres.pool.begin_with(BEGIN_POSTGRES)).await?;
        Ok(Self::Postgres(open, postgres.clone()))
    }

    pub async fn run(&mut self, statement: Statement) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(open, sqlite) => {
                let query = statement.for_sqlite().map(Row::Sqlite);
                sqlite.detect_corruption(query.fetch_all(&mut **open).await)
            }
            Self::Postgres(open, postgres) => {
                let query = statement.for_postgres().map(Row::Postgres);
                with_timeout(postgres, query.fetch_all(&mut **open)).await
            }
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(open, sqlite) => sqlite.detect_corruption(open.commit().await),
            Self::Postgres(open, postgres) => with_timeout(&postgres, open.commit()).await,
        }
    }
}

async fn with_timeout<T>(
    postgres: &Postgres,
    step: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let outcome = tokio::time::timeout(STEP_TIMEOUT, step)
        .await
        .map_err(|_| timed_out())?;
    Ok(postgres.detect_read_only(outcome)?)
}
