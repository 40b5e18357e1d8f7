//! OpenHands, which writes a file for each event under `<id>/events`.
//!
//! `<id>/base_state.json` has the directory, the state and the tokens. It also holds the agent's
//! settings, so none of its text goes into a record.

use std::{io, path::PathBuf};

use serde_json::json;

use super::{
    Cursor, Detail, FileFormat, FileSetFormat, Harness, Identity, Labels, Part, Record, RecordSink,
    RecordedEdits, Stop, TurnEvent, configured_folder,
    content::{Content, tool_result},
    document::Document,
    features::{Companions, Features},
    folder_in,
    json::{Field, Shape, has_strings, parse_object, schema},
    store::push_verbatim,
    tool_call, tool_names,
};
use crate::{
    ingest::roots::{Layout, Location, OpenError, SessionId},
    model::{Edit, EntryType, ToolKind, Turn, Usage},
    support::time::Time,
};

const HOME_VARIABLE: &str = "OPENHANDS_PERSISTENCE_DIR";
const CONVERSATIONS_VARIABLE: &str = "OPENHANDS_CONVERSATIONS_DIR";
/// With this tool the agent gives its final reply.
const FINISH_TOOL: &str = "finish";
const IGNORED_KINDS: [&str; 7] = [
    "SystemPromptEvent",
    "ConversationStateUpdateEvent",
    "CondensationRequest",
    "LLMCompletionLogEvent",
    "TokenEvent",
    "HookExecutionEvent",
    "SecurityAnalysisEvent",
];

static LAYOUT: Layout = Layout {
    runtime: "openhands",
    transcripts: &["*/base_state.json", "*/subagents/*/base_state.json"],
    side_files: &["*/events/event-*.json", "*/subagents/*/events/event-*.json"],
};
static FORMAT: FileFormat = FileFormat::FileSet(&OpenHands);

schema! { "snake_case";
    State { workspace, execution_status, stats }
    Tokens { prompt_tokens, completion_tokens, cache_read_tokens, cache_write_tokens }
    Line {
        kind, id, timestamp, source, thought, reasoning_content, action, tool_name, tool_call_id, tool_call,
        error, rejection_reason, detail, summary,
        llm_message: Shape<'a, Message<'a>>,
        observation: Shape<'a, Observation<'a>>,
    }
    Message { content, reasoning_content }
    Observation { content, is_error, exit_code, path, old_content, new_content }
}

pub(super) struct OpenHands;

