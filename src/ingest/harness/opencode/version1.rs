//! Reads a session of OpenCode 1 or Kilo CLI, whose messages have a row for each of their parts.

use rusqlite::params;

use super::{
    blocks::Reply,
    schema::{Block, Message},
};
use crate::ingest::harness::{
    Cursor, RecordSink, RowValues, Tables,
    json::parse_object,
    store::{RecordBuilder, push_damaged_row},
};

const MESSAGES: &str = "SELECT id, time_created, data FROM message
    WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3) ORDER BY time_created, id";
const PARTS: &str = "SELECT id, data FROM part WHERE message_id = ?1 ORDER BY id";

/// A message may gain parts until a later reply is complete, so the cursor stays at such a reply.
pub(super) fn read(
    tables: &Tables,
    session: &str,
    from: &Cursor,
    sink: &mut dyn RecordSink,
) -> rusqlite::Result<()> {
    tables.for_each_row(
        MESSAGES,
        params![session, from.numbers[0], from.text],
        |row| {
            let id = row.string(0).unwrap_or_default();
            let created = row.integer(1);
            let data = row.text(2).unwrap_or_default();
            let Some(message) = parse_object::<Message>(&data) else {
                push_damaged_row(sink, &id, &data);
                return Ok(());
            };
            let mut parts = Vec::new();
            tables.for_each_row(PARTS, [&id], |part| {
                parts.push([0, 1].map(|column| part.string(column).unwrap_or_default()));
                Ok(())
            })?;
            if message.role.is("assistant") && message.is_complete() {
                sink.resume_here(Cursor::new(created.unwrap_or_default(), &id));
            }
            let mut blocks = Vec::new();
            for [part, data] in &parts {
                match parse_object::<Block>(data) {
                    Some(block) if message.role.is("assistant") => blocks.push(block),
                    Some(block) => write_user_part(part, created, &block, sink),
                    None => push_damaged_row(sink, part, data),
                }
            }
            if message.role.is("assistant") {
                Reply {
                    id: &id,
                    created,
                    message,
                    blocks,
                }
                .write(tables, sink)?;
            }
            Ok(())
        },
    )
}

fn write_user_part(id: &str, created: Option<i64>, part: &Block, sink: &mut dyn RecordSink) {
    let record = |r#type: &str| {
        RecordBuilder::new(r#type)
            .value("id", id)
            .value("time", created)
    };
    let is_typed = !part.synthetic.is_true() && !part.ignored.is_true();
    let record = match &*part.r#type.str_or_empty() {
        "text" => record(if is_typed { "user" } else { "system" }).field("text", part.text),
        "file" => record("file")
            .field("name", part.filename)
            .field("content", part.url),
        "compaction" => record("compaction"),
        "subtask" => record("subtask").field("text", part.prompt),
        "agent" => return,
        other => record(&format!("user/{other}")),
    };
    record.write(sink);
}
