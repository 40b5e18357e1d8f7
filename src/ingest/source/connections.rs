//! The connections to each harness's database.
//!
//! SQLite's locks belong to the process, so the connections do too. They are closed when idle: an
//! open one keeps the harness from folding its log into the database as it exits, and on Windows
//! from deleting the file.

use std::{
    collections::HashMap,
    io,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::database_health::Health;
use crate::{
    ingest::{
        harness::{DatabaseFormat, Tables},
        roots::{FileStat, Location, Locking, OpenError, describe_database_error},
    },
    support::time::Time,
};

const SCHEMA_VERSION: &str = "PRAGMA schema_version";
const MAX_IDLE_CONNECTIONS: usize = 4;
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

static POOLS: LazyLock<Mutex<HashMap<PathBuf, Arc<Pool>>>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub(super) struct Pool {
    idle: Mutex<Vec<Reader>>,
    pub health: Mutex<Health>,
}

/// One connection, with the queries for the schema that it found.
pub(super) struct Reader {
    pub tables: Tables,
    pub all_sessions: String,
    /// It takes the harness's own id.
    pub one_session: String,
    /// The stat of the database's main file before the connection was made.
    pub file: FileStat,
    schema_version: i64,
    /// What `PRAGMA data_version` last gave on this connection.
    pub data_version: Option<i64>,
    locking: Locking,
    last_used: Instant,
}

impl Pool {
    pub fn of(file: &Location) -> Arc<Self> {
        POOLS.lock().entry(file.path().into()).or_default().clone()
    }

    /// Runs `read` with a connection. It does not wait if the database is locked.
    pub fn read<T>(
        &self,
        file: &Location,
        format: &dyn DatabaseFormat,
        read: impl FnOnce(&mut Reader) -> io::Result<T>,
    ) -> Result<T, OpenError> {
        let stat = file.stat().unwrap_or_default();
        let reused = {
            let mut idle = self.idle.lock();
            // A connection would not notice that its file was replaced, or copied over.
            idle.retain(|reader| reader.file == stat);
            idle.pop()
        };
        let mut reader = match reused.filter(|reader| reader.is_usable(file)) {
            Some(reader) => reader,
            None => Reader::connect(file, stat, format).map_err(|error| match error {
                OpenError::Unreadable(_) if file.stat() != Some(stat) => {
                    OpenError::Unreadable(being_written())
                }
                error => error,
            })?,
        };
        let outcome = read(&mut reader);
        let outcome = reader
            .confirm(file)
            .and(outcome)
            .map_err(OpenError::Unreadable)?;
        reader.last_used = Instant::now();
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(reader);
        }
        Ok(outcome)
    }
}

impl Reader {
    fn connect(
        file: &Location,
        stat: FileStat,
        format: &dyn DatabaseFormat,
    ) -> Result<Self, OpenError> {
        let unreadable = |error| OpenError::Unreadable(describe_database_error(error));
        let is_settled = stat.is_settled(Time::now());
        let (connection, locking) = file.connect(format.tables())?;
        // A write within the same tick of the clock would not show in the file's stat.
        if locking == Locking::None && !is_settled {
            return Err(OpenError::Unreadable(being_written()));
        }
        // This is read first, so that a change while the columns are listed is noticed later.
        let schema_version = connection.query_row(SCHEMA_VERSION, [], |row| row.get(0));
        let schema_version = schema_version.map_err(unreadable)?;
        let tables = Tables::new(connection, format.tables()).map_err(unreadable)?;
        let all_sessions = format.sessions_query(&tables);
        Ok(Self {
            one_session: format!("SELECT * FROM ({all_sessions}) WHERE id = ?1"),
            all_sessions,
            tables,
            file: stat,
            schema_version,
            data_version: None,
            locking,
            last_used: Instant::now(),
        })
    }

    /// Fails if what was read may be a mix of two states. Then even an error means nothing.
    pub fn confirm(&self, file: &Location) -> io::Result<()> {
        match self.locking {
            Locking::None if file.stat() != Some(self.file) => Err(being_written()),
            _ => Ok(()),
        }
    }

    fn is_usable(&self, file: &Location) -> bool {
        (self.locking == Locking::Shared || file.has_empty_log())
            && self.tables.number(SCHEMA_VERSION, []) == Ok(self.schema_version)
    }
}

fn being_written() -> io::Error {
    io::Error::new(io::ErrorKind::WouldBlock, "it is being written")
}

pub(super) fn close_idle_connections() {
    for pool in POOLS.lock().values() {
        pool.idle
            .lock()
            .retain(|reader| reader.last_used.elapsed() < IDLE_TIMEOUT);
    }
}
