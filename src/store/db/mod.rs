//! SQLite or PostgreSQL: pools, migrations, and statements written once with `$1` parameters.

mod error;
mod migrations;
mod postgres;
mod sqlite;
mod statement;
mod transaction;

use std::path::Path;

use anyhow::Context;
pub(crate) use error::DbError;
pub(crate) use postgres::Postgres;
use sqlx::Connection;
pub(crate) use statement::{Row, Statement, sql};
pub(crate) use transaction::Transaction;

use crate::support::error::Result;

/// What a commit must survive. PostgreSQL's always survive both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    PowerLoss,
    /// The end of this process. It costs no wait for the disk.
    Crash,
}

#[derive(Clone)]
pub(crate) enum Db {
    Sqlite(sqlite::Sqlite),
    Postgres(Postgres),
}

/// The same steps on either kind of connection. A lone statement is its own transaction.
macro_rules! transact {
    ($connection:expr, $begin:literal, $queries:expr) => {{
        let queries = $queries;
        let mut changed = 0;
        if queries.len() == 1 {
            for query in queries {
                changed += query.execute(&mut *$connection).await?.rows_affected();
            }
        } else {
            let mut transaction = $connection.begin_with($begin).await?;
            for query in queries {
                changed += query.execute(&mut *transaction).await?.rows_affected();
            }
            transaction.commit().await?;
        }
        Ok(changed)
    }};
}

impl Db {
    pub async fn sqlite(path: &Path) -> anyhow::Result<Self> {
        sqlite::Sqlite::open(path, migrations::SQLITE)
            .await
            .map(Self::Sqlite)
            .with_context(|| format!("cannot use the database {}", path.display()))
    }

    pub async fn search_cache(path: &Path) -> anyhow::Result<Self> {
        sqlite::Sqlite::open(path, migrations::SEARCH_CACHE)
            .await
            .map(Self::Sqlite)
    }

    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        postgres::open(url)
            .await
            .map(Self::Postgres)
            .context("cannot use --database")
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        Ok(match self {
            Self::Sqlite(sqlite) => sqlite.watch(
                statement
                    .for_sqlite()
                    .map(Row::Sqlite)
                    .fetch_all(&sqlite.readers)
                    .await,
            )?,
            Self::Postgres(postgres) => {
                postgres::patiently(postgres, async |connection| {
                    statement
                        .for_postgres()
                        .map(Row::Postgres)
                        .fetch_all(connection)
                        .await
                })
                .await?
            }
        })
    }

    /// Runs the statements as one transaction, and gives the number of rows that they changed.
    pub async fn commit(&self, durability: Durability, statements: Vec<Statement>) -> Result<u64> {
        match self {
            Self::Sqlite(sqlite) => {
                let mut writer = sqlite.writer(durability).await?;
                let queries: Vec<_> = statements.into_iter().map(Statement::for_sqlite).collect();
                sqlite.watch(async { transact!(writer, "BEGIN IMMEDIATE", queries) }.await)
            }
            Self::Postgres(postgres) => {
                let queries: Vec<_> = statements
                    .into_iter()
                    .map(Statement::for_postgres)
                    .collect();
                Ok(postgres::patiently(postgres, async |connection| {
                    transact!(connection, "BEGIN", queries)
                })
                .await?)
            }
        }
    }

    /// Fails if a write would fail. It makes a real write, which leaves every value as it was.
    pub async fn check_writable(&self) -> Result<()> {
        let write = match self {
            // SQLite skips an UPDATE that changes no bytes, but it always writes this header field,
            // which loggia does not otherwise use.
            Self::Sqlite(_) => sql!("PRAGMA user_version = 0"),
            Self::Postgres(_) => sql!("UPDATE access_revision SET revision = revision"),
        };
        self.commit(Durability::Crash, vec![write]).await?;
        Ok(())
    }

    /// Gives back the disk that large commits took for SQLite's log, which never shrinks by itself.
    pub async fn shrink_log(&self) -> Result<()> {
        if let Self::Sqlite(sqlite) = self {
            let mut writer = sqlite.writer(Durability::Crash).await?;
            let checkpoint = sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)");
            sqlite.watch(checkpoint.execute(&mut *writer).await)?;
        }
        Ok(())
    }

    /// A condition that `column` is in a JSON array of strings, given as `parameter`.
    pub fn in_json_array(&self, column: &'static str, parameter: &'static str) -> String {
        match self {
            Self::Sqlite(_) => format!("{column} IN (SELECT value FROM json_each({parameter}))"),
            Self::Postgres(_) => format!(
                "{column} = ANY (ARRAY(SELECT json_array_elements_text({parameter}::json)))"
            ),
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite(sqlite) => sqlite.close().await,
            Self::Postgres(postgres) => postgres.pool.close().await,
        }
    }
}
