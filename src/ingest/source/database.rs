//! An SQLite database that holds all of a harness's sessions.
//!
//! Each session has a stat of its own, made from one row of its format's query. So a commit costs
//! the other sessions no reading, and a restart reads only the sessions that have changed.

use std::{
    collections::HashMap,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use rusqlite::{Row, types::ValueRef};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    connections::{Pool, Reader},
    converted::ConvertedFiles,
    definition::Source,
    records::Records,
};
use crate::{
    ingest::{
        harness::{self, Cursor, DatabaseFormat, Identity, RecordSink, RowValues},
        roots::{FileStat, Location, OpenError, SessionId, describe_database_error},
    },
    support::time::Time,
};

/// A harness locks its database, or writes its main file, for a moment as it starts or exits.
const LOCK_WAIT: Duration = Duration::from_millis(500);
/// A database that was unreadable at the last try probably still is, so this is shorter.
const LASTING_LOCK_WAIT: Duration = Duration::from_millis(50);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(5);
/// This bounds the walk to a top-level session, since rows can name each other as parents.
const MAX_ANCESTORS: usize = 32;

pub(crate) struct Database {
    file: Location,
    format: &'static dyn DatabaseFormat,
    pool: Arc<Pool>,
}

/// What a row of the sessions query says.
struct Listed {
    id: SessionId,
    /// The harness's own id for the parent.
    parent: Option<String>,
    stat: FileStat,
}

/// What one listing of the sessions found.
struct Listing {
    /// The key is the harness's own id.
    sessions: HashMap<String, Listed>,
    unusable_ids: usize,
    newer_schema: Option<String>,
    file: FileStat,
}

impl Database {
    pub(super) fn new(file: &Location, format: &'static dyn DatabaseFormat) -> Self {
        Self {
            file: file.clone(),
            format,
            pool: Pool::of(file),
        }
    }

    /// Lists every session with its stat. A file that is gone has none.
    pub fn sessions(&self) -> io::Result<Vec<(Identity, FileStat)>> {
        let outcome =
            self.read_patiently(|reader| self.list(reader).map_err(describe_database_error));
        let mut health = self.pool.health.lock();
        // Whatever kept the sessions from being listed also kept them from being read.
        if health.listing_failure.take().is_some() {
            health.session_failures.clear();
        }
        match outcome {
            Ok(Listing {
                sessions,
                unusable_ids,
                newer_schema,
                file: stat,
            }) => {
                let harness = harness::for_root(self.file.root());
                health
                    .session_failures
                    .retain(|id, _| sessions.contains_key(harness.own_id(id)));
                health.newer_schema = newer_schema;
                health.unusable_ids = unusable_ids;
                let earlier = health.listed.replace(stat);
                health.was_replaced |= earlier.is_some_and(|earlier| !earlier.is_same_file(&stat));
                Ok(with_identities(&sessions))
            }
            Err(OpenError::Missing) => Ok(Vec::new()),
            // A harness creates the file before its tables.
            Err(_) if health.listed.is_none() && self.is_new_file() => Ok(Vec::new()),
            Err(OpenError::Unreadable(cause)) => {
                health.listing_failure = Some(cause.to_string());
                Err(cause)
            }
        }
    }

    fn is_new_file(&self) -> bool {
        self.file.stat().is_some_and(|stat| stat.len == 0) && self.file.has_empty_log()
    }

    fn list(&self, reader: &Reader) -> rusqlite::Result<Listing> {
        let mut listing = Listing {
            sessions: HashMap::new(),
            unusable_ids: 0,
            newer_schema: self.format.newer_schema(&reader.tables)?,
            file: reader.file,
        };
        reader
            .tables
            .for_each_row(&reader.all_sessions, [], |row| {
                match row.string("id").zip(self.describe(reader, row)) {
                    Some((own_id, listed)) => _ = listing.sessions.insert(own_id, listed),
                    None => listing.unusable_ids += 1,
                }
                Ok(())
            })?;
        Ok(listing)
    }

    /// Returns `None` for a session whose id loggia cannot use.
    fn describe(&self, reader: &Reader, row: &Row) -> Option<Listed> {
        let id = self
            .format
            .transcript_id(row)
            .or_else(|| row.string("id"))?;
        let updated = Time(row.integer("updated").unwrap_or_default());
        Some(Listed {
            id: id.parse().ok()?,
            parent: row.string("parent"),
            stat: FileStat::of_session(&reader.file, hash_of(row), updated),
        })
    }

    /// Calls `visit` with the session's row, or returns `None` if there is no such session.
    fn with_session<T>(
        &self,
        reader: &Reader,
        id: &SessionId,
        mut visit: impl FnMut(&Row, FileStat) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        let own_id = harness::for_root(self.file.root()).own_id(id);
        let mut outcome = None;
        let found = reader
            .tables
            .for_each_row(&reader.one_session, [own_id], |row| {
                if let Some(listed) = self.describe(reader, row).filter(|listed| listed.id == *id) {
                    outcome = Some(visit(row, listed.stat));
                }
                Ok(())
            });
        found.map_err(describe_database_error)?;
        outcome.transpose()
    }

