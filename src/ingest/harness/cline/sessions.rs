//! The sessions of Cline 3, whose messages are in Anthropic's format.
//!
//! `<id>.json` has the directory, the title and the process. A subagent's messages lie in the same
//! folder, under another name.

use std::io;

use crate::{
    ingest::{
        harness::{
            Cursor, Detail, Fact, FileSetFormat, Identity, Key, Labels, Part, Record, RecordSink,
            TitleRank,
            content::{Block, Blocks, Content, tool_result},
            document::Document,
            json::{Field, Shape, schema},
            markup::Element,
            store::RecordBuilder,
            tool_call,
        },
        roots::Location,
    },
    model::{EntryType, Usage},
};

schema! { "camelCase";
    Message { id, ts, role, content, model_info, metrics }
    Line { r#type, id, ts, role, model_info, content: Blocks<'a>, metrics: Shape<'a, Metrics<'a>> }
    Metrics { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost }
    Outcome { query, result, error, success, text }
}

pub(super) struct Sessions;

pub(super) fn state_file(transcript: &Location) -> Option<Location> {
    transcript.beside(&format!("{}.json", transcript.folder_name()?))
}

fn identity_of(file: &Location) -> Option<Identity> {
    let (top, stem) = (
        file.folder_name()?,
        file.name().strip_suffix(".messages.json")?,
    );
    let id = if stem == top {
        top.into()
    } else {
        format!("{top}__{stem}")
    };
    Some(Identity::subagent(top.parse().ok()?, id.parse().ok()?))
}

impl FileSetFormat for Sessions {
    fn identify(&self, file: &Location) -> io::Result<Option<Identity>> {
        Ok(identity_of(file))
    }

    fn read(&self, file: &Location, _: &Cursor, sink: &mut dyn RecordSink) -> io::Result<Labels> {
        // The state is read first, so that it never tells of an end before the last message.
        let state = Document::read_optional(state_file(file))?;
        let state = state.root()?;
        let document = Document::read(file)?;
        let messages = document.list(Some("messages"))?;
        for message in messages.items.iter().map(|item| item.object::<Message>()) {
            let record = |r#type| {
                RecordBuilder::new(r#type)
                    .field("id", message.id)
                    .field("ts", message.ts)
            };
            record("message")
                .field("role", message.role)
                .field("content", message.content)
                .write(sink);
            // A reply may get its tokens later than its content.
            if message.metrics.is_present() {
                record("metrics")
                    .field("modelInfo", message.model_info)
                    .field("metrics", message.metrics)
                    .write(sink);
            }
        }
        messages.write_damage(sink);
        let is_top_level = identity_of(file).is_some_and(|identity| identity.id == identity.top);
        let metadata = state.get("metadata");
        Ok(Labels {
            cwd: state.get("cwd").non_empty_string(),
            title: metadata
                .get("title")
                .non_empty_string()
                .filter(|_| is_top_level)
                .map(|title| (TitleRank::Chosen, title)),
            branch: metadata.get("git").get("branch").non_empty_string(),
            version: metadata
                .get("sessionHistoryOrigin")
                .get("version")
                .non_empty_string(),
            exited: Some(matches!(
                &*state.get("status").str_or_empty(),
                "completed" | "failed" | "cancelled"
            )),
            ..Labels::default()
        })
    }
}

pub(super) fn interpret(line: Line<'_>, detail: Detail) -> Record<'_> {
    let mut record = Record {
        time: line.ts.epoch_time(),
        model: line.model_info.get("id").as_str(),
        ..Record::default()
    };
    match &*line.role.str_or_empty() {
        "user" => add_user_message(&mut record, line.content, detail),
        "assistant" => {
            record.add_reply_blocks(line.content, detail);
            record.parts.iter_mut().for_each(describe_batch);
            record.end_turn_unless_calling();
        }
        _ if line.r#type.is("metrics") => {}
        other => record.add_unknown_type(other),
    }
    if let Shape::Object(metrics) = line.metrics {
        let usage = Usage {
            input: metrics.input_tokens.u64_or_zero(),
            output: metrics.output_tokens.u64_or_zero(),
            cache_read: metrics.cache_read_tokens.u64_or_zero(),
            cache_write: metrics.cache_write_tokens.u64_or_zero(),
        };
        let key = Key::of([line.id.json_or_empty(), line.ts.json_or_empty()].concat());
        record
            .facts
            .push(Fact::Usage(Some(key), usage.with_cache_taken_from_input()));
        record
            .facts
            .extend(metrics.cost.cost().map(Fact::AddedCostUsd));
    }
    record
}

/// Most tools take a list of commands, files or queries, and the call's content shows them all.
fn describe_batch(part: &mut Part) {
    let Some(tool) = part
        .tool
        .as_ref()
        .filter(|_| part.r#type == EntryType::ToolCall)
    else {
        return;
    };
    let input = tool
        .input
        .as_deref()
        .map(|input| Field::of(input.get()))
        .unwrap_or_default();
    let batch = ["commands", "files", "queries", "requests"]
        .into_iter()
        .flat_map(|key| input.get(key).items());
    let subjects: Vec<_> = batch
        .filter_map(|item| {
            item.get("command")
                .or(item.get("path"))
                .or(item.get("url"))
                .or(item)
                .as_str()
        })
        .collect();
    let subject = Some(subjects.join("; "))
        .filter(|subject| !subject.is_empty())
        .or(input.get("task").non_empty_string());
    if let Some((name, subject)) = tool.name.as_deref().zip(subject) {
        part.content = tool_call::describe(name, &subject);
    }
}

fn add_user_message<'a>(record: &mut Record<'a>, content: Blocks<'a>, detail: Detail) {
    let mut typed = match content {
        Shape::Text(text) => Content {
            text: text.into(),
            images: Vec::new(),
        },
        blocks => {
            let (results, rest): (Vec<_>, Vec<_>) = blocks
                .into_items()
                .into_iter()
                .partition(|block| block.r#type.is("tool_result"));
            record
                .parts
                .extend(results.iter().map(|block| result(block, detail)));
            Content::of_blocks(&rest)
        }
    };
    // The prompt may itself quote the closing tag, so the last one counts.
    if let Some(element) = Element::leading(&typed.text)
        .filter(|element| matches!(element.name, "user_input" | "user_command"))
    {
        let closing = format!("</{}>", element.name);
        let whole = [element.inner, &closing, element.rest].concat();
        typed.text = whole
            .rsplit_once(&closing)
            .map(|(before, after)| [before, after].concat())
            .unwrap_or_default();
    }
    record.add_prompt_of(typed);
}

/// A result is a list with an outcome for each item of the batch, or a string with the JSON of one.
fn result<'a>(block: &Block<'a>, detail: Detail) -> Part<'a> {
    let encoded = block.content.as_str();
    let value = encoded.as_deref().map_or(block.content, Field::of);
    let items = if value.json_or_empty().starts_with('[') {
        value.items()
    } else {
        vec![value]
    };
    let outcomes: Vec<Outcome> = items.into_iter().map(Field::object).collect();
    let failed = block.is_error.is_true()
        || outcomes
            .iter()
            .any(|outcome| outcome.success.json() == Some("false"));
    let mut part = tool_result(block.tool_use_id, block.content, failed, detail);
    if detail == Detail::Full
        && outcomes
            .iter()
            .any(|outcome| outcome.query.or(outcome.text).is_present())
    {
        let text_of = |outcome: &Outcome| {
            Some(Content::of(outcome.result.or(outcome.text)).text)
                .filter(|text| !text.is_empty())
                .unwrap_or(outcome.error.str_or_empty().into())
        };
        part.content = outcomes.iter().map(text_of).collect::<Vec<_>>().join("\n");
    }
    part
}
