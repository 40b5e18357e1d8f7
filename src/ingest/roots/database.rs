//! Opens a harness's SQLite database, read-only and limited to a list of tables.
//!
//! Nothing else in the process may open such a file. Closing any handle on it would release the
//! locks that SQLite holds, and the harness could then overwrite pages that are being read.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
};

use super::{location::Location, open::OpenError, stat::FileStat};
use crate::support::platform;

const LOG_SUFFIX: &str = "-wal";
/// SQLite adds these to a database's name for the files that it keeps beside it.
pub(super) const JOURNAL_SUFFIXES: [&str; 3] = [LOG_SUFFIX, "-shm", "-journal"];
/// The most KiB of pages that one connection caches. Most pages are read only once.
const CACHE_KIB: i64 = 512;

/// Returns the database's path, if `path` has the name of a database's write-ahead log.
pub(crate) fn database_of_log(path: &Path) -> Option<&Path> {
    path.to_str()?.strip_suffix(LOG_SUFFIX).map(Path::new)
}

impl Location {
    /// Returns the stat of the database's write-ahead log, which is what a commit changes.
    pub fn log_stat(&self) -> Option<FileStat> {
        let version = platform::path_version(&with_suffix(self.path(), LOG_SUFFIX));
        version.ok().map(FileStat::from_version)
    }

    /// Connects to the database, and says whether the connection can see later commits. It fails at
    /// once, and does not wait, whenever the database is locked.
    pub fn connect(
        &self,
        tables: &'static [&'static str],
    ) -> Result<(Connection, bool), OpenError> {
        let path = dunce::simplified(&self.real_path()?).to_owned();
        let journals = JOURNAL_SUFFIXES.map(|suffix| with_suffix(&path, suffix).symlink_metadata());
        // SQLite opens these by itself, and would wait for ever on a named pipe.
        if journals.iter().flatten().any(|journal| !journal.is_file()) {
            let cause = io::Error::other("a journal beside it is not a regular file");
            return Err(OpenError::Unreadable(cause));
        }
        let has_no_journal = journals.iter().all(Result::is_err);
        let connected = match open(&path, "mode=ro", tables) {
            // In a folder that cannot be written, SQLite cannot create the log that it would read.
            Err(error) if has_no_journal && is_refusal(&error) => {
                open(&path, "immutable=1", tables).map(|connection| (connection, false))
            }
            outcome => outcome.map(|connection| (connection, true)),
        };
        connected.map_err(|error| OpenError::Unreadable(describe_database_error(error)))
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn is_refusal(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly)
    )
}

fn open(
    path: &Path,
    option: &str,
    tables: &'static [&'static str],
) -> rusqlite::Result<Connection> {
    let escaped = percent_encoding::percent_encode(
        path.as_os_str().as_encoded_bytes(),
        percent_encoding::NON_ALPHANUMERIC,
    );
    // The path has no link in it, so refusing links catches one that was swapped in meanwhile.
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let mut connection = Connection::open_with_flags(format!("file:{escaped}?{option}"), flags)?;
    connection.busy_timeout(Duration::ZERO)?;
    for feature in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false)?;
    }
    // This also reads the schema, and so shows whether the file can be read at all.
    connection.pragma_update(None, "cache_size", -CACHE_KIB)?;
    connection.authorizer(Some(move |context: AuthContext| {
        authorize(&context, tables)
    }))?;
    Ok(connection)
}

/// A virtual table that stands in for a listed one reads its own tables through here too.
fn authorize(context: &AuthContext, tables: &[&str]) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Function { .. } => true,
        AuthAction::Read { table_name, .. } => tables.contains(&table_name),
        AuthAction::Pragma {
            pragma_name,
            pragma_value: None,
        } => {
            matches!(pragma_name, "data_version" | "schema_version")
        }
        _ => false,
    };
    if is_allowed {
        Authorization::Allow
    } else {
        Authorization::Deny
    }
}

/// Says what is wrong in words that a user can act on. A lock gives `WouldBlock`.
pub(crate) fn describe_database_error(error: rusqlite::Error) -> io::Error {
    use ErrorCode::*;
    // The message for a statement that does not fit the schema would otherwise quote all of it.
    let (code, message) = match &error {
        rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg.clone()),
        other => (other.sqlite_error_code(), other.to_string()),
    };
    match code {
        Some(DatabaseBusy | DatabaseLocked) => io::Error::new(
            io::ErrorKind::WouldBlock,
            "another program has locked the database",
        ),
        Some(DatabaseCorrupt) => io::Error::other("the database is corrupt"),
        Some(NotADatabase) => io::Error::other("it is not an SQLite database"),
        Some(CannotOpen | ReadOnly | PermissionDenied) => io::Error::other(
            "the database or its log cannot be opened, perhaps for lack of permission",
        ),
        Some(Unknown | AuthorizationForStatementDenied) => io::Error::other(format!(
            "this version of loggia does not know the database's schema ({message})"
        )),
        _ => io::Error::other(message),
    }
}