impl Harness for OpenHands {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, CONVERSATIONS_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        folder_in(CONVERSATIONS_VARIABLE)
            .or(configured_folder(HOME_VARIABLE, ".openhands")
                .map(|home| home.join("conversations")))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        let folder = id.as_str().replace('-', "");
        vec![format!("*/subagents/{folder}"), folder]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| interpret(line, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        has_strings(text, &["kind"]) && (!could_be_nested || has_strings(text, &["timestamp"]))
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            companions: Some(&Self),
            resume: Some(&["openhands", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl Companions for OpenHands {
    fn companions(&self, transcript: &Location) -> Vec<Location> {
        Vec::from_iter(transcript.beside("events"))
    }
}

/// A folder's name is its conversation's UUID without the dashes.
fn id_of_folder(name: &str) -> Option<SessionId> {
    if name.len() != 32 || !name.is_ascii() {
        return name.parse().ok();
    }
    [
        &name[..8],
        &name[8..12],
        &name[12..16],
        &name[16..20],
        &name[20..],
    ]
    .join("-")
    .parse()
    .ok()
}

impl FileSetFormat for OpenHands {
    fn identify(&self, file: &Location) -> io::Result<Option<Identity>> {
        let ids = id_of_folder(file.names()[0]).zip(file.folder_name().and_then(id_of_folder));
        Ok(ids.map(|(top, id)| Identity::subagent(top, id)))
    }

    fn read(
        &self,
        file: &Location,
        from: &Cursor,
        sink: &mut dyn RecordSink,
    ) -> io::Result<Labels> {
        // The state is read first, so that it never tells of a call that the records lack.
        let labels = labels_of(Document::read(file)?.root()?.object());
        let files = match file.beside("events").map(|folder| folder.children()) {
            Some(Ok(files)) => files,
            Some(Err(OpenError::Unreadable(cause))) => return Err(cause),
            _ => Vec::new(),
        };
        let numbered =
            |file: Location| Some((file.name().split('-').nth(1)?.parse::<i64>().ok()?, file));
        let mut events: Vec<_> = files
            .into_iter()
            .filter_map(numbered)
            .filter(|(number, _)| *number >= from.numbers[0])
            .collect();
        events.sort_by_key(|(number, _)| *number);
        for (number, file) in events {
            let event = Document::read(&file)?;
            let event = event.root()?;
            sink.resume_here(Cursor::new(number, ""));
            let kind = event.get("kind").str_or_empty();
            // An ignored event can repeat the agent's settings, and so can one that is damaged.
            match event.json() {
                Some(_) if IGNORED_KINDS.contains(&&*kind) => {
                    push_verbatim(sink, &json!({"kind": kind, "number": number}).to_string())
                }
                Some(json) => push_verbatim(sink, json),
                None => push_verbatim(sink, &format!("The file {} is damaged.", file.name())),
            }
        }
        Ok(labels)
    }
}

fn labels_of(state: State) -> Labels {
    let mut labels = Labels {
        cwd: state.workspace.get("working_dir").non_empty_string(),
        ..Labels::default()
    };
    match &*state.execution_status.str_or_empty() {
        "waiting_for_confirmation" => labels.stop = Some(Stop::Permission),
        "stuck" => {
            labels.stop = Some(Stop::Failure(
                "OpenHands stopped the agent, which was repeating itself".into(),
            ))
        }
        "paused" => labels.turn = Some(Turn::Over),
        _ => {}
    }
    let metrics = state.stats.get("usage_to_metrics");
    labels.model = metrics.get("agent").get("model_name").non_empty_string();
    // Each subagent's tokens are repeated here, under a name with a colon.
    for (_, metric) in metrics
        .entries()
        .into_iter()
        .filter(|(name, _)| !name.contains(':'))
    {
        let tokens: Tokens = metric.get("accumulated_token_usage").object();
        let usage = Usage {
            input: tokens.prompt_tokens.u64_or_zero(),
            output: tokens.completion_tokens.u64_or_zero(),
            cache_read: tokens.cache_read_tokens.u64_or_zero(),
            cache_write: tokens.cache_write_tokens.u64_or_zero(),
        };
        labels.add_tokens(
            metric.get("model_name").non_empty_string(),
            usage.with_cache_taken_from_input(),
        );
        if let Some(cost) = metric.get("accumulated_cost").cost() {
            *labels.cost_usd.get_or_insert_default() += cost;
        }
    }
    labels
}

/// OpenHands writes the local time, with no zone.
fn local_time(timestamp: Field) -> Option<Time> {
    timestamp.time().or_else(|| {
        let local: jiff::civil::DateTime = timestamp.as_str()?.parse().ok()?;
        let time = jiff::tz::TimeZone::system().to_timestamp(local).ok()?;
        Some(Time(time.as_millisecond()))
    })
}

fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        key: line.id.key(),
        time: local_time(line.timestamp),
        ..Record::default()
    };
    match &*line.kind.str_or_empty() {
        "MessageEvent" => {
            let Message {
                content,
                reasoning_content,
            } = line.llm_message.into_object();
            match &*line.source.str_or_empty() {
                "user" => record.add_prompt_of(Content::of(content)),
                "agent" => {
                    record.add_text_entry(EntryType::Thinking, reasoning_content, detail);
                    record.add_decoded_entry(EntryType::Agent, Content::of(content).text);
                    record.add_turn_event(TurnEvent::Ended);
                }
                _ => record.add_notification(Content::of(content).text),
            }
        }
        "ActionEvent" => {
            record.add_text_entry(EntryType::Thinking, line.reasoning_content, detail);
            record.add_decoded_entry(EntryType::Agent, Content::of(line.thought).text);
            if line.tool_name.is(FINISH_TOOL) {
                record.add_text_entry(EntryType::Agent, line.action.get("message"), detail);
            } else {
                record.parts.push(call(&line, detail));
            }
            record.end_turn_unless_calling();
        }
        "ObservationEvent" if line.tool_name.is(FINISH_TOOL) => {}
        "ObservationEvent" => record.parts.push(result(
            line.tool_call_id,
            line.observation.into_object(),
            detail,
        )),
        "AgentErrorEvent" | "UserRejectObservation" => record.parts.push(tool_result(
            line.tool_call_id,
            line.error.or(line.rejection_reason),
            true,
            detail,
        )),
        "ConversationErrorEvent" => record.add_api_error(&line.detail.str_or_empty()),
        "PauseEvent" | "InterruptEvent" => record.add_interrupt("Interrupted"),
        "Condensation" => record.add_compaction(line.summary.non_empty_string()),
        other if IGNORED_KINDS.contains(&other) => {}
        other => record.add_unknown_type(other),
    }
    record
}

/// One tool both reads and edits files, and its `command` says which.
fn call<'a>(line: &Line, detail: Detail) -> Part<'a> {
    let (name, arguments) = (
        line.tool_name.str_or_empty(),
        line.tool_call.get("arguments"),
    );
    if name != "file_editor" {
        return tool_names::call(line.tool_call_id, &name, arguments, detail);
    }
    let kind = if line.action.get("command").is("view") {
        ToolKind::Read
    } else {
        ToolKind::Edit
    };
    Part {
        content: tool_call::describe(&name, &line.action.get("path").str_or_empty()),
        ..tool_names::call_of_kind(line.tool_call_id, &name, kind, arguments, detail)
    }
}

fn result<'a>(call: Field, observation: Observation<'a>, detail: Detail) -> Part<'a> {
    let Observation {
        content,
        is_error,
        exit_code,
        path,
        old_content,
        new_content,
    } = observation;
    // A command that is still running has the code -1.
    let failed = is_error.is_true() || exit_code.u64_or_zero() > 0;
    let edit = move || {
        let (path, new) = path.as_str().zip(new_content.as_str())?;
        Some(match old_content.as_str() {
            Some(old) => Edit::between_files(path, &old, &new),
            None => Edit::creation(path, &new),
        })
    };
    Part {
        edits: Some(RecordedEdits::new(move || Vec::from_iter(edit()))),
        ..tool_result(call, content, failed, detail)
    }
}
