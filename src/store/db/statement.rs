//! An SQL statement with its parameters, in a form that either database can run.

use sqlx::{
    AssertSqlSafe, Database, Encode, Postgres, SqlSafeStr, SqlStr, Sqlite, Type,
    database::HasStatementCache, postgres::PgArguments, query::Query, sqlite::SqliteArguments,
};

use crate::support::time::Time;

/// Builds a [`Statement`] and binds its parameters, as in `sql!("SELECT … WHERE id = $1", id)`.
macro_rules! sql {
    ($text:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::db::Statement::new($text)$(.bind($parameter))*
    };
}
pub(crate) use sql;

pub(crate) struct Statement {
    text: SqlStr,
    parameters: Vec<Parameter>,
    /// If this is set, `text` ends in `VALUES` and the parameters are rows of this many columns.
    row_width: Option<usize>,
    /// The text that follows the rows of a `VALUES` list.
    suffix: &'static str,
    /// Whether the connection keeps the prepared statement for the next time.
    is_cached: bool,
}

impl Statement {
    pub fn new(text: &'static str) -> Self {
        Self {
            text: text.into_sql_str(),
            parameters: Vec::new(),
            row_width: None,
            suffix: "",
            is_cached: true,
        }
    }

    /// Takes text that was built at run time from the program's own constants. Data must never be
    /// part of the text, and goes through `bind`.
    pub fn assembled(text: String) -> Self {
        Self {
            text: AssertSqlSafe(text).into_sql_str(),
            ..Self::new("")
        }
    }

    /// Makes a statement whose parameters form a `VALUES` list between `prefix` and `suffix`.
    pub fn with_rows(prefix: &'static str, row_width: usize, suffix: &'static str) -> Self {
        Self {
            row_width: Some(row_width),
            suffix,
            ..Self::new(prefix)
        }
    }

    /// Makes an insert of one or more rows. The caller binds every column of each row, in order.
    pub fn insert_rows(table: &'static str, columns: &'static str) -> Self {
        let row_width = Some(columns.split(',').count());
        Self {
            row_width,
            ..Self::assembled(format!("INSERT INTO {table} ({columns}) VALUES "))
        }
    }

    /// Makes an insert skip any row whose key is taken, instead of failing.
    pub fn unless_taken(self) -> Self {
        Self {
            suffix: " ON CONFLICT DO NOTHING",
            ..self
        }
    }

    /// Keeps the statement out of the cache. One with thousands of rows takes megabytes there, and
    /// the next seldom has just as many.
    pub fn run_once(self) -> Self {
        Self {
            is_cached: false,
            ..self
        }
    }

    pub fn bind(mut self, parameter: impl Into<Parameter>) -> Self {
        self.parameters.push(parameter.into());
        self
    }

    pub(super) fn for_sqlite(self) -> Query<'static, Sqlite, SqliteArguments> {
        // SQLite finds a numbered parameter by linear search, which is quadratic for many rows.
        self.query(|text, _| text.push('?'))
    }

    pub(super) fn for_postgres(self) -> Query<'static, Postgres, PgArguments> {
        self.query(|text, number| *text += &format!("${number}"))
    }

    /// Builds the sqlx query. `placeholder` appends the placeholder for a parameter's number.
    fn query<DB: Database + HasStatementCache>(
        self,
        placeholder: impl Fn(&mut String, usize),
    ) -> Query<'static, DB, DB::Arguments>
    where
        Option<i64>: Encode<'static, DB> + Type<DB>,
        Option<String>: Encode<'static, DB> + Type<DB>,
        Vec<u8>: Encode<'static, DB> + Type<DB>,
    {
        let mut text = self.text;
        if let Some(width) = self.row_width {
            let mut rows = format!("{}(", text.as_str());
            for index in 0..self.parameters.len() {
                if index > 0 {
                    rows += if index % width == 0 { "),(" } else { "," };
                }
                placeholder(&mut rows, index + 1);
            }
            text = AssertSqlSafe(rows + ")" + self.suffix).into_sql_str();
        }
        self.parameters.into_iter().fold(
            sqlx::query(text).persistent(self.is_cached),
            |query, parameter| match parameter {
                Parameter::Integer(value) => query.bind(value),
                // PostgreSQL's text cannot hold NUL, which a caller's filter may contain.
                Parameter::Text(Some(text)) if text.contains('\0') => {
                    query.bind(Some(text.replace('\0', "\u{fffd}")))
                }
                Parameter::Text(value) => query.bind(value),
                Parameter::Bytes(value) => query.bind(value),
            },
        )
    }
}

/// A value to bind to a statement. `None` is SQL's NULL.
pub(crate) enum Parameter {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<Vec<u8>> for Parameter {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// Lets each listed type be bound as a parameter, both as it is and inside an `Option`.
macro_rules! parameter_from {
    ($($type:ty => $variant:ident($convert:expr)),* $(,)?) => {$(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Parameter {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

parameter_from! {
    i64 => Integer(|number| number),
    u64 => Integer(u64::cast_signed),
    Time => Integer(|time| time.0),
    String => Text(|text| text),
    &str => Text(str::to_owned),
    &String => Text(String::clone),
}