    fn find(&self, id: &SessionId) -> Result<Option<FileStat>, OpenError> {
        let find = |reader: &mut Reader| self.with_session(reader, id, |_, stat| Ok(stat));
        self.pool.read(&self.file, self.format, find)
    }

    /// Returns false only if nothing has been committed since the last call.
    pub fn may_have_changed(&self) -> bool {
        let has_changed = |reader: &mut Reader| {
            let version = reader.tables.number("PRAGMA data_version", []);
            let version = version.map_err(describe_database_error)?;
            Ok(reader.data_version.replace(version) != Some(version))
        };
        self.pool
            .read(&self.file, self.format, has_changed)
            .unwrap_or(true)
    }

    /// Waits for a lock to be released or a write to end.
    fn read_patiently<T>(
        &self,
        mut read: impl FnMut(&mut Reader) -> io::Result<T>,
    ) -> Result<T, OpenError> {
        let started = Instant::now();
        let limit = if self.is_unreadable(&self.file) {
            LASTING_LOCK_WAIT
        } else {
            LOCK_WAIT
        };
        loop {
            match self.pool.read(&self.file, self.format, &mut read) {
                Err(OpenError::Unreadable(cause))
                    if cause.kind() == io::ErrorKind::WouldBlock && started.elapsed() < limit =>
                {
                    std::thread::sleep(LOCK_RETRY_INTERVAL)
                }
                outcome => return outcome,
            }
        }
    }

    /// Lists what a user should know about the database. It holds no text of any session.
    pub fn problems(&self) -> Vec<String> {
        self.pool.health.lock().problems()
    }
}

impl Source for Database {
    fn transcripts(&self, _: &Location) -> io::Result<Vec<Identity>> {
        Ok(self
            .sessions()?
            .into_iter()
            .map(|(identity, _)| identity)
            .collect())
    }

    fn holds(&self, file: &Location, id: &SessionId) -> io::Result<bool> {
        let found = self.find(id);
        // The first listing may not have failed yet, and the caller must learn of the failure.
        if found.is_err() && !self.is_unreadable(file) {
            let listed = self.sessions().unwrap_or_default();
            return Ok(listed.iter().any(|(identity, _)| identity.id == *id));
        }
        Ok(matches!(found, Ok(Some(_))))
    }

    fn is_unreadable(&self, _: &Location) -> bool {
        self.pool.health.lock().listing_failure.is_some()
    }

    fn stat(&self, _: &Location, id: &SessionId) -> Option<FileStat> {
        self.find(id).ok()?
    }

    fn open(
        &self,
        file: &Location,
        id: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        converted.assemblies.open(file, id, |slot| {
            let outcome = self.read_patiently(|reader| {
                self.with_session(reader, id, |session, stat| {
                    slot.update(
                        stat,
                        Time::now(),
                        &|from: &Cursor, sink: &mut dyn RecordSink| {
                            let labels = self.format.read(&reader.tables, session, from, sink);
                            reader
                                .confirm(file)
                                .and(labels.map_err(describe_database_error))
                        },
                    )
                })
            });
            let failures = &mut self.pool.health.lock().session_failures;
            match &outcome {
                Err(OpenError::Unreadable(cause)) => failures.insert(id.clone(), cause.to_string()),
                _ => failures.remove(id),
            };
            outcome?.ok_or(OpenError::Missing)
        })
    }
}

fn hash_of(row: &Row) -> u64 {
    let values = (0..).map_while(|index| row.get_ref(index).ok());
    values.fold(0, |hash, value| match value {
        ValueRef::Null => xxh3_64_with_seed(&[], hash),
        ValueRef::Integer(number) => xxh3_64_with_seed(&number.to_le_bytes(), hash),
        ValueRef::Real(number) => xxh3_64_with_seed(&number.to_le_bytes(), hash),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => xxh3_64_with_seed(bytes, hash),
    })
}

/// A session whose parent is not listed counts as a top-level one.
fn with_identities(sessions: &HashMap<String, Listed>) -> Vec<(Identity, FileStat)> {
    let parent_of = |session: &&Listed| sessions.get(session.parent.as_ref()?);
    let identify = |session: &Listed| {
        let ancestors = std::iter::successors(parent_of(&session), parent_of);
        let top = ancestors
            .take(MAX_ANCESTORS)
            .last()
            .filter(|top| parent_of(top).is_none());
        let identity = match top {
            Some(top) => Identity {
                parent: parent_of(&session).map(|parent| parent.id.clone()),
                ..Identity::subagent(top.id.clone(), session.id.clone())
            },
            None => Identity::top_level(session.id.clone()),
        };
        (identity, session.stat)
    };
    sessions.values().map(identify).collect()
}
