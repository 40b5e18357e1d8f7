//! One row of a statement's result, from either kind of database.

use sqlx::{Decode, Postgres, Row as _, Sqlite, Type, postgres::PgRow, sqlite::SqliteRow};

use crate::support::{error::Result, time::Time};

pub(crate) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub fn get<T>(&self, column: &str) -> Result<T>
    where
        T: for<'r> Decode<'r, Sqlite>
            + Type<Sqlite>
            + for<'r> Decode<'r, Postgres>
            + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get(column),
            Self::Postgres(row) => row.try_get(column),
        }?)
    }

    /// Reads a `u64`, which both databases store as an `i64` with the same bits.
    pub fn unsigned(&self, column: &str) -> Result<u64> {
        self.get(column).map(i64::cast_unsigned)
    }

    /// Reads a time from a column of milliseconds that may be NULL.
    pub fn time(&self, column: &str) -> Result<Option<Time>> {
        Ok(self.get::<Option<i64>>(column)?.map(Time))
    }
}
