//! What a reader of a harness's database needs: its tables, and the values of a row.

use std::{borrow::Cow, collections::HashMap};

use rusqlite::{Connection, Params, Row, RowIndex, types::ValueRef};

use super::{fact::TitleRank, labels::Labels};
use crate::{model::Usage, support::json::decode_lossy};

/// A connection, with the names of the columns in each listed table that exists.
pub(crate) struct Tables {
    connection: Connection,
    columns: HashMap<&'static str, Vec<String>>,
}

impl Tables {
    pub fn new(connection: Connection, names: &[&'static str]) -> rusqlite::Result<Self> {
        let mut columns = HashMap::new();
        for name in names {
            match connection.prepare(&format!("SELECT * FROM {name}")) {
                Ok(all) => {
                    columns.insert(*name, all.column_names().map(Into::into).collect());
                }
                Err(error) if error.to_string().starts_with("no such table") => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self {
            connection,
            columns,
        })
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.columns.contains_key(table)
    }

    /// Returns `table.column` for use in a query, or `NULL` if this schema is too old to have it.
    pub(super) fn optional(&self, table: &str, column: &str) -> String {
        match self.columns.get(table) {
            Some(columns) if columns.iter().any(|name| name == column) => {
                format!("{table}.{column}")
            }
            _ => "NULL".into(),
        }
    }

    /// Returns `subquery` in parentheses, or `NULL` if the table that it reads does not exist.
    pub(super) fn optional_subquery(&self, table: &str, subquery: &str) -> String {
        if self.has(table) {
            format!("({subquery})")
        } else {
            "NULL".into()
        }
    }

    /// Calls `visit` with each row. Queries that it makes see the same state of the database.
    pub fn for_each_row(
        &self,
        query: &str,
        parameters: impl Params,
        mut visit: impl FnMut(&Row) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<()> {
        let mut statement = self.connection.prepare_cached(query)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    /// Runs a query that gives one number, and returns 0 if it gives none.
    pub fn number(&self, query: &str, parameters: impl Params) -> rusqlite::Result<i64> {
        let mut number = None;
        self.for_each_row(query, parameters, |row| {
            row.get(0).map(|found| number = found)
        })?;
        Ok(number.unwrap_or_default())
    }

    /// Describes the number in `table.column`, if it is a later version of the schema than `known`.
    pub(super) fn version_after(
        &self,
        table: &str,
        column: &str,
        known: i64,
    ) -> rusqlite::Result<Option<String>> {
        let latest = format!("SELECT max({}) FROM {table}", self.optional(table, column));
        let version = self.number(
            &format!("SELECT {}", self.optional_subquery(table, &latest)),
            [],
        )?;
        Ok((version > known).then(|| format!("version {version}, where loggia knows {known}")))
    }
}

/// Reads a row by the names of its columns, or by their numbers, which is faster. A column that
/// is missing, or that holds a value of another type, counts as null.
pub(crate) trait RowValues {
    fn value(&self, column: impl RowIndex) -> ValueRef<'_>;

    fn text(&self, column: impl RowIndex) -> Option<Cow<'_, str>> {
        self.value(column).as_bytes().ok().map(decode_lossy)
    }

    fn string(&self, column: impl RowIndex) -> Option<String> {
        self.text(column)
            .filter(|text| !text.is_empty())
            .map(Into::into)
    }

    fn real(&self, column: impl RowIndex) -> Option<f64> {
        let value = self.value(column);
        value
            .as_f64()
            .or(value.as_i64().map(|whole| whole as f64))
            .ok()
    }

    fn integer(&self, column: impl RowIndex) -> Option<i64> {
        let whole = self.value(column).as_i64().ok();
        whole.or_else(|| self.real(column).map(|real| real as i64))
    }

    fn is_true(&self, column: &str) -> bool {
        self.integer(column).is_some_and(|flag| flag != 0)
    }

    /// Reads the columns `input`, `output`, `cache_read` and `cache_write`.
    fn usage(&self) -> Usage {
        let count = |column| self.integer(column).unwrap_or_default().max(0) as u64;
        Usage {
            input: count("input"),
            output: count("output"),
            cache_read: count("cache_read"),
            cache_write: count("cache_write"),
        }
    }

    /// Reads the columns `title`, `cwd`, `branch`, `model`, `version`, `cost` and `exited`.
    fn labels(&self) -> Labels {
        Labels {
            cwd: self.string("cwd"),
            // The row holds the only title there is, so it needs no rank.
            title: self.string("title").map(|title| (TitleRank::Chosen, title)),
            branch: self.string("branch"),
            model: self.string("model"),
            version: self.string("version"),
            cost_usd: self.real("cost").filter(|cost| *cost > 0.0),
            exited: self.integer("exited").map(|flag| flag != 0),
            ..Labels::default()
        }
    }
}

impl RowValues for Row<'_> {
    fn value(&self, column: impl RowIndex) -> ValueRef<'_> {
        self.get_ref(column).unwrap_or(ValueRef::Null)
    }
}
