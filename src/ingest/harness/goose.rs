//! Goose, which keeps its sessions in `sessions.db`.
//!
//! A compaction deletes a session's messages, inserts them again under new row ids, and changes
//! which of them the model sees. The records leave out both, and so stay the same.

use std::path::PathBuf;

use rusqlite::{Row, params};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Cursor, DatabaseFormat, Detail, Fact, FileFormat, Harness, Identity, Key, Labels, ModelUsage,
    PERMISSION_NOTICE, Part, Record, RecordSink, RowValues, Tables, TurnEvent, configured_folder,
    content::{Content, tool_result},
    features::Features,
    folder_in,
    json::{Field, Shape, parse_object, schema},
    record::EncodedImage,
    store::RecordBuilder,
    tool_names,
};
use crate::{
    ingest::roots::{Layout, SessionId},
    model::{EntryType, Kind, Usage},
};

const HOME_VARIABLE: &str = "GOOSE_PATH_ROOT";
const DATABASE: &str = "sessions.db";
const KNOWN_SCHEMA: i64 = 16;
/// Goose answers these itself, and stores them like prompts.
const COMMANDS: [&str; 6] = [
    "/compact",
    "/summarize",
    "/clear",
    "/prompts",
    "/prompt",
    "/status",
];
/// A summary is followed by a hidden message that starts like this.
const AFTER_SUMMARY: &str = "Your context was compacted";

static LAYOUT: Layout = Layout {
    runtime: "goose",
    transcripts: &[DATABASE],
    side_files: &[],
};
static FORMAT: FileFormat = FileFormat::Database(&Goose);

schema! { "camelCase";
    Line { r#type, id, time, model, hidden, is_summary, tokens, cost, content: Shape<'a, Block<'a>> }
    Block {
        r#type, id, text, thinking, data, mime_type, msg, message, tool_name,
        tool_call: Shape<'a, Outcome<'a>>,
        tool_result: Shape<'a, Outcome<'a>>,
    }
    Outcome { error, value }
    Payload { name, arguments, content, is_error, #[keys("_meta")] meta }
}

pub(super) struct Goose;

impl Harness for Goose {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, "XDG_DATA_HOME"]
    }

    fn default_root(&self) -> Option<PathBuf> {
        let data = match folder_in(HOME_VARIABLE) {
            Some(root) => root.join("data"),
            None if cfg!(windows) => {
                configured_folder("APPDATA", "AppData/Roaming")?.join("Block/goose/data")
            }
            None => configured_folder("XDG_DATA_HOME", ".local/share")?.join("goose"),
        };
        Some(data.join("sessions"))
    }

    fn own_id<'a>(&self, id: &'a SessionId) -> &'a str {
        id.as_str()
            .rsplit_once('.')
            .map_or(id.as_str(), |(own, _)| own)
    }

    fn search_patterns(&self, _: &SessionId) -> Vec<String> {
        vec![DATABASE.into()]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, identity, detail))
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            resume: Some(&["goose", "session", "-r", "--session-id", "{id}"]),
            ..Features::default()
        }
    }
}

