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
const ROLLBACK_SUFFIX: &str = "-journal";
/// SQLite adds these to a database's name for the files that it keeps beside it.
pub(super) const JOURNAL_SUFFIXES: [&str; 3] = [LOG_SUFFIX, "-shm", ROLLBACK_SUFFIX];
/// The most KiB of pages that one connection caches. Most pages are read only once.
const CACHE_KIB: i64 = 512;

/// Returns the database's path, if `path` has the name of a database's write-ahead log.
pub(crate) fn database_of_log(path: &Path) -> Option<&Path> {
    path.to_str()?.strip_suffix(LOG_SUFFIX).map(Path::new)
}

impl Location {
    /// Returns the stat of the database's write-ahead log, which is what a commit changes.
    pub fn log_stat(&self) -> Option<FileStat> {
        // SQLite puts the log beside the file that a link leads to.
        let target = self
            .path()
            .is_symlink()
            .then(|| self.real_path().ok())
            .flatten();
        journal_stat(target.as_deref().unwrap_or(self.path()), LOG_SUFFIX)
    }

    /// Returns whether the main file holds every commit, because the log is missing or empty.
    pub fn has_empty_log(&self) -> bool {
        self.log_stat().is_none_or(|log| log.len == 0)
    }

    /// Connects to the database. It fails at once, and does not wait, whenever that is locked.
    ///
    /// A harness that is starting takes exclusive locks, and OpenCode exits if it cannot get one at
    /// once. So a database is read without locks until its log shows that a harness is past that.
    pub fn connect(
        &self,
        tables: &'static [&'static str],
    ) -> Result<(Connection, Locking), OpenError> {
        let unreadable = |kind, message| Err(OpenError::Unreadable(io::Error::new(kind, message)));
        let path = dunce::simplified(&self.real_path()?).to_owned();
        let journals = JOURNAL_SUFFIXES.map(|suffix| with_suffix(&path, suffix).symlink_metadata());
        // SQLite opens these by itself, and would wait for ever on a named pipe.
        if journals.iter().flatten().any(|journal| !journal.is_file()) {
            return unreadable(
                io::ErrorKind::Other,
                "a journal beside it is not a regular file",
            );
        }
        let locking = match journal_stat(&path, ROLLBACK_SUFFIX).filter(|journal| journal.len > 0) {
            Some(journal) if journal.may_be_half_written() => {
                return unreadable(io::ErrorKind::WouldBlock, "it is being written");
            }
            None if self.has_empty_log() => Locking::None,
            _ => Locking::Shared,
        };
        let connection = open(&path, locking, tables).map_err(describe_database_error);
        Ok((connection.map_err(OpenError::Unreadable)?, locking))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Locking {
    /// The connection reads the log too, and sees each commit.
    Shared,
    /// It reads only the main file, and what it reads is right only if that has not changed.
    None,
}

fn journal_stat(database: &Path, suffix: &str) -> Option<FileStat> {
    let version = platform::path_version(&with_suffix(database, suffix));
    version.ok().map(FileStat::from_version)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn open(
    path: &Path,
    locking: Locking,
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
    let option = match locking {
        Locking::Shared => "mode=ro",
        Locking::None => "immutable=1",
    };
    let mut connection = Connection::open_with_flags(format!("file:{escaped}?{option}"), flags)?;
    connection.busy_timeout(Duration::ZERO)?;
    for feature in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false)?;
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Without this, SQLite compiles a cached statement again whenever it is given other values.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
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

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    #[test]
    fn a_query_that_runs_for_every_message_is_compiled_once() {
        const PARTS: &str = "SELECT data FROM session_part
            WHERE session_id = ?1 AND message_id = ?2 ORDER BY ordinal";
        let project = Path::new(env!("CARGO_MANIFEST_DIR"));
        let file = project.join("tests/fixtures/opencode/2.2.5/opencode.db");
        let connection = open(&file, Locking::None, &["session_part"]).unwrap();
        for message in ["first", "second", "third"] {
            let mut statement = connection.prepare_cached(PARTS).unwrap();
            assert!(!statement.exists(["session", message]).unwrap());
            assert_eq!(statement.get_status(StatementStatus::RePrepare), 0);
        }
    }
}
