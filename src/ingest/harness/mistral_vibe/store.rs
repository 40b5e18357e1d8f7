//! Reads a session from its latest snapshot and the journal of changes since.
//!
//! `CURRENT` names a generation, whose manifest lists the chunks of entries and names the journal.
//! Each turn's end makes a new generation and deletes older ones, so only entries become records.
//! Whatever else the journal says would not be there after a restart, and goes into the labels.

use std::{collections::HashMap, io};

use crate::{
    ingest::{
        harness::{
            Cursor, FileSetFormat, Identity, Labels, RecordSink, Stop, TitleRank,
            document::Document,
            json::{Field, Shape, parse_object, schema},
            store::{RecordBuilder, push_verbatim},
        },
        jsonl::Limits,
        roots::Location,
    },
    model::{Turn, Usage},
};

schema! { "camelCase";
    JournalRecord { r#type, payload: Shape<'a, Payload<'a>> }
    Payload { #[keys("callback_id")] callback_id, kind, delta: Shape<'a, Change<'a>> }
    Change { op, id, entry, entries, state }
    Entry { r#type, id, created_at, updated_at, generation_status, role, source, content, text, kind, level, message, details, detail, state }
}

pub(super) struct Store;

/// Reads a file of the session. `path` comes from another of its files, so the layout checks it.
fn read_beside(current: &Location, path: &str) -> io::Result<Document> {
    let file = current
        .beside(path)
        .ok_or_else(|| io::Error::other("it names a file that is not the session's"))?;
    Document::read(&file)
}

fn generation_folder(current: &Location) -> io::Result<String> {
    let generation = Document::read(current)?
        .root()?
        .get("generation")
        .non_empty_string();
    Ok(format!(
        "generations/{}",
        generation.ok_or_else(|| io::Error::other("it names no generation"))?
    ))
}

impl FileSetFormat for Store {
    fn identify(&self, current: &Location) -> io::Result<Option<Identity>> {
        let Some(id) = current.folder_name().and_then(|name| name.parse().ok()) else {
            return Ok(None);
        };
        let read_identity = || {
            let path = format!("{}/runtime-state.json", generation_folder(current)?);
            let runtime = read_beside(current, &path)?;
            io::Result::Ok(runtime.root()?.get("identity").json_or_empty().to_owned())
        };
        // A damaged session must still be listed, so that reading it reports the cause.
        let identity = match read_identity() {
            Err(cause)
                if cause.raw_os_error().is_some()
                    || current
                        .stat()
                        .is_some_and(|stat| stat.may_be_half_written()) =>
            {
                return Err(cause);
            }
            identity => identity.unwrap_or_default(),
        };
        // A fork has a parent too.
        let identity =
            Some(Field::of(&identity)).filter(|identity| identity.get("kind").is("subagent"));
        let session = |key| identity?.get(key).as_str()?.parse().ok();
        Ok(Some(match session("root_session_id") {
            Some(top) => Identity {
                parent: session("parent_session_id"),
                ..Identity::subagent(top, id)
            },
            None => Identity::top_level(id),
        }))
    }

    fn read(
        &self,
        current: &Location,
        _: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> io::Result<Labels> {
        let folder = generation_folder(current)?;
        let manifest = read_beside(current, &format!("{folder}/manifest.json"))?;
        let manifest = manifest.root()?;
        if !manifest.is_present() {
            return Err(io::Error::other("its manifest is damaged"));
        }
        let snapshot = read_beside(current, &format!("{folder}/projection-state.json"))?;
        let names = manifest.get("projection_state").get("chunks").items();
        let chunks = names
            .into_iter()
            .map(|name| read_beside(current, &format!("chunks/{}.json", name.str_or_empty())));
        let chunks: Vec<_> = chunks.collect::<io::Result<_>>()?;
        let journal = current.beside(
            &manifest
                .get("recovery_journal_segment")
                .get("path")
                .str_or_empty(),
        );
        let journal = journal
            .map(|file| file.open_unless_missing())
            .transpose()?
            .flatten();
        let journal = journal
            .map(|file| file.read_text(Limits::default().record as u64))
            .transpose()?
            .unwrap_or_default();

        let mut session = Session {
            envelope: snapshot.root()?.get("snapshot"),
            ..Session::default()
        };
        session.append_all(&session.envelope.get("history").get("entries").items());
        let lists = chunks.iter().map(|chunk| chunk.list(None));
        let lists: Vec<_> = lists.collect::<io::Result<_>>()?;
        for list in &lists {
            session.append_all(&list.items);
        }
        let mut damaged_lines = Vec::new();
        for (number, line) in (1..).zip(journal.split_inclusive('\n')) {
            match parse_object(line) {
                Some(record) => session.apply(record),
                // A last line with no end is still being written.
                None if line.trim().is_empty() || !line.ends_with('\n') => {}
                None => damaged_lines.push(number),
            }
        }
        for entry in session.entries.iter().filter(|entry| entry.is_present()) {
            write_entry(entry.object(), sink);
        }
        lists.iter().for_each(|list| list.write_damage(sink));
        // The journal also holds the agent's settings, so a damaged line's text is not shown.
        for number in damaged_lines {
            push_verbatim(
                sink,
                &format!("Line {number} of the session's journal is damaged."),
            );
        }
        Ok(session.labels(Document::read_optional(current.beside("meta.json"))?.root()?))
    }
}

#[derive(Default)]
struct Session<'a> {
    /// An entry that was removed leaves an absent value.
    entries: Vec<Field<'a>>,
    positions: HashMap<String, usize>,
    envelope: Field<'a>,
    open_approvals: Vec<String>,
}

impl<'a> Session<'a> {
    fn append_all(&mut self, entries: &[Field<'a>]) {
        for &entry in entries {
            self.positions
                .insert(entry.get("id").str_or_empty().into(), self.entries.len());
            self.entries.push(entry);
        }
    }

    fn apply(&mut self, record: JournalRecord<'a>) {
        let payload = record.payload.into_object();
        let callback = payload.callback_id.str_or_empty();
        match &*record.r#type.str_or_empty() {
            "callback_registered" if payload.kind.is("approval") => {
                self.open_approvals.push(callback.into())
            }
            "callback_resolved" => self.open_approvals.retain(|open| *open != callback),
            _ => {}
        }
        for change in payload.delta.into_items() {
            match &*change.op.str_or_empty() {
                "append_entry" => self.append_all(&[change.entry]),
                "replace_entry" | "remove_entry" => {
                    if let Some(&position) = self.positions.get(&*change.id.str_or_empty()) {
                        self.entries[position] = change.entry;
                    }
                }
                "set_history_entries" => {
                    (self.entries, self.positions) = Default::default();
                    self.append_all(&change.entries.items());
                }
                "set_envelope" => self.envelope = change.state,
                _ => {}
            }
        }
    }

    fn labels(&self, meta: Field) -> Labels {
        let (session, turn) = (
            self.envelope.get("session"),
            self.envelope.get("latestTurn"),
        );
        let is_running = matches!(
            &*session.get("status").get("type").str_or_empty(),
            "running" | "blocked"
        );
        let tokens = session.get("tokenUsage");
        let usage = Usage {
            input: tokens.get("inputTokens").u64_or_zero(),
            output: tokens.get("outputTokens").u64_or_zero(),
            cache_read: tokens.get("cachedInputTokens").u64_or_zero(),
            cache_write: 0,
        };
        let failure = turn
            .get("error")
            .get("message")
            .non_empty_string()
            .filter(|_| turn.get("status").is("failed"));
        let labels = Labels {
            cwd: meta
                .get("environment")
                .get("working_directory")
                .non_empty_string(),
            title: session
                .get("title")
                .or(meta.get("title"))
                .non_empty_string()
                .map(|title| (TitleRank::Chosen, title)),
            branch: meta.get("git_branch").non_empty_string(),
            model: meta.get("config").get("model_name").non_empty_string(),
            turn: Some(if is_running { Turn::Open } else { Turn::Over }),
            stop: match is_running {
                true => (!self.open_approvals.is_empty()).then_some(Stop::Permission),
                false => failure.map(|message| Stop::Failure(format!("API Error: {message}"))),
            },
            ..Labels::default()
        };
        labels.with_total(usage.with_cache_taken_from_input())
    }
}

fn write_entry(entry: Entry, sink: &mut dyn RecordSink) {
    let record = |r#type: &str| RecordBuilder::new(r#type).field("id", entry.id);
    let is_whole = entry.generation_status.is("completed");
    if !entry.r#type.is("effect") {
        if is_whole {
            record(&entry.r#type.str_or_empty())
                .field("time", entry.created_at)
                .field("role", entry.role)
                .field("source", entry.source)
                .field("kind", entry.kind.or(entry.level))
                .field("content", entry.content.or(entry.text).or(entry.message))
                .field("summary", entry.details.get("summary"))
                .write(sink);
        }
        return;
    }
    if is_whole || !entry.state.get("status").is("pending") {
        let call = record("call")
            .field("time", entry.created_at)
            .field("name", entry.detail.get("toolName"));
        call.field("input", entry.detail.get("input")).write(sink);
    }
    if let Some(child) = entry.detail.get("childSessionId").as_str() {
        record("subagent").value("session", child).write(sink);
    }
    if is_whole {
        record("result")
            .field("time", entry.updated_at)
            .field("state", entry.state)
            .write(sink);
    }
}