impl DatabaseFormat for Goose {
    fn tables(&self) -> &'static [&'static str] {
        &["sessions", "messages", "usage_ledger", "schema_version"]
    }

    fn sessions_query(&self, tables: &Tables) -> String {
        let column = |name| tables.optional("sessions", name);
        format!(
            "SELECT sessions.id, parent.id AS parent, {} AS title, sessions.working_dir AS cwd,
               unixepoch(sessions.updated_at) * 1000 AS updated,
               coalesce(parent.created_at, sessions.created_at) AS top_created,
               (SELECT {} FROM messages WHERE session_id = coalesce(parent.id, sessions.id)
                ORDER BY id LIMIT 1) AS top_message,
               (SELECT max(id) FROM messages WHERE session_id = sessions.id) AS last_message,
               {} AS last_response, {} AS input, {} AS output, {} AS cache_read, {} AS cache_write
             FROM sessions LEFT JOIN sessions AS parent ON parent.id = {} AND {} = 'sub_agent'
             WHERE last_message IS NOT NULL",
            column("name"),
            tables.optional("messages", "message_id"),
            tables.optional_subquery(
                "usage_ledger",
                "SELECT max(id) FROM usage_ledger WHERE session_id = sessions.id"
            ),
            column("accumulated_input_tokens"),
            column("accumulated_output_tokens"),
            column("accumulated_cache_read_tokens"),
            column("accumulated_cache_write_tokens"),
            column("parent_session_id"),
            column("session_type"),
        )
    }

    /// Goose's own id is a date and a count, which other machines use too. A subagent gets the same
    /// ending as its parent, whose records can then name it.
    fn transcript_id(&self, session: &Row) -> Option<String> {
        let origin =
            ["top_created", "top_message"].map(|column| session.text(column).unwrap_or_default());
        Some(format!(
            "{}.{:08x}",
            session.text("id")?,
            xxh3_64(origin.join(" ").as_bytes()) as u32
        ))
    }

    fn newer_schema(&self, tables: &Tables) -> rusqlite::Result<Option<String>> {
        tables.version_after("schema_version", "version", KNOWN_SCHEMA)
    }

    fn read(
        &self,
        tables: &Tables,
        session: &Row,
        from: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> rusqlite::Result<Labels> {
        let id = session.string("id").unwrap_or_default();
        let [first_message, first_response] = from.numbers;
        let mut responses = responses(tables, &id, first_response)?
            .into_iter()
            .peekable();
        let query = format!(
            "SELECT id, {} AS message_id, role, content_json, created_timestamp, {1} AS metadata,
               CASE WHEN {1} LIKE '%\"userVisible\":false%' THEN
                 (SELECT content_json LIKE '%\"{AFTER_SUMMARY}%' FROM messages AS next
                  WHERE session_id = ?1 AND next.id > messages.id ORDER BY id LIMIT 1) END AS is_summary
             FROM messages WHERE session_id = ?1 AND id >= ?2 ORDER BY id",
            tables.optional("messages", "message_id"),
            tables.optional("messages", "metadata_json"),
        );
        let mut next_response = first_response;
        tables.for_each_row(&query, params![id, first_message], |row| {
            let (number, time) = (
                row.integer("id").unwrap_or_default(),
                row.integer("created_timestamp"),
            );
            let role = row.text("role").unwrap_or_default();
            // Goose counts a response before it stores it, and the records keep that order.
            while let Some((id, _, record)) =
                responses.next_if(|(_, counted, _)| role == "assistant" && *counted <= time)
            {
                next_response = id + 1;
                record.write(sink);
            }
            sink.resume_here(Cursor {
                numbers: [number, next_response],
                ..Cursor::default()
            });
            let metadata = row.text("metadata").unwrap_or_default();
            let metadata = Field::of(&metadata);
            RecordBuilder::new(&role)
                .value("id", row.string("message_id").unwrap_or(number.to_string()))
                .value("time", time.map(|seconds| seconds.saturating_mul(1000)))
                .value(
                    "hidden",
                    (metadata.get("userVisible").json() == Some("false")).then_some(true),
                )
                .value("isSummary", row.is_true("is_summary").then_some(true))
                .field("model", metadata.get("inference").get("requestedModel"))
                .json("content", row.text("content_json").as_deref())
                .write(sink);
            Ok(())
        })?;
        responses.for_each(|(.., record)| record.write(sink));
        // The totals also cover what the session used before Goose had a ledger.
        Ok(session
            .labels()
            .with_total(session.usage().with_cache_taken_from_input()))
    }
}

/// Returns the record of each row of the ledger from `first` on, after the row's id and time.
fn responses(
    tables: &Tables,
    session: &str,
    first: i64,
) -> rusqlite::Result<Vec<(i64, Option<i64>, RecordBuilder)>> {
    const QUERY: &str =
        "SELECT id, created_timestamp, model, cost, cost_source, input_tokens AS input, output_tokens AS output,
        cache_read_tokens AS cache_read, cache_write_tokens AS cache_write
        FROM usage_ledger WHERE session_id = ?1 AND id >= ?2 ORDER BY id";
    let mut records = Vec::new();
    if tables.has("usage_ledger") {
        tables.for_each_row(QUERY, params![session, first], |row| {
            let (id, time) = (
                row.integer("id").unwrap_or_default(),
                row.integer("created_timestamp"),
            );
            // Such a row repeats tokens that were already counted from the session's totals.
            let is_carried_forward = row.text("cost_source").as_deref() == Some("carried_forward");
            let tokens = if is_carried_forward {
                Usage::default()
            } else {
                row.usage()
            };
            let record = RecordBuilder::new("usage")
                .value("id", id)
                .value("time", time.map(|seconds| seconds.saturating_mul(1000)))
                .value("model", row.text("model"))
                .value("tokens", tokens.with_cache_taken_from_input())
                .value("cost", row.real("cost"));
            records.push((id, time, record));
            Ok(())
        })?;
    }
    Ok(records)
}

