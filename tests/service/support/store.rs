//! Writes to a harness's database, as the harness would.

use std::{path::PathBuf, time::Duration};

use rusqlite::{Connection, params};

use super::{CWD, Machine, TIMEOUT, Value, json};

pub struct Store {
    pub path: PathBuf,
    pub connection: Connection,
}

impl Store {
    /// Loads a recording, and opens its database.
    pub fn load(machine: &Machine, runtime: &str, version: &str) -> Self {
        Self::open(machine.load_fixture(runtime, version).remove(0))
    }

    /// Once it is open, a statement fails if it has to wait, since loggia must never cause that.
    pub fn open(path: PathBuf) -> Self {
        let connection = Connection::open(&path).unwrap();
        connection.busy_timeout(TIMEOUT).unwrap();
        connection
            .execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF")
            .unwrap();
        connection.busy_timeout(Duration::ZERO).unwrap();
        Self { path, connection }
    }

    #[track_caller]
    pub fn run(&self, statements: &str) {
        self.connection.execute_batch(statements).unwrap();
    }

    /// Adds a session to a database of OpenCode 2.
    pub fn add_session(&self, id: &str) {
        let insert = "INSERT INTO session_v2 (id, project_id, slug, directory, version, time_created, time_updated)
            VALUES (?1, '', '', ?2, '2.2.5', 1, 1)";
        self.connection.execute(insert, [id, CWD]).unwrap();
    }

    /// Adds a row to a session of OpenCode 2, or changes it in place.
    pub fn put_message(&self, session: &str, number: usize, r#type: &str, data: &Value) {
        let now = jiff::Timestamp::now().as_millisecond();
        let put = "INSERT INTO session_message (id, session_id, type, seq, time_created, time_updated, data)
            VALUES (?1 || ?2, ?1, ?3, ?2, ?4, ?4, ?5) ON CONFLICT (id) DO UPDATE SET data = ?5";
        let count = "INSERT INTO event_sequence (aggregate_id, seq) VALUES (?1, 0) ON CONFLICT DO UPDATE SET seq = seq + 1";
        self.run("BEGIN IMMEDIATE");
        self.connection
            .execute(
                put,
                params![session, number as i64, r#type, now, data.to_string()],
            )
            .unwrap();
        self.connection.execute(count, [session]).unwrap();
        self.run("COMMIT");
    }

    pub fn put_prompt(&self, session: &str, number: usize, text: &str) {
        self.put_message(session, number, "user", &json!({"text": text}));
    }
}
