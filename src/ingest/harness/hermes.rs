//! Hermes Agent, which keeps its sessions in `state.db`, with messages in OpenAI's format.
//!
//! No message is deleted by an undo or a compaction. Both mark the old rows as inactive, and a
//! compaction then inserts a summary together with copies of the messages that it keeps.

use std::{collections::HashSet, path::PathBuf};

use rusqlite::{Row, params};

use super::{
    Cursor, DatabaseFormat, Detail, FileFormat, Harness, Identity, Key, Labels, Part, Record,
    RecordSink, RecordedEdits, Rewind, RowValues, Tables, TurnEvent, configured_folder,
    content::{Content, tool_result},
    edits::edit_from_diff,
    features::Features,
    folder_in,
    json::{Field, Shape, parse_object, schema},
    store::RecordBuilder,
    tool_names,
};
use crate::{
    ingest::roots::{Layout, SessionId},
    model::EntryType,
};

const HOME_VARIABLE: &str = "HERMES_HOME";
const KNOWN_SCHEMA: i64 = 22;
/// Content that is a list of blocks is stored as its JSON, after this.
const JSON_PREFIX: &str = "\0json:";
const SUMMARY_PREFIXES: [&str; 2] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]"];
/// Rows that are inserted together get times a microsecond apart, unless they keep their old ones.
const SAME_BATCH_SECONDS: f64 = 0.000_02;

/// A cursor has this text if its row was inactive when it was read.
const ALREADY_UNDONE: &str = "undone";

static LAYOUT: Layout = Layout {
    runtime: "hermes",
    transcripts: &["state.db", "profiles/*/state.db"],
    side_files: &[],
};
static FORMAT: FileFormat = FileFormat::Database(&Hermes);

schema! { "snake_case";
    Line { r#type, id, time, content, reasoning, tool_call_id, finish_reason, tool_calls: Shape<'a, Call<'a>> }
    Call { id, function: Shape<'a, Function<'a>> }
    Function { name, arguments }
    Outcome { output, content, error, exit_code, success, diff, resolved_path }
}

pub(super) struct Hermes;

impl Harness for Hermes {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        match folder_in("LOCALAPPDATA") {
            Some(local) if cfg!(windows) && folder_in(HOME_VARIABLE).is_none() => {
                Some(local.join("hermes"))
            }
            _ => configured_folder(HOME_VARIABLE, ".hermes"),
        }
    }

    fn search_patterns(&self, _: &SessionId) -> Vec<String> {
        Vec::from_iter(LAYOUT.transcripts.iter().map(ToString::to_string))
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, detail))
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            resume: Some(&["hermes", "--resume", "{id}"]),
            is_personal: true,
            ..Features::default()
        }
    }
}

impl DatabaseFormat for Hermes {
    fn tables(&self) -> &'static [&'static str] {
        &["sessions", "messages", "schema_version"]
    }

    /// A branch and a continuation have a parent too, but are sessions of their own.
    fn sessions_query(&self, tables: &Tables) -> String {
        let column = |name| tables.optional("sessions", name);
        format!(
            "SELECT id, title, model, {} AS cwd, {} AS branch, {} AS rewinds, message_count,
               CASE WHEN source = 'subagent' OR model_config LIKE '%\"_delegate_from\"%'
                 THEN parent_session_id END AS parent,
               ended_at IS NOT NULL AS exited, coalesce(actual_cost_usd, estimated_cost_usd) AS cost,
               input_tokens AS input, output_tokens AS output,
               cache_read_tokens AS cache_read, cache_write_tokens AS cache_write,
               (SELECT max(timestamp) * 1000 FROM messages WHERE session_id = sessions.id) AS updated,
               (SELECT count(*) || ' ' || max(id) FROM messages WHERE session_id = sessions.id) AS last_row
             FROM sessions WHERE updated IS NOT NULL",
            column("cwd"),
            column("git_branch"),
            column("rewind_count"),
        )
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
        let column = |name| tables.optional("messages", name);
        let query = format!(
            "SELECT id, role, content, tool_call_id, tool_calls, timestamp, finish_reason,
               coalesce({}, {}) AS reasoning, {} = 0 AS is_inactive, {} AS is_compacted,
               (SELECT timestamp FROM messages AS next WHERE next.id = messages.id + 1) AS next_timestamp
             FROM messages WHERE id IN (SELECT id FROM messages WHERE session_id = ?1 AND id >= ?2)
             ORDER BY id",
            column("reasoning"), column("reasoning_content"), column("active"), column("compacted"),
        );
        let [first_row, rewinds_before] = from.numbers;
        let rewinds = session.integer("rewinds").unwrap_or_default();
        // Only the rows before the cursor show what an undo or a compaction has done.
        if first_row > 0 && rewinds != rewinds_before {
            sink.start_over();
        }
        let mut earlier = EarlierRows::default();
        let mut undone_prompts = Vec::new();
        tables.for_each_row(&query, params![session.text("id"), first_row], |row| {
            let id = row.integer("id").unwrap_or_default();
            let is_undone = row.is_true("is_inactive") && !row.is_true("is_compacted");
            if id == first_row && row.is_true("is_inactive") && from.text != ALREADY_UNDONE {
                sink.start_over();
            }
            if !is_undone {
                write_rewinds(&mut undone_prompts, sink);
            } else if row.text("role").as_deref() == Some("user") {
                undone_prompts.push(id);
            }
            let is_copy = earlier.is_repeated_by(row);
            sink.resume_here(Cursor {
                numbers: [id, rewinds],
                text: if is_undone { ALREADY_UNDONE } else { "" }.into(),
            });
            if is_copy {
                RecordBuilder::new("copy").value("id", id).write(sink);
            } else {
                write_message(row, id, sink);
            }
            Ok(())
        })?;
        write_rewinds(&mut undone_prompts, sink);
        Ok(session.labels().with_total(session.usage()))
    }
}

