//! The handle through which all other code runs statements.

use std::path::Path;

use anyhow::Context;
use sqlx::Connection;

use super::{Durability, Postgres, Row, Statement, Transaction, migrations, sql, sqlite::Sqlite};
use crate::support::error::Result;

/// An open database. Clones share its connection pools.
#[derive(Clone)]
pub(crate) enum Db {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// Runs queries atomically and counts the rows that they change. It is a macro because the two
/// kinds of connection have different types. A single query needs no explicit transaction.
macro_rules! execute_atomically {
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
    /// Opens and migrates the main SQLite database.
    pub async fn sqlite(path: &Path) -> anyhow::Result<Self> {
        let sqlite = Sqlite::open(path, migrations::SQLITE)
            .await
            .with_context(|| format!("cannot use the database {}", path.display()))?;
        Ok(Self::Sqlite(sqlite))
    }

    /// Opens and migrates the SQLite database that holds a node's search index of its own files.
    pub async fn search_cache(path: &Path) -> anyhow::Result<Self> {
        let sqlite = Sqlite::open(path, migrations::SEARCH_CACHE).await?;
        Ok(Self::Sqlite(sqlite))
    }

    /// Connects to a PostgreSQL database and migrates it.
    pub async fn postgres(url: &str) -> anyhow::Result<Self> {
        let postgres = Postgres::open(url).await.context("cannot use --database")?;
        Ok(Self::Postgres(postgres))
    }

    /// Runs a statement that only reads, and returns all of its rows.
    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(sqlite) => {
                let query = statement.for_sqlite().map(Row::Sqlite);
                sqlite.detect_corruption(query.fetch_all(&sqlite.readers).await)
            }
            Self::Postgres(postgres) => {
                postgres
                    .with_connection(async |connection| {
                        let query = statement.for_postgres().map(Row::Postgres);
                        query.fetch_all(connection).await
                    })
                    .await
            }
        }
    }

    /// Runs a statement that only reads and gives at most one row.
    pub async fn optional_row(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.pop())
    }

    /// Runs the statements as one transaction, and returns the number of rows that they changed.
    pub async fn commit(&self, durability: Durability, statements: Vec<Statement>) -> Result<u64> {
        let statements = statements.into_iter();
        match self {
            Self::Sqlite(sqlite) => {
                let mut writer = sqlite.writer(durability).await?;
                let queries: Vec<_> = statements.map(Statement::for_sqlite).collect();
                let outcome = async { execute_atomically!(writer, "BEGIN IMMEDIATE", queries) };
                sqlite.detect_corruption(outcome.await)
            }
            Self::Postgres(postgres) => {
                let queries: Vec<_> = statements.map(Statement::for_postgres).collect();
                postgres
                    .with_connection(async |connection| {
                        execute_atomically!(connection, "BEGIN", queries)
                    })
                    .await
            }
        }
    }

    /// Starts a transaction whose commit survives a loss of power. On SQLite, all other writers
    /// wait until it ends.
    pub async fn begin(&self) -> Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => Transaction::begin_sqlite(sqlite).await,
            Self::Postgres(postgres) => Transaction::begin_postgres(postgres).await,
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

    /// Frees the disk space of SQLite's write-ahead log, which never shrinks by itself.
    pub async fn truncate_wal(&self) -> Result<()> {
        if let Self::Sqlite(sqlite) = self {
            let mut writer = sqlite.writer(Durability::Crash).await?;
            let checkpoint = sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)");
            sqlite.detect_corruption(checkpoint.execute(&mut *writer).await)?;
        }
        Ok(())
    }

    /// Returns an SQL condition that `column` is in a JSON array of strings. `parameter` is the
    /// placeholder to which the caller binds that array, such as `$2`.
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
