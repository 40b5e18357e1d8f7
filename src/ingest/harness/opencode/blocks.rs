//! Makes the records of one reply, which both versions build from much the same blocks.

use std::borrow::Cow;

use base64::Engine;

use super::schema::{Block, Message, State, Times};
use crate::ingest::harness::{
    RecordSink, RowValues, Tables,
    json::{Field, Shape},
    store::RecordBuilder,
};

/// A call that fails with one of these was refused by the user, which ends the turn.
const REFUSALS: [&str; 2] = [
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
];

/// One row of a reply, which is changed in place until it is complete.
pub(super) struct Reply<'a> {
    pub id: &'a str,
    pub created: Option<i64>,
    pub message: Message<'a>,
    pub blocks: Vec<Block<'a>>,
}

impl Reply<'_> {
    /// Writes the records that are settled.
    pub fn write(self, tables: &Tables, sink: &mut dyn RecordSink) -> rusqlite::Result<()> {
        let Self {
            id,
            created,
            message,
            blocks,
        } = self;
        let Times {
            streamed,
            completed,
            ..
        } = message.time.into_object();
        let record = |r#type: &str| RecordBuilder::new(r#type).value("id", id);
        let model = message.model_id.or(message.model.get("id"));
        record("reply")
            .value("time", created)
            .field("model", model)
            .write(sink);

        let count = blocks.len();
        let mut results = Vec::new();
        let (mut has_calls, mut has_tokens) = (false, false);
        for (index, block) in blocks.into_iter().enumerate() {
            let record = |r#type: &str| record(r#type).value("index", index);
            let r#type = block.r#type.str_or_empty();
            let time = block.time.into_object();
            match &*r#type {
                "text" | "reasoning" => {
                    let is_whole = completed.or(streamed).or(time.end).or(time.completed).is_present()
                        || block.synthetic.is_true()
                        // Version 2 gives a text no time of its own.
                        || (!time.start.or(time.created).is_present() && block.text.has_text() && index + 1 < count);
                    // Later blocks wait for this one, so that the entries keep the model's order.
                    if !is_whole {
                        break;
                    }
                    let is_summary = message.summary.is_true() && r#type == "text";
                    let record = record(if is_summary { "summary" } else { &r#type });
                    let began = time.start.or(time.created).parse().or(created);
                    record
                        .value("time", began)
                        .field("text", block.text)
                        .write(sink);
                }
                "tool" => {
                    let mut state = block.state.into_object();
                    let old_times = std::mem::take(&mut state.time).into_object();
                    if matches!(&*state.status.str_or_empty(), "pending" | "streaming") {
                        continue;
                    }
                    has_calls = true;
                    let call = block.call_id.or(block.id);
                    // Version 1 moves a call's start as its output arrives, so the reply's time is used.
                    let began = time.created.parse().or(created);
                    let name = block.tool.or(block.name);
                    record("call")
                        .value("time", began)
                        .field("call", call)
                        .field("name", name)
                        .field("input", state.input)
                        .write(sink);
                    if let Shape::Object(metadata) = &state.metadata
                        && metadata.session_id.has_text()
                    {
                        record("subagent")
                            .field("call", call)
                            .field("session", metadata.session_id)
                            .write(sink);
                    }
                    if matches!(&*state.status.str_or_empty(), "completed" | "error") {
                        let ended: Option<i64> = time.completed.or(old_times.end).parse();
                        results.push((
                            ended,
                            record("result").value("time", ended).field("call", call),
                            state,
                        ));
                    }
                }
                "step-finish" => {
                    has_tokens = true;
                    record("tokens")
                        .value("time", created)
                        .field("tokens", block.tokens)
                        .write(sink);
                }
                "retry" => record("retry")
                    .field("time", time.created)
                    .field("error", block.error)
                    .write(sink),
                "step-start" | "patch" | "snapshot" => {}
                other => record(&format!("assistant/{other}")).write(sink),
            }
        }

        let was_refused = results
            .iter()
            .any(|(.., state)| REFUSALS.iter().any(|text| state.error.is(text)));
        results.sort_by_key(|(ended, ..)| *ended);
        for (_, record, state) in results {
            write_result(tables, record, state, sink)?;
        }
        if !completed.is_present() {
            return Ok(());
        }
        if !has_tokens && message.tokens.is_present() {
            record("tokens")
                .value("time", created)
                .field("tokens", message.tokens)
                .write(sink);
        }
        let goes_on = match &*message.finish.str_or_empty() {
            "tool-calls" | "unknown" => true,
            // Some providers say this after a call too.
            "stop" => has_calls,
            _ => false,
        };
        record("end")
            .field("time", completed)
            .field("error", message.error)
            .value("endsTurn", was_refused || !goes_on)
            .write(sink);
        Ok(())
    }
}

/// Most of a call's state is left out, because it repeats the output or is changed later.
fn write_result(
    tables: &Tables,
    record: RecordBuilder,
    state: State,
    sink: &mut dyn RecordSink,
) -> rusqlite::Result<()> {
    let metadata = state.metadata.into_object();
    record
        .field("status", state.status)
        .field("error", state.error)
        .field("exit", metadata.exit)
        .json(
            "content",
            with_images(tables, state.content)?
                .as_deref()
                .or(state.output.json()),
        )
        .field("attachments", state.attachments)
        .field("files", metadata.files)
        .field(
            "diff",
            if metadata.files.is_present() {
                Field::default()
            } else {
                metadata.diff
            },
        )
        .write(sink);
    Ok(())
}

/// Returns a list of version 2's blocks with each image in one form. OpenCode may hold an image in
/// the block, and later move it to a table of its own.
pub(super) fn with_images<'a>(
    tables: &Tables,
    list: Field<'a>,
) -> rusqlite::Result<Option<Cow<'a, str>>> {
    if memchr::memmem::find(list.json_or_empty().as_bytes(), b"\"mime\"").is_none() {
        return Ok(list.json().map(Into::into));
    }
    let mut blocks = Vec::new();
    for block in list.items() {
        let mime = block.get("mime");
        if !mime.is_present() {
            blocks.push(block.json().unwrap_or("null").to_owned());
            continue;
        }
        let data = if mime.starts_with("image/") {
            image_data(tables, block)?
        } else {
            None
        };
        let file = serde_json::json!({"type": "file", "mime": mime.as_str(), "name": block.get("name").as_str(), "data": data});
        blocks.push(file.to_string());
    }
    Ok(Some(format!("[{}]", blocks.join(",")).into()))
}

fn image_data(tables: &Tables, block: Field) -> rusqlite::Result<Option<String>> {
    let uri = block.get("uri").str_or_empty();
    let Some(hash) = uri.strip_prefix("media:").filter(|_| tables.has("blob")) else {
        let in_uri = uri.split_once(";base64,").map(|(_, data)| data.into());
        return Ok(block.get("data").non_empty_string().or(in_uri));
    };
    let mut data = None;
    tables.for_each_row("SELECT data FROM blob WHERE hash = ?1", [hash], |row| {
        let bytes = row.value("data").as_bytes().ok();
        data = bytes.map(|bytes| base64::engine::general_purpose::STANDARD.encode(bytes));
        Ok(())
    })?;
    Ok(data)
}
