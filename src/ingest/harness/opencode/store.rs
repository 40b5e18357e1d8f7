//! Lists the sessions in a database of either version.
//!
//! Version 2 copies the sessions of version 1 under the same ids, and leaves the old tables behind.
//! A session in both is read from the new ones.

use rusqlite::Row;

use super::{version1, version2};
use crate::ingest::harness::{
    Cursor, DatabaseFormat, Labels, RecordSink, RowValues, Tables, store::RecordBuilder,
};

/// A session has a title with one of these beginnings until the model has made one up.
const PLACEHOLDER_TITLES: [&str; 2] = ["New session - 2", "Child session - 2"];

pub(super) struct Store;

impl DatabaseFormat for Store {
    fn tables(&self) -> &'static [&'static str] {
        &[
            "session",
            "message",
            "part",
            "session_v2",
            "session_message",
            "session_part",
            "blob",
            "event_sequence",
            "sqlite_master",
        ]
    }

    fn sessions_query(&self, tables: &Tables) -> String {
        let common = |table: &str| {
            let sequence =
                format!("SELECT seq FROM event_sequence WHERE aggregate_id = {table}.id");
            format!(
                "SELECT id, parent_id AS parent, time_updated AS updated, time_created, title,
                   directory AS cwd, version, {} AS cost, {} AS sequence",
                tables.optional(table, "cost"),
                tables.optional_subquery("event_sequence", &sequence),
            )
        };
        let new = format!(
            "{}, 2 AS layout, fork_session_id IS NOT NULL AS may_be_fork,
               tokens_input AS input, tokens_output + tokens_reasoning AS output,
               tokens_cache_read AS cache_read, tokens_cache_write AS cache_write,
               (SELECT seq || ' ' || time_updated FROM session_message WHERE session_id = session_v2.id
                ORDER BY seq DESC LIMIT 1) AS last_row
             FROM session_v2",
            common("session_v2")
        );
        // Early releases have no `event_sequence`, so the last message's rows must show a change.
        let old = format!(
            "{}, 1 AS layout, 1 AS may_be_fork, 0 AS input, 0 AS output, 0 AS cache_read, 0 AS cache_write,
               (SELECT id || ' ' || time_updated || ' ' ||
                  (SELECT count(*) || ' ' || total(time_updated) FROM part WHERE message_id = message.id)
                FROM message WHERE session_id = session.id
                ORDER BY time_created DESC, id DESC LIMIT 1) AS last_row
             FROM session",
            common("session")
        );
        match (tables.has("session_v2"), tables.has("session")) {
            (true, true) => format!(
                "{new} UNION ALL {old} WHERE NOT EXISTS (SELECT 1 FROM session_v2 WHERE id = session.id)"
            ),
            (true, false) => new,
            (false, _) => old,
        }
    }

    /// The schema has no version, but the last great change brought a table with a number.
    fn newer_schema(&self, tables: &Tables) -> rusqlite::Result<Option<String>> {
        let query = "SELECT count(*) FROM sqlite_master WHERE name GLOB 'session_v[3-9]'";
        Ok((tables.number(query, [])? > 0).then(|| "a table of sessions after session_v2".into()))
    }

    fn read(
        &self,
        tables: &Tables,
        session: &Row,
        from: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> rusqlite::Result<Labels> {
        let id = session.string("id").unwrap_or_default();
        let created = session.integer("time_created");
        RecordBuilder::new("session")
            .value("id", &id)
            .value("time", created)
            .value("mayBeFork", session.is_true("may_be_fork"))
            .write(sink);
        let mut labels = session.labels();
        labels.title.take_if(|(_, title)| {
            PLACEHOLDER_TITLES
                .iter()
                .any(|start| title.starts_with(start))
        });
        if session.integer("layout") == Some(1) {
            version1::read(tables, &id, from, sink)?;
            return Ok(labels);
        }
        version2::read(tables, &id, from, sink)?;
        // Only the session's row counts the request for a title.
        Ok(labels.with_total(session.usage()))
    }
}
