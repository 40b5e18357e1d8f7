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
use crate::ingest::roots::Location;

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
#[must_use]
pub(super) struct RecordBuilder(String);

impl RecordBuilder {
    pub fn new(r#type: &str) -> Self {
        Self(format!("{{\"type\":{}", serde_json::Value::from(r#type)))
    }

    pub fn value(self, name: &str, value: impl Serialize) -> Self {
        let json = serde_json::to_string(&value).ok();
        self.json(name, json.as_deref().filter(|json| *json != "null"))
    }

    pub fn field(self, name: &str, field: Field) -> Self {
        self.json(name, field.json())
    }

    /// Adds JSON text as it is. If it is not valid, the record will count as damaged.
    pub fn json(mut self, name: &str, json: Option<&str>) -> Self {
        if let Some(json) = json {
            self.0.extend([",\"", name, "\":"]);
            push_on_one_line(&mut self.0, json);
        }
        self
    }

    pub fn write(mut self, sink: &mut dyn RecordSink) {
        self.0.push('}');
        sink.push(&self.0);
    }
}

/// Adds text as a record of its own. Unless it is a JSON object, it gives a `damaged` entry.
pub(super) fn push_verbatim(sink: &mut dyn RecordSink, text: &str) {
    let mut line = String::new();
    push_on_one_line(&mut line, text);
    sink.push(&line);
}

/// Adds a record that becomes a `damaged` entry, for a row whose JSON cannot be read.
pub(super) fn push_damaged_row(sink: &mut dyn RecordSink, id: &str, text: &str) {
    push_verbatim(sink, &format!("The row {id} is damaged: {text}"));
}

/// In JSON a line break can only lie between two tokens, so dropping it changes no value.
fn push_on_one_line(out: &mut String, json: &str) {
    out.reserve(json.len() + 1);
    out.extend(json.split('\n').map(str::trim_ascii));
}
