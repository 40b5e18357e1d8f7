//! Reads a session of OpenCode 2, which has a row for each message.

use rusqlite::params;

use super::{
    blocks::{Reply, with_images},
    schema::{Block, Message},
};
use crate::ingest::harness::{
    Cursor, RecordSink, RowValues, Tables,
    json::parse_object,
    store::{RecordBuilder, push_damaged_row},
};

const MESSAGES: &str = "SELECT id, type, seq, time_created, data FROM session_message
    WHERE session_id = ?1 AND seq >= ?2 ORDER BY seq";
const PARTS: &str =
    "SELECT data FROM session_part WHERE session_id = ?1 AND message_id = ?2 ORDER BY ordinal";

/// A crash leaves a user's command running for good, and each read would start from there. If one
/// does end after this many rows, its output appears when the session is next read whole.
const MAX_ROWS_AFTER_OPEN_COMMAND: u32 = 200;

/// The cursor stays at the first row that may still change.
pub(super) fn read(
    tables: &Tables,
    session: &str,
    from: &Cursor,
    sink: &mut dyn RecordSink,
) -> rusqlite::Result<()> {
    let mut has_open_step = false;
    let mut rows_to_wait: u32 = 0;
    tables.for_each_row(MESSAGES, params![session, from.numbers[0]], |row| {
        let [id, r#type, data] =
            ["id", "type", "data"].map(|column| row.text(column).unwrap_or_default());
        let created = row.integer("time_created");
        // A crash leaves a reply unfinished for good. The end of a later turn shows that.
        has_open_step &= r#type != "idle";
        rows_to_wait = rows_to_wait.saturating_sub(1);
        if !has_open_step && rows_to_wait == 0 {
            sink.resume_here(Cursor::new(row.integer("seq").unwrap_or_default(), ""));
        }
        let Some(mut message) = parse_object::<Message>(&data) else {
            push_damaged_row(sink, &id, &data);
            return Ok(());
        };
        let record = |r#type: &str| {
            RecordBuilder::new(r#type)
                .value("id", &id)
                .value("time", created)
        };
        let is_running = message.status.is("running");
        match &*r#type {
            "assistant" => {
                has_open_step |= !message.is_complete();
                let parts = parts_of(tables, session, &id)?;
                let mut blocks: Vec<Block> = std::mem::take(&mut message.content).into_items();
                if !parts.is_empty() {
                    blocks = parts
                        .iter()
                        .map(|part| parse_object(part).unwrap_or_default())
                        .collect();
                }
                Reply {
                    id: &id,
                    created,
                    message,
                    blocks,
                }
                .write(tables, sink)?;
            }
            "user" => {
                let files = with_images(tables, message.files)?;
                record("user")
                    .field("text", message.text)
                    .json("files", files.as_deref())
                    .write(sink);
            }
            "system" | "synthetic" | "skill" => {
                record("system").field("text", message.text).write(sink)
            }
            "shell" => {
                if is_running {
                    rows_to_wait = MAX_ROWS_AFTER_OPEN_COMMAND;
                }
                record("command")
                    .field("command", message.command)
                    .write(sink);
                if !is_running {
                    record("output")
                        .field("exit", message.exit)
                        .field("text", message.output.get("output"))
                        .write(sink);
                }
            }
            "compaction" if is_running => has_open_step = true,
            "compaction" => {
                let record = record("compaction")
                    .field("text", message.summary)
                    .field("error", message.error);
                record
                    .field("model", message.model.get("id"))
                    .field("tokens", message.tokens)
                    .write(sink);
            }
            "idle" => record("idle")
                .field("status", message.outcome)
                .field("error", message.error)
                .write(sink),
            "agent-switched" | "model-switched" | "location-switched" => {}
            other => record(&format!("message/{other}")).write(sink),
        }
        Ok(())
    })
}

/// If a reply has any of these rows, they replace the content in its own.
fn parts_of(tables: &Tables, session: &str, message: &str) -> rusqlite::Result<Vec<String>> {
    let mut parts = Vec::new();
    if tables.has("session_part") {
        tables.for_each_row(PARTS, [session, message], |row| {
            parts.extend(row.string("data"));
            Ok(())
        })?;
    }
    Ok(parts)
}