fn write_rewinds(undone_prompts: &mut Vec<i64>, sink: &mut dyn RecordSink) {
    for id in undone_prompts.drain(..).rev() {
        RecordBuilder::new("undo").value("id", id).write(sink);
    }
}

fn write_message(row: &Row, id: i64, sink: &mut dyn RecordSink) {
    let record = RecordBuilder::new(&row.text("role").unwrap_or_default())
        .value("id", id)
        .value(
            "time",
            row.real("timestamp")
                .map(|seconds| (seconds * 1000.0) as i64),
        )
        .value("tool_call_id", row.text("tool_call_id"))
        .value("finish_reason", row.text("finish_reason"))
        .value("reasoning", row.text("reasoning"))
        .json("tool_calls", row.string("tool_calls").as_deref());
    let content = row.text("content");
    match content
        .as_deref()
        .and_then(|text| text.strip_prefix(JSON_PREFIX))
    {
        Some(blocks) => record.json("content", Some(blocks)).write(sink),
        None => record.value("content", &content).write(sink),
    }
}

/// Recognises the copies that a compaction inserts.
#[derive(Default)]
struct EarlierRows {
    compacted: HashSet<Key>,
    latest_time: f64,
}

impl EarlierRows {
    /// A user may type the same words again, so a copy must also be part of a batch.
    fn is_repeated_by(&mut self, row: &Row) -> bool {
        let time = row.real("timestamp").unwrap_or_default();
        let is_in_batch = time <= self.latest_time + SAME_BATCH_SECONDS
            || row
                .real("next_timestamp")
                .is_some_and(|next| (next - time).abs() <= SAME_BATCH_SECONDS);
        self.latest_time = self.latest_time.max(time);
        if self.compacted.is_empty() && !row.is_true("is_compacted") {
            return false;
        }
        // A copy of a call or a result may have been shortened, so the call's id stands for it.
        let calls = row.text("tool_calls").unwrap_or_default();
        let first_call = Field::of(&calls)
            .items()
            .first()
            .and_then(|call| call.get("id").as_str());
        let text = row
            .text("tool_call_id")
            .or(first_call)
            .or_else(|| row.text("content"))
            .unwrap_or_default();
        let key = Key::of(row.text("role").unwrap_or_default() + text);
        let is_copy = is_in_batch && self.compacted.contains(&key);
        if row.is_true("is_compacted") {
            self.compacted.insert(key);
        }
        is_copy
    }
}

fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.time.epoch_time(),
        ordinal: line.id.parse(),
        ..Record::default()
    };
    let is_summary = SUMMARY_PREFIXES
        .iter()
        .any(|prefix| line.content.starts_with(prefix));
    match &*line.r#type.str_or_empty() {
        "user" | "assistant" if is_summary => {
            record.add_compaction(line.content.non_empty_string())
        }
        "user" => record.add_prompt_of(Content::of(line.content)),
        "assistant"
            if !line.finish_reason.is_present()
                && line.content.starts_with("Operation interrupted") =>
        {
            record.add_interrupt(line.content.str_or_empty())
        }
        "assistant" => {
            record.add_text_entry(EntryType::Thinking, line.reasoning, detail);
            record.add_decoded_entry(EntryType::Agent, Content::of(line.content).text);
            for call in line.tool_calls.into_items() {
                let Function { name, arguments } = call.function.into_object();
                record.parts.push(tool_names::call(
                    call.id,
                    &name.str_or_empty(),
                    arguments,
                    detail,
                ));
            }
            if line.finish_reason.starts_with("verif") || line.finish_reason.is("incomplete") {
                record.add_turn_event(TurnEvent::Continued);
            } else {
                record.end_turn_unless_calling();
            }
        }
        "tool" => record.parts.push(result(&line, detail)),
        "undo" => record.add_rewind(Rewind::Ordinal(line.id.u64_or_zero()), None),
        "copy" | "system" | "session_meta" => {}
        other => record.add_unknown_type(other),
    }
    record
}

/// A result is usually a string that holds JSON, and says there whether the tool failed.
fn result<'a>(line: &Line<'a>, detail: Detail) -> Part<'a> {
    let text = line.content.str_or_empty();
    let outcome: Outcome = parse_object(&text).unwrap_or_default();
    let failed = outcome.exit_code.is_nonzero()
        || outcome.error.has_text()
        || outcome.success.json() == Some("false");
    let mut part = tool_result(line.tool_call_id, line.content, failed, detail);
    if detail == Detail::Outline {
        return part;
    }
    let texts: Vec<_> = [outcome.output, outcome.content, outcome.error]
        .into_iter()
        .filter_map(Field::as_str)
        .collect();
    if !texts.is_empty() {
        part.content = texts.join("\n");
    }
    // A diff of several files has no one path, and then the call's own edits count.
    let edit = outcome
        .resolved_path
        .as_str()
        .and_then(|path| edit_from_diff(&path, &outcome.diff.str_or_empty()));
    part.edits = Some(RecordedEdits::new(move || Vec::from_iter(edit)));
    part
}
