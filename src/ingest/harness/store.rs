//! How a harness that changes its store in place presents a session as records.
//!
//! A reader goes through a session, and gives a [`RecordSink`] one record for each piece that will
//! not change again: a call once it has started, and its result once it has ended. The sink drops
//! the records that it already has, so a reader may repeat itself. Whatever keeps changing, such as
//! a title or a total of tokens, goes into [`Labels`] instead.

use std::io;

use rusqlite::Row;
use serde::Serialize;

use super::{identity::Identity, json::Field, labels::Labels, tables::Tables};
use crate::{ingest::roots::Location, support::json::decode_lossy};

/// For a harness that keeps all of its sessions in an SQLite database.
pub(crate) trait DatabaseFormat: Sync {
    /// The only tables that may be read.
    fn tables(&self) -> &'static [&'static str];

    /// Returns a query with one row for each session. Some column must change whenever the
    /// session's records do, and none may cost more than a few lookups in an index.
    ///
    /// The columns `id`, `parent` and `updated` give the harness's own ids and the time of the last
    /// change in milliseconds. [`RowValues::labels`](super::tables::RowValues) names the others.
    fn sessions_query(&self, tables: &Tables) -> String;

    /// Returns the id of the transcript for a row of that query, if it is not the harness's own.
    fn transcript_id(&self, _session: &Row) -> Option<String> {
        None
    }

    /// Says how the schema is newer than any that this version of loggia was tested with.
    fn newer_schema(&self, tables: &Tables) -> rusqlite::Result<Option<String>>;

    /// Reads a session from `from` on. `session` is its row of the query above.
    fn read(
        &self,
        tables: &Tables,
        session: &Row,
        from: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> rusqlite::Result<Labels>;
}

/// For a harness that keeps a session in one or more files, which it rewrites.
pub(crate) trait FileSetFormat: Sync {
    /// Says which transcript has `file` as its main file, or `None` if that cannot be told yet.
    fn identify(&self, file: &Location) -> io::Result<Option<Identity>>;

    /// Reads a session from `from` on. It fails with `Interrupted` in the middle of a rewrite.
    fn read(&self, file: &Location, from: &Cursor, sink: &mut dyn RecordSink)
    -> io::Result<Labels>;
}

/// A place in a session, in terms that only its reader knows. The default is the start.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cursor {
    pub numbers: [i64; 2],
    pub text: String,
}

impl Cursor {
    pub(super) fn new(number: i64, text: impl Into<String>) -> Self {
        Self {
            numbers: [number, 0],
            text: text.into(),
        }
    }
}

pub(crate) trait RecordSink {
    /// Adds a record, unless an identical one was added before. It must be a single line.
    fn push(&mut self, record: &str);

    /// Makes the next read start here. If that read does not repeat the records which follow,
    /// something was deleted or changed, and the session is read again from its start.
    fn resume_here(&mut self, cursor: Cursor);

    /// Asks for a read from the start, because something before the cursor has changed.
    fn start_over(&mut self);
}

/// Writes one record as a JSON object. It leaves out the fields that have no value.
///
/// A record is known by the hash of its bytes, which is stored, so the bytes must not change.
#[must_use]
pub(super) struct RecordBuilder(Vec<u8>);

impl RecordBuilder {
    /// Most records fit in this many bytes, and so need one allocation.
    const CAPACITY: usize = 1000;

    pub fn new(r#type: &str) -> Self {
        let mut record = Self(Vec::with_capacity(Self::CAPACITY));
        record.0.extend(b"{\"type\":");
        serde_json::to_writer(&mut record.0, r#type).expect("a string is always valid");
        record
    }

    pub fn value(mut self, name: &str, value: impl Serialize) -> Self {
        let before = self.0.len();
        self.push_name(name);
        let value_start = self.0.len();
        let written = serde_json::to_writer(&mut self.0, &value);
        if written.is_err() || &self.0[value_start..] == b"null" {
            self.0.truncate(before);
        }
        self
    }

    pub fn field(self, name: &str, field: Field) -> Self {
        self.json(name, field.json())
    }

    /// Adds JSON text as it is. If it is not valid, the record will count as damaged.
    pub fn json(mut self, name: &str, json: Option<&str>) -> Self {
        if let Some(json) = json {
            self.push_name(name);
            trimmed_lines(json).for_each(|line| self.0.extend(line.as_bytes()));
        }
        self
    }

    fn push_name(&mut self, name: &str) {
        for piece in [",\"", name, "\":"] {
            self.0.extend(piece.as_bytes());
        }
    }

    pub fn write(mut self, sink: &mut dyn RecordSink) {
        self.0.push(b'}');
        sink.push(&decode_lossy(&self.0));
    }
}

/// Adds text as a record of its own. Unless it is a JSON object, it gives a `damaged` entry.
pub(super) fn push_verbatim(sink: &mut dyn RecordSink, text: &str) {
    sink.push(&String::from_iter(trimmed_lines(text)));
}

/// Adds a record that becomes a `damaged` entry, for a row whose JSON cannot be read.
pub(super) fn push_damaged_row(sink: &mut dyn RecordSink, id: &str, text: &str) {
    push_verbatim(sink, &format!("The row {id} is damaged: {text}"));
}

/// In JSON a line break can only lie between two tokens, so dropping it changes no value.
fn trimmed_lines(json: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', json.as_bytes()).chain([json.len()]);
    ends.map(move |end| json[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}
