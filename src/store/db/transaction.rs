//! A transaction, for callers that must read before they write.

use std::time::Duration;

use sqlx::SqlSafeStr;

use super::{Connections, Durability, Postgres, Row, Statement, error::timed_out, sqlite::Sqlite};
use crate::support::{error::Result, fair_limit::FairPermit};

/// How long PostgreSQL may take over each step of a transaction.
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// The idle timeout frees the locks of a replica that has vanished. The second setting makes the
/// commit durable even if the server's default is not.
const BEGIN_POSTGRES: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '60s'; \
    SELECT set_config('synchronous_commit', 'on', true) \
    WHERE current_setting('synchronous_commit') = 'off'";

/// An open transaction. Dropping it rolls it back.
pub(crate) struct Transaction {
    open: Open,
    _share: Option<FairPermit>,
}

enum Open {
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>, Sqlite),
    Postgres(sqlx::Transaction<'static, sqlx::Postgres>, Connections),
}

impl Transaction {
    pub(super) async fn begin_sqlite(sqlite: &Sqlite, share: Option<FairPermit>) -> Result<Self> {
        let writer = sqlite.writer(Durability::PowerLoss).await?;
        let open = sqlx::Transaction::begin(writer, Some("BEGIN IMMEDIATE".into_sql_str())).await?;
        Ok(Self {
            open: Open::Sqlite(open, sqlite.clone()),
            _share: share,
        })
    }

    pub(super) async fn begin_postgres(
        postgres: &Postgres,
        share: Option<FairPermit>,
    ) -> Result<Self> {
        let connections = postgres.connections();
        let open = with_timeout(&connections, connections.pool.begin_with(BEGIN_POSTGRES)).await?;
        Ok(Self {
            open: Open::Postgres(open, connections),
            _share: share,
        })
    }

    /// Runs a statement, and returns its rows.
    pub async fn run(&mut self, statement: Statement) -> Result<Vec<Row>> {
        match &mut self.open {
            Open::Sqlite(open, sqlite) => {
                let query = statement.for_sqlite().map(Row::Sqlite);
                sqlite.detect_corruption(query.fetch_all(&mut **open).await)
            }
            Open::Postgres(open, connections) => {
                let query = statement.for_postgres().map(Row::Postgres);
                with_timeout(connections, query.fetch_all(&mut **open)).await
            }
        }
    }

    /// Runs the statements, and returns the number of rows that they changed.
    pub async fn execute(&mut self, statements: Vec<Statement>) -> Result<u64> {
        let mut changed = 0;
        for statement in statements {
            changed += match &mut self.open {
                Open::Sqlite(open, sqlite) => {
                    let outcome = statement.for_sqlite().execute(&mut **open).await;
                    sqlite.detect_corruption(outcome)?.rows_affected()
                }
                Open::Postgres(open, connections) => {
                    let step = statement.for_postgres().execute(&mut **open);
                    with_timeout(connections, step).await?.rows_affected()
                }
            };
        }
        Ok(changed)
    }

    pub async fn commit(self) -> Result<()> {
        match self.open {
            Open::Sqlite(open, sqlite) => sqlite.detect_corruption(open.commit().await),
            Open::Postgres(open, connections) => with_timeout(&connections, open.commit()).await,
        }
    }
}

/// Waits for one step. It also gives up if the server is replaced meanwhile, since one that has
/// vanished would otherwise hold up the caller for the whole timeout.
async fn with_timeout<T>(
    connections: &Connections,
    step: impl Future<Output = sqlx::Result<T>>,
) -> Result<T> {
    let step = connections.replaced.run_until_cancelled(step);
    let outcome = tokio::time::timeout(STEP_TIMEOUT, step).await;
    let outcome = outcome.ok().flatten().unwrap_or_else(|| Err(timed_out()));
    Ok(connections.detect_failure(outcome)?)
}
