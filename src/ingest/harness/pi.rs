//! pi: a header, then a tree of messages with no repeats.

use std::path::PathBuf;

use super::{
    Detail, Fact, Harness, Identity, Key, Part, Record, TitleRank, TurnEvent, configured_folder,
    json::{Shape, object, schema},
    record::EncodedImage,
    tool_call,
};
use crate::{
    ingest::roots::{Layout, Location, SessionId},
    model::{EntryType, Kind, ToolKind, Usage},
};

static LAYOUT: Layout = Layout {
    runtime: "pi",
    transcripts: &["*/*.jsonl"],
    side_files: &[],
};

schema! { "camelCase";
    Line {
        r#type, id, parent_id, timestamp, cwd, version, model_id, summary, name, display,
        content: Shape<'a, Block<'a>>,
        message: Shape<'a, Message<'a>>,
    }
    Message {
        role, model, stop_reason, error_message, tool_call_id, is_error, command, output, exit_code, summary,
        content: Shape<'a, Block<'a>>,
        usage: Shape<'a, Tokens<'a>>,
    }
    Block { r#type, text, thinking, id, name, arguments, data, mime_type }
    Tokens { input, output, cache_read, cache_write, cost: Shape<'a, Cost<'a>> }
    Cost { total }
}

pub(super) struct Pi;

impl Harness for Pi {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        1
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("PI_CODING_AGENT_DIR", ".pi/agent")?.join("sessions"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        let stem = file.name().strip_suffix(".jsonl")?;
        stem.split_once('_')
            .map_or(stem, |(_, id)| id)
            .parse()
            .ok()
            .map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("*/*{id}.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        let line: Line = object(text)?;
        let mut record = Record {
            key: line.id.key(),
            parent: line.parent_id.key(),
            time: line.timestamp.time(),
            ..Record::default()
        };
        match &*line.r#type.str() {
            "session" => {
                record.cwd = line.cwd.text();
                record.facts.push(Fact::Version(format!(
                    "format-{}",
                    line.version.count().max(1)
                )));
            }
            "message" => {
                // Its ids are short, so a response is known by its time too.
                let response = line
                    .id
                    .key()
                    .map(|_| Key::of(line.id.str() + line.timestamp.str()));
                message(&mut record, line.message.or_empty(), response, detail);
            }
            "model_change" => record.model = line.model_id.text(),
            "compaction" => record.compacted(line.summary.string()),
            "branch_summary" => record.note(Kind::Summary, line.summary.str()),
            "custom_message" => {
                let kind = if line.display.is_true() {
                    Kind::Notice
                } else {
                    Kind::Context
                };
                record
                    .parts
                    .push(filled(Part::of_kind(kind, ""), line.content, detail));
            }
            "session_info" => record.facts.extend(
                line.name
                    .string()
                    .map(|name| Fact::Title(TitleRank::Chosen, name)),
            ),
            "thinking_level_change" | "custom" | "label" => {}
            other => record.unknown(other),
        }
        Some(record)
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }
}

fn message<'a>(
    record: &mut Record<'a>,
    message: Message<'a>,
    response: Option<Key>,
    detail: Detail,
) {
    match &*message.role.str() {
        "user" => {
            record.parts.push(filled(
                Part::new(EntryType::User, ""),
                message.content,
                detail,
            ));
            record.turn(TurnEvent::Began);
        }
        "assistant" => assistant(record, message, response, detail),
        "toolResult" => {
            let result = Part::result(
                message.tool_call_id.str().into(),
                String::new(),
                message.is_error.is_true(),
            );
            record.parts.push(filled(result, message.content, detail));
        }
        "bashExecution" => {
            record.note(Kind::Command, format!("! {}", message.command.str()));
            record.shell_output(
                message.output.content(detail),
                message
                    .exit_code
                    .parse::<i64>()
                    .is_some_and(|code| code != 0),
            );
        }
        "custom" | "hookMessage" => record.parts.push(filled(
            Part::of_kind(Kind::Context, ""),
            message.content,
            detail,
        )),
        "branchSummary" | "compactionSummary" => record.note(Kind::Summary, message.summary.str()),
        "system" => {}
        other => record.unknown(format!("message/{other}")),
    }
}

fn assistant<'a>(
    record: &mut Record<'a>,
    message: Message<'a>,
    response: Option<Key>,
    detail: Detail,
) {
    for block in message.content.items() {
        match &*block.r#type.str() {
            "text" => record.say(EntryType::Agent, block.text, detail),
            "thinking" => record.say(EntryType::Thinking, block.thinking, detail),
            "toolCall" => {
                let name = block.name.str();
                record.parts.push(tool_call::call(
                    block.id.str().into(),
                    &name,
                    tool_kind(&name),
                    block.arguments.json(),
                    detail,
                ));
            }
            other => record.unknown(format!("assistant/{other}")),
        }
    }
    if let Shape::Object(Tokens {
        input,
        output,
        cache_read,
        cache_write,
        cost,
    }) = message.usage
    {
        let usage = Usage {
            input: input.count(),
            output: output.count(),
            cache_read: cache_read.count(),
            cache_write: cache_write.count(),
        };
        record.facts.push(Fact::Usage(response, usage));
        record.facts.extend(
            cost.or_empty()
                .total
                .parse()
                .filter(|cost| *cost > 0.0)
                .map(Fact::AddedCostUsd),
        );
    }
    record.model = message.model.text();
    match &*message.stop_reason.str() {
        "toolUse" => record.turn(TurnEvent::WentOn),
        "aborted" => record.interrupted(
            message
                .error_message
                .string()
                .unwrap_or("Interrupted".into()),
        ),
        "error" => record.failed(&message.error_message.str()),
        _ => record.turn(TurnEvent::Ended),
    }
}

fn filled<'a>(mut part: Part<'a>, content: Shape<'a, Block<'a>>, detail: Detail) -> Part<'a> {
    if let Shape::Text(text) = content {
        part.content = text.into();
        return part;
    }
    let (images, texts): (Vec<_>, Vec<_>) = content
        .items()
        .into_iter()
        .partition(|block| block.data.has_text());
    part.content = texts
        .iter()
        .map(|block| block.text.content(detail))
        .collect::<Vec<_>>()
        .join("\n");
    part.images = images
        .iter()
        .map(|block| EncodedImage {
            media_type: block.mime_type,
            base64: block.data,
        })
        .collect();
    part
}

/// pi has no tool of its own for asking. These are the names that extensions give theirs.
fn tool_kind(name: &str) -> ToolKind {
    match name {
        "read" => ToolKind::Read,
        "edit" | "write" => ToolKind::Edit,
        "grep" | "find" | "ls" => ToolKind::Search,
        "bash" => ToolKind::Execute,
        "subagent" => ToolKind::Agent,
        "question" | "questionnaire" | "ask_user" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}