fn interpret<'a>(line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record {
        time: line.time.epoch_time(),
        ..Record::default()
    };
    let role = line.r#type.str_or_empty();
    let blocks = line.content.into_items();
    match &*role {
        "usage" => {
            let key = Key::of(
                [line.id, line.time, line.tokens]
                    .map(Field::json_or_empty)
                    .join(" "),
            );
            let usage = line.tokens.parse().unwrap_or_default();
            record.facts.push(match line.model.non_empty_string() {
                Some(model) => Fact::ModelUsage(Some(key), ModelUsage { model, usage }.into()),
                None => Fact::Usage(Some(key), usage),
            });
            record
                .facts
                .extend(line.cost.cost().map(Fact::AddedCostUsd));
        }
        "user" if line.is_summary.is_true() => {
            record.add_compaction(Some(text_and_images(&blocks).text))
        }
        "user" | "assistant" if line.hidden.is_true() => {
            record.add_entry_of(Kind::Context, text_and_images(&blocks))
        }
        "user" => {
            blocks
                .iter()
                .for_each(|block| add_block(&mut record, block, identity, detail));
            let content = text_and_images(&blocks);
            if content
                .text
                .split_whitespace()
                .next()
                .is_some_and(|word| COMMANDS.contains(&word))
            {
                record.add_entry_of(Kind::Command, content);
            } else {
                record.add_prompt_of(content);
            }
        }
        "assistant" => {
            record.model = line.model.as_str();
            for block in &blocks {
                record.add_text_entry(EntryType::Agent, block.text, detail);
                add_block(&mut record, block, identity, detail);
            }
            // Thinking, or a notice, may be stored as a message of its own before the reply.
            if record
                .parts
                .iter()
                .any(|part| matches!(part.r#type, EntryType::Agent | EntryType::ToolCall))
            {
                record.end_turn_unless_calling();
            }
        }
        other => record.add_unknown_type(other),
    }
    record
}

fn text_and_images<'a>(blocks: &[Block<'a>]) -> Content<'a> {
    let texts: Vec<_> = blocks
        .iter()
        .filter_map(|block| block.text.as_str())
        .collect();
    let images = blocks.iter().filter(|block| block.r#type.is("image"));
    Content {
        text: texts.join("\n"),
        images: images
            .map(|image| EncodedImage::new(image.mime_type, image.data))
            .collect(),
    }
}

/// Adds any block but a text or an image.
fn add_block<'a>(record: &mut Record<'a>, block: &Block<'a>, identity: &Identity, detail: Detail) {
    let outcome = |shape: &Shape<Outcome<'a>>| match shape {
        Shape::Object(outcome) => (outcome.value, outcome.error),
        _ => Default::default(),
    };
    match &*block.r#type.str_or_empty() {
        "text" | "image" | "redactedThinking" => {}
        "thinking" => record.add_text_entry(EntryType::Thinking, block.thinking, detail),
        "toolRequest" | "frontendToolRequest" => {
            let call: Payload = outcome(&block.tool_call).0.object();
            let name = call.name.str_or_empty();
            // Older versions put the name of the tool's extension first.
            let kind = tool_names::tool_kind(name.rsplit("__").next().unwrap_or_default());
            record.parts.push(tool_names::call_of_kind(
                block.id,
                &name,
                kind,
                call.arguments,
                detail,
            ));
        }
        "toolResponse" => {
            let (value, error) = outcome(&block.tool_result);
            let result: Payload = value.object();
            let failed = error.is_present() || result.is_error.is_true();
            record.parts.push(tool_result(
                block.id,
                result.content.or(error).or(value),
                failed,
                detail,
            ));
            record.add_turn_event(TurnEvent::Continued);
            if let Some(own) = result.meta.get("subagent_session_id").as_str() {
                let ending = identity.id.as_str().rsplit('.').next().unwrap_or_default();
                record.facts.push(Fact::Subagent {
                    call: block.id.str_or_empty().into(),
                    id: format!("{own}.{ending}"),
                });
            }
        }
        "toolConfirmationRequest" | "actionRequired" => {
            let tool = block.tool_name.or(block.data.get("toolName"));
            let notice = tool
                .as_str()
                .map(|tool| Part::of_kind(Kind::Notice, format!("{PERMISSION_NOTICE}{tool}")));
            record.parts.extend(notice);
        }
        "systemNotification" => record.add_entry_of(Kind::Notice, Content::of(block.msg)),
        "error" => record.add_api_error(&block.message.str_or_empty()),
        other => record.add_unknown_type(format!("content/{other}")),
    }
}
