//! OpenClaw, which keeps pi's records in a database for each of its agents, one in each row.
//! Older versions write them to a log for each session.

use std::{io::Read, path::PathBuf};

use rusqlite::{Row, params};

use super::{
    Cursor, DatabaseFormat, Detail, FileFormat, Harness, Identity, Labels, Record, RecordSink,
    RowValues, Segment, Tables, configured_folder,
    features::{Features, Segments},
    pi::{self, Pi},
    store::{push_damaged_row, push_verbatim},
};
use crate::{
    ingest::{
        jsonl::Limits,
        roots::{Layout, Location, SessionId},
    },
    support::json::decode_lossy,
};

const HOME_VARIABLE: &str = "OPENCLAW_STATE_DIR";
const DATABASES: &str = "*/agent/openclaw-agent.sqlite";
const KNOWN_SCHEMA: i64 = 23;

static LAYOUT: Layout = Layout {
    runtime: "openclaw",
    transcripts: &[DATABASES, "*/sessions/*.jsonl"],
    side_files: &[],
};

pub(super) struct OpenClaw;

impl Harness for OpenClaw {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".openclaw")?.join("agents"))
    }

    /// A name with a second dot is that of another log of the same session.
    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        let id = file
            .name()
            .strip_suffix(".jsonl")
            .filter(|id| !id.contains('.'))?;
        id.parse().ok().map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![DATABASES.into(), format!("*/sessions/{id}.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        pi::parse_for_openclaw(text, detail)
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        Pi.is_record(text, could_be_nested)
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&Self),
            resume: Some(&["openclaw", "agent", "--session-id", "{id}", "-m"]),
            is_personal: true,
            ..Features::default()
        }
    }
}

impl Segments for OpenClaw {
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let is_log = file.name().ends_with(".jsonl");
        Segment {
            name: "",
            format: if is_log {
                FileFormat::Log
            } else {
                FileFormat::Database(&Self)
            },
        }
    }
}

impl DatabaseFormat for OpenClaw {
    fn tables(&self) -> &'static [&'static str] {
        &[
            "transcript_events",
            "transcript_rewrite_watermarks",
            "session_windows",
            "session_nodes",
            "schema_meta",
        ]
    }

    /// A subagent names its parent's conversation, which has a new session after each reset.
    fn sessions_query(&self, tables: &Tables) -> String {
        format!(
            "SELECT session_id AS id, transcript_updated_at AS updated, {} AS generation,
               coalesce({}, display_name) AS title,
               (SELECT session_id FROM session_windows AS parent
                WHERE parent.session_key = own.spawned_by AND parent.created_at <= own.created_at
                ORDER BY parent.created_at DESC LIMIT 1) AS parent,
               (SELECT max(seq) FROM transcript_events WHERE session_id = own.session_id) AS last_row
             FROM session_windows AS own WHERE last_row IS NOT NULL",
            tables.optional_subquery("transcript_rewrite_watermarks", "SELECT generation FROM transcript_rewrite_watermarks WHERE session_id = own.session_id"),
            tables.optional_subquery("session_nodes", "SELECT label FROM session_nodes WHERE session_key = own.session_key"),
        )
    }

    fn newer_schema(&self, tables: &Tables) -> rusqlite::Result<Option<String>> {
        tables.version_after("schema_meta", "schema_version", KNOWN_SCHEMA)
    }

    fn read(
        &self,
        tables: &Tables,
        session: &Row,
        from: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> rusqlite::Result<Labels> {
        let generation = session.string("generation").unwrap_or_default();
        if *from != Cursor::default() && from.text != generation {
            sink.start_over();
            return Ok(Labels::default());
        }
        let query = format!(
            "SELECT seq, event_json, {} AS compressed FROM transcript_events
             WHERE session_id = ?1 AND seq >= ?2 ORDER BY seq",
            tables.optional("transcript_events", "event_zstd")
        );
        tables.for_each_row(
            &query,
            params![session.text("id"), from.numbers[0]],
            |row| {
                let number = row.integer("seq").unwrap_or_default();
                sink.resume_here(Cursor::new(number, &generation));
                match row.text("event_json") {
                    Some(record) => push_verbatim(sink, &record),
                    None => {
                        match decompress(row.value("compressed").as_bytes().unwrap_or_default()) {
                            Ok(record) => push_verbatim(sink, &decode_lossy(&record)),
                            Err(cause) => {
                                push_damaged_row(sink, &number.to_string(), &cause.to_string())
                            }
                        }
                    }
                }
                Ok(())
            },
        )?;
        Ok(session.labels())
    }
}

fn decompress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut record = Vec::new();
    zstd::Decoder::new(bytes)?
        .take(Limits::default().record as u64)
        .read_to_end(&mut record)?;
    Ok(record)
}
