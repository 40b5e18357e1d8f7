//! Runs statements on PostgreSQL, each within a time limit.

use std::time::Duration;

use sqlx::{Connection, PgConnection};
use tokio_util::sync::CancellationToken;

use super::{Postgres, server::server_process};
use crate::{
    store::db::{Row, Statement, error::timed_out},
    support::error::Result,
};

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
const CANCEL_INTERVAL: Duration = Duration::from_millis(100);

impl Postgres {
    pub(in crate::store::db) async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let query = statement.for_postgres().map(Row::Postgres);
        self.with_connection(STATEMENT_TIMEOUT, async |connection, is_pooled| {
            if !is_pooled {
                return query.fetch_all(connection).await;
            }
            // sqlx prepares and runs a statement in two steps, which must reach the same server.
            let mut transaction = connection.begin().await?;
            let rows = query.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(rows)
        })
        .await
    }

    /// Runs the statements as one transaction, and returns the number of rows that they changed.
    pub(in crate::store::db) async fn commit(&self, mut statements: Vec<Statement>) -> Result<u64> {
        self.with_connection(STATEMENT_TIMEOUT, async |connection, is_pooled| {
            if !is_pooled && statements.len() == 1 {
                let outcome = statements
                    .remove(0)
                    .for_postgres()
                    .execute(connection)
                    .await?;
                return Ok(outcome.rows_affected());
            }
            let mut transaction = connection.begin().await?;
            let mut changed = 0;
            for statement in statements {
                let outcome = statement.for_postgres().execute(&mut *transaction).await?;
                changed += outcome.rows_affected();
            }
            transaction.commit().await?;
            Ok(changed)
        })
        .await
    }

    /// Like [`rows`](Self::rows), but has the server stop the statement once `stop` is cancelled.
    /// That must happen within `deadline`.
    pub(in crate::store::db) async fn rows_until(
        &self,
        statement: Statement,
        stop: &CancellationToken,
        deadline: Duration,
    ) -> Result<Vec<Row>> {
        // The best plan depends on the values, so the statement is planned anew each time.
        let query = statement
            .for_postgres()
            .persistent(false)
            .map(Row::Postgres);
        self.with_connection(deadline + STATEMENT_TIMEOUT, async |connection, _| {
            // While the transaction is open, no pooler gives this process to another client.
            let mut transaction = connection.begin().await?;
            let process = server_process(&mut transaction).await?;
            let mut running = std::pin::pin!(query.fetch_all(&mut *transaction));
            tokio::select! {
                biased;
                rows = &mut running => return rows,
                () = stop.cancelled() => {}
            }
            loop {
                let cancel = Statement::new("SELECT pg_cancel_backend($1::integer)");
                if let Err(error) = self.rows(cancel.bind(i64::from(process))).await {
                    tracing::debug!(%error, "cannot cancel a statement");
                }
                // A process ignores the signal if the statement has not reached it yet.
                if let Ok(rows) = tokio::time::timeout(CANCEL_INTERVAL, &mut running).await {
                    return rows;
                }
            }
        })
        .await
    }

    /// Runs `work` on a pooled connection, which is discarded if the server does not answer.
    /// `work` is also told whether a pooler stands in front of the server.
    async fn with_connection<T>(
        &self,
        timeout: Duration,
        work: impl AsyncFnOnce(&mut PgConnection, bool) -> sqlx::Result<T>,
    ) -> Result<T> {
        let connections = self.connections();
        let mut connection = connections.detect_failure(connections.pool.acquire().await)?;
        let running = work(&mut connection, connections.is_pooled);
        let outcome = tokio::time::timeout(timeout, running).await;
        let outcome = outcome.unwrap_or_else(|_| {
            tracing::debug!("discarding a PostgreSQL connection that did not answer");
            drop(connection.detach());
            Err(timed_out())
        });
        Ok(connections.detect_failure(outcome)?)
    }
}
