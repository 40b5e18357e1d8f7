//! Continue, which rewrites `<id>.json` as a session goes on. Its messages have no ids or times.

use std::{io, path::PathBuf};

use super::{
    Cursor, Detail, FileFormat, FileSetFormat, Harness, Identity, Labels, Record, RecordSink,
    RecordedEdits, TitleRank, TurnEvent, configured_folder,
    content::{Content, tool_result},
    document::Document,
    edits::edit_from_diff,
    features::Features,
    json::{Field, Shape, parse_object, schema},
    store::RecordBuilder,
    tool_names,
};
use crate::{
    ingest::roots::{Layout, Location, SessionId},
    model::{Edit, EntryType, Usage},
};

const HOME_VARIABLE: &str = "CONTINUE_GLOBAL_DIR";
const PLACEHOLDER_TITLES: [&str; 2] = ["Untitled Session", "New Session"];

/// Every id has a dash, which leaves out the index, `sessions.json`.
static LAYOUT: Layout = Layout {
    runtime: "continue",
    transcripts: &["*-*.json"],
    side_files: &["sessions.json"],
};
static FORMAT: FileFormat = FileFormat::FileSet(&Continue);

schema! { "camelCase";
    Item { conversation_summary, reasoning, message: Shape<'a, Message<'a>>, tool_call_states: Shape<'a, CallState<'a>> }
    Message { role, content, usage }
    CallState { tool_call_id, status, output: Shape<'a, Output<'a>>, tool_call: Shape<'a, Call<'a>> }
    Output { content }
    Call { function: Shape<'a, Function<'a>> }
    Function { name, arguments }
    Line { r#type, content, reasoning, has_calls, id, name, arguments, status }
}

pub(super) struct Continue;

impl Harness for Continue {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".continue")?.join("sessions"))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("{id}.json")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, detail))
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            // `--resume` takes no id, and so would continue whichever session was the last.
            resume: Some(&["cn", "--fork", "{id}"]),
            ..Features::default()
        }
    }
}

impl FileSetFormat for Continue {
    fn identify(&self, file: &Location) -> io::Result<Option<Identity>> {
        let id = file
            .name()
            .strip_suffix(".json")
            .and_then(|id| id.parse().ok());
        Ok(id.map(Identity::top_level))
    }

    fn read(&self, file: &Location, _: &Cursor, sink: &mut dyn RecordSink) -> io::Result<Labels> {
        let document = Document::read(file)?;
        let history = document.list(Some("history"))?;
        let title = history
            .field("title")
            .non_empty_string()
            .filter(|title| !PLACEHOLDER_TITLES.contains(&title.as_str()));
        let mut labels = Labels {
            cwd: history
                .field("workspaceDirectory")
                .as_str()
                .map(|cwd| cwd.strip_prefix("file://").unwrap_or(&cwd).into()),
            title: title.map(|title| (TitleRank::Chosen, title)),
            updated: file.stat().map(|stat| stat.modified()),
            ..Labels::default()
        };
        for (index, item) in history.items.iter().enumerate() {
            write_item(index, item.object(), &mut labels, sink);
        }
        history.write_damage(sink);
        Ok(labels)
    }
}

fn write_item(index: usize, item: Item, labels: &mut Labels, sink: &mut dyn RecordSink) {
    let record = |r#type: &str| RecordBuilder::new(r#type).value("index", index);
    let Message {
        role,
        content,
        usage,
    } = item.message.into_object();
    let calls = item.tool_call_states.into_items();
    if usage.is_present() {
        let details = usage.get("prompt_tokens_details");
        let tokens = Usage {
            input: usage.get("prompt_tokens").u64_or_zero(),
            output: usage.get("completion_tokens").u64_or_zero(),
            cache_read: details
                .get("cached_tokens")
                .or(details.get("cache_read_tokens"))
                .u64_or_zero(),
            cache_write: details.get("cache_write_tokens").u64_or_zero(),
        };
        labels.model = usage.get("model").non_empty_string();
        labels.add_tokens(labels.model.clone(), tokens.with_cache_taken_from_input());
    }
    if !item.conversation_summary.has_text()
        || !content.is(&item.conversation_summary.str_or_empty())
    {
        let message = record(&role.str_or_empty())
            .field("content", content)
            .field("reasoning", item.reasoning.get("text"));
        message.value("hasCalls", !calls.is_empty()).write(sink);
    }
    let mut results = Vec::new();
    for call in calls
        .into_iter()
        .filter(|call| !call.status.is("generating"))
    {
        let Function { name, arguments } = call.tool_call.into_object().function.into_object();
        record("call")
            .field("id", call.tool_call_id)
            .field("name", name)
            .field("arguments", arguments)
            .write(sink);
        if matches!(
            &*call.status.str_or_empty(),
            "done" | "errored" | "canceled"
        ) {
            let texts: Vec<_> = call
                .output
                .into_items()
                .into_iter()
                .filter_map(|output| output.content.as_str())
                .collect();
            results.push(
                record("result")
                    .field("id", call.tool_call_id)
                    .field("status", call.status)
                    .value("content", texts.join("\n")),
            );
        }
    }
    results.into_iter().for_each(|result| result.write(sink));
    if item.conversation_summary.has_text() {
        record("summary")
            .field("content", item.conversation_summary)
            .write(sink);
    }
}

fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record::default();
    match &*line.r#type.str_or_empty() {
        "user" => record.add_prompt_of(Content::of(line.content)),
        "assistant" => {
            record.add_text_entry(EntryType::Thinking, line.reasoning, detail);
            record.add_decoded_entry(EntryType::Agent, Content::of(line.content).text);
            record.add_turn_event(if line.has_calls.is_true() {
                TurnEvent::Continued
            } else {
                TurnEvent::Ended
            });
        }
        "thinking" => record.add_decoded_entry(EntryType::Thinking, Content::of(line.content).text),
        "call" => record.parts.push(tool_names::call(
            line.id,
            &line.name.str_or_empty(),
            line.arguments,
            detail,
        )),
        "result" => {
            let mut part = tool_result(line.id, line.content, !line.status.is("done"), detail);
            let content = line.content;
            part.edits = content
                .starts_with("Successfully")
                .then(|| RecordedEdits::new(move || edits_in(content)));
            record.parts.push(part);
            // A call that the user refuses ends the turn.
            if line.status.is("canceled") {
                record.add_turn_event(TurnEvent::Ended);
            }
        }
        "summary" => record.add_compaction(line.content.non_empty_string()),
        // A `tool` message repeats a result.
        "system" | "tool" => {}
        other => record.add_unknown_type(other),
    }
    record
}

fn edits_in(result: Field) -> Vec<Edit> {
    let text = result.str_or_empty();
    let diff = text
        .split_once("\nDiff:\nIndex: ")
        .and_then(|(_, diff)| diff.split_once('\n'));
    Vec::from_iter(diff.and_then(|(path, diff)| edit_from_diff(path, diff)))
}
