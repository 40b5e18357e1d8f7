//! A statement with its parameters, and a row of its result.

use sqlx::{
    AssertSqlSafe, Database, Decode, Encode, Postgres, Row as _, SqlSafeStr, SqlStr, Sqlite, Type,
    postgres::{PgArguments, PgRow},
    query::Query,
    sqlite::{SqliteArguments, SqliteRow},
};

use crate::support::{error::Result, time::Time};

/// `sql!("SELECT … WHERE id = $1", id)`
macro_rules! sql {
    ($text:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::db::Statement::new($text)$(.bind($parameter))*
    };
}
pub(crate) use sql;

pub(crate) struct Statement {
    text: SqlStr,
    parameters: Vec<Parameter>,
    /// Set where `text` ends in `VALUES`, and the parameters are rows of this many columns.
    row_width: Option<usize>,
    /// What follows those rows.
    ending: &'static str,
}

impl Statement {
    pub fn new(text: &'static str) -> Self {
        Self {
            text: text.into_sql_str(),
            parameters: Vec::new(),
            row_width: None,
            ending: "",
        }
    }

    /// For text put together from the program's own constants. Data goes through `bind`.
    pub fn assembled(text: String) -> Self {
        Self {
            text: AssertSqlSafe(text).into_sql_str(),
            ..Self::new("")
        }
    }

    /// Any statement with a `VALUES` of many rows, which `opening` ends in.
    pub fn around_rows(opening: &'static str, row_width: usize, ending: &'static str) -> Self {
        Self {
            row_width: Some(row_width),
            ending,
            ..Self::new(opening)
        }
    }

    /// An insert of many rows: bind each row's columns in turn.
    pub fn insert_rows(table: &'static str, columns: &'static str) -> Self {
        let row_width = Some(columns.split(',').count());
        Self {
            row_width,
            ..Self::assembled(format!("INSERT INTO {table} ({columns}) VALUES "))
        }
    }

    pub fn bind(mut self, parameter: impl Into<Parameter>) -> Self {
        self.parameters.push(parameter.into());
        self
    }

    pub(super) fn for_sqlite(self) -> Query<'static, Sqlite, SqliteArguments> {
        // SQLite finds a numbered parameter by a linear search, so many of them cost their square.
        self.query(|text, _| text.push('?'))
    }

    pub(super) fn for_postgres(self) -> Query<'static, Postgres, PgArguments> {
        self.query(|text, number| *text += &format!("${number}"))
    }

    fn query<DB: Database>(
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
            text = AssertSqlSafe(rows + ")" + self.ending).into_sql_str();
        }
        self.parameters
            .into_iter()
            .fold(sqlx::query(text), |query, parameter| match parameter {
                Parameter::Integer(value) => query.bind(value),
                // PostgreSQL's text cannot hold NUL. Only a caller's filter could.
                Parameter::Text(Some(text)) if text.contains('\0') => {
                    query.bind(Some(text.replace('\0', "\u{fffd}")))
                }
                Parameter::Text(value) => query.bind(value),
                Parameter::Bytes(value) => query.bind(value),
            })
    }
}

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

    pub fn unsigned(&self, column: &str) -> Result<u64> {
        self.get(column).map(i64::cast_unsigned)
    }

    pub fn time(&self, column: &str) -> Result<Option<Time>> {
        Ok(self.get::<Option<i64>>(column)?.map(Time))
    }
}
