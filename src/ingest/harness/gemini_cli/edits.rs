//! Gemini CLI's file is a log of edits. Each part of a message is an entry the first time that it appears.

use crate::{
    ingest::harness::{
        Detail, Fact, Identity, Part, Record, Rewind, TitleRank, TurnEvent,
        json::{Field, Shape, head, is_nonzero_after, schema, tail},
        record::EncodedImage,
        tool_call,
    },
    model::{EntryType, Kind, ToolKind, Usage},
};

/// A reply's calls are written just after it.
const REPLY_IS_FINAL_AFTER_MS: u32 = 2000;
const SHELL: &str = "run_shell_command";

type Content<'a> = Shape<'a, Block<'a>>;

schema! { "camelCase";
    Line {
        r#type, id, timestamp, model, session_id, project_hash,
        #[serde(rename = "$patch")] patch,
        #[serde(rename = "$rewindTo")] rewind_to,
        #[serde(rename = "$set")] set: Shape<'a, Set<'a>>,
        content: Content<'a>,
        display_content: Content<'a>,
        thoughts: Shape<'a, Thought<'a>>,
        tool_calls: Shape<'a, Call<'a>>,
        tokens: Shape<'a, Tokens<'a>>,
    }
    Set { summary, messages }
    Block { text, thought, inline_data: Shape<'a, Binary<'a>>, function_response: Shape<'a, Response<'a>> }
    Binary { data, mime_type }
    Response { id, name, parts, response: Shape<'a, Outcome<'a>> }
    Outcome { output, error }
    Thought { subject, description }
    Call { id, name, args, status, timestamp, agent_id, result: Content<'a> }
    Tokens { input, output, cached, thoughts, tool }
}

pub(super) fn read<'a>(mut line: Line<'a>, identity: &Identity, detail: Detail) -> Record<'a> {
    let mut record = Record::default();
    if let Shape::Object(set) = std::mem::take(&mut line.set) {
        // A subagent's summary is its report.
        let title = set.summary.string().filter(|_| identity.id == identity.top);
        record
            .facts
            .extend(title.map(|title| Fact::Title(TitleRank::Generated, title)));
        let mut messages = set
            .messages
            .parse::<Shape<Line>>()
            .unwrap_or_default()
            .items();
        if let Some(snapshot) = messages.iter().position(is_snapshot) {
            messages = vec![messages.swap_remove(snapshot)];
        }
        messages
            .into_iter()
            .for_each(|each| message(&mut record, each, detail));
    } else if let Some(id) = line.rewind_to.string() {
        record.note(Kind::Notice, "Conversation rewound");
        record.facts.extend(
            Part::default()
                .once("text", &id)
                .key
                .map(|key| Fact::Rewind(Rewind::Part(key))),
        );
        record.turn(TurnEvent::Ended);
    } else if line.patch.json().is_some() {
        record.facts.push(Fact::Replay(None));
    } else if line.r#type.has_text() || !line.session_id.has_text() {
        let replay = is_snapshot(&line).then(|| Fact::Replay(line.timestamp.time()));
        message(&mut record, line, detail);
        record.facts.extend(replay);
    }
    record
}

fn starts_with(content: &Content, opening: &str) -> bool {
    match content {
        Shape::Text(text) => text.starts_with(opening),
        Shape::Array(blocks) => blocks.first().is_some_and(|block| {
            block
                .text
                .raw()
                .trim_start_matches('"')
                .starts_with(opening)
        }),
        _ => false,
    }
}

fn is_snapshot(line: &Line) -> bool {
    line.r#type.str() == "user"
        && ["<state_snapshot>", "<scratchpad>"]
            .iter()
            .any(|tag| starts_with(&line.content, tag))
}

fn message<'a>(record: &mut Record<'a>, mut line: Line<'a>, detail: Detail) {
    let (id, time, first) = (line.id.str(), line.timestamp.time(), record.parts.len());
    let (is_snapshot, is_context) = (
        is_snapshot(&line),
        starts_with(&line.content, "<session_context>"),
    );
    record.time = record.time.max(time);
    // With `@file`, `content` also holds what was read.
    let content = match std::mem::take(&mut line.display_content) {
        Shape::Other => std::mem::take(&mut line.content),
        typed => typed,
    };
    let (text, images) = open(record, content, None, detail);
    let mut said = Record::default();
    match &*line.r#type.str() {
        "user" if is_snapshot => said.compacted(text),
        "user" if is_context => said.note(Kind::Context, text.unwrap_or_default()),
        // Images that follow a result are that tool's.
        "user" if text.is_none() && (images.is_empty() || record.parts.len() > first) => {}
        "user" => {
            said.parts.push(Part {
                images,
                ..Part::new(EntryType::User, text.unwrap_or_default())
            });
            said.turn(TurnEvent::Began);
        }
        "gemini" => return reply(record, line, text, detail),
        "error" => said.failed(
            text.unwrap_or_default()
                .trim_start_matches("[API Error: ")
                .trim_end_matches(']'),
        ),
        "info" | "warning" => match text {
            Some(text) if text == "Request cancelled." => said.interrupted(text),
            Some(text) if text.starts_with("This request failed") => said.note(Kind::Error, text),
            text => said
                .parts
                .extend(text.map(|text| Part::of_kind(Kind::Notice, text))),
        },
        other => record.unknown(other),
    }
    for (mut part, role) in said.parts.into_iter().zip(["text", "summary"]) {
        part.time = time;
        record.parts.push(part.once(role, &id));
    }
    record.facts.extend(said.facts);
}

/// Adds the results that `content` holds, and gives its own text and images.
fn open<'a>(
    record: &mut Record<'a>,
    content: Content<'a>,
    call: Option<&Call>,
    detail: Detail,
) -> (Option<String>, Vec<EncodedImage<'a>>) {
    if let Shape::Text(text) = content {
        return ((!text.is_empty()).then(|| text.into()), Vec::new());
    }
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in content
        .items()
        .into_iter()
        .filter(|block| !block.thought.is_true())
    {
        texts.extend(block.text.string());
        images.extend(image(block.inline_data));
        if let Shape::Object(response) = block.function_response {
            record.parts.push(result(response, call, detail));
        }
    }
    ((!texts.is_empty()).then(|| texts.join("\n")), images)
}

fn image<'a>(binary: Shape<'a, Binary<'a>>) -> Option<EncodedImage<'a>> {
    let Binary { data, mime_type } = binary.or_empty();
    mime_type
        .str()
        .starts_with("image/")
        .then_some(EncodedImage {
            media_type: mime_type,
            base64: data,
        })
}

fn reply<'a>(record: &mut Record<'a>, line: Line<'a>, text: Option<String>, detail: Detail) {
    let (id, time, first) = (line.id.str(), line.timestamp.time(), record.parts.len());
    for (index, thought) in line.thoughts.items().iter().enumerate() {
        let subject = thought
            .subject
            .string()
            .map(|subject| format!("**{subject}**\n\n"));
        let text = subject.unwrap_or_default() + &thought.description.content(detail);
        record
            .parts
            .push(Part::new(EntryType::Thinking, text).once(&format!("thought {index}"), &id));
    }
    match text {
        Some(text) if text.starts_with("[The previous response was interrupted") => {
            record
                .parts
                .push(Part::of_kind(Kind::Notice, text).once("text", &id));
        }
        Some(text) => {
            record
                .parts
                .push(Part::new(EntryType::Agent, text).once("text", &id));
            record.turn(TurnEvent::Replied(REPLY_IS_FINAL_AFTER_MS));
        }
        None => {}
    }
    let calls = line.tool_calls.items();
    for call in &calls {
        let (id, name) = (call.id.str(), call.name.str());
        record.parts.push(
            tool_call::call(
                id.to_string(),
                &name,
                tool_kind(&name),
                call.args.json(),
                detail,
            )
            .once("call", &id),
        );
    }
    record.parts[first..]
        .iter_mut()
        .for_each(|part| part.time = time);
    calls
        .into_iter()
        .for_each(|call| outcome(record, call, detail));
    if let Shape::Object(Tokens {
        input,
        output,
        cached,
        thoughts,
        tool,
    }) = line.tokens
    {
        let usage = Usage {
            input: input
                .count()
                .saturating_sub(cached.count())
                .saturating_add(tool.count()),
            output: output.count().saturating_add(thoughts.count()),
            cache_read: cached.count(),
            cache_write: 0,
        };
        record.facts.push(Fact::Usage(line.id.key(), usage));
    }
    record.model = line.model.text();
}

fn outcome<'a>(record: &mut Record<'a>, mut call: Call<'a>, detail: Detail) {
    let (first, content) = (record.parts.len(), std::mem::take(&mut call.result));
    let (text, images) = open(record, content, Some(&call), detail);
    let (id, status) = (call.id.str(), call.status.str());
    if record.parts.len() == first && matches!(&*status, "success" | "error" | "cancelled") {
        record.parts.push(
            Part::result(
                id.to_string(),
                text.unwrap_or_default(),
                status != "success",
            )
            .once("result", &id),
        );
    }
    if let Some(result) = record.parts.get_mut(first) {
        result.images.extend(images);
        result.time = call.timestamp.time();
        record.time = record.time.max(result.time);
    }
    record
        .facts
        .extend(call.agent_id.string().map(|agent| Fact::Subagent {
            call: id.to_string(),
            id: agent,
        }));
    match (&*call.name.str(), &*status) {
        ("complete_task", "success") => record.turn(TurnEvent::Ended),
        (_, "cancelled") => {}
        _ => record.turn(TurnEvent::WentOn),
    }
}

fn result<'a>(response: Response<'a>, call: Option<&Call>, detail: Detail) -> Part<'a> {
    let (id, Outcome { output, error }) = (
        call.map_or(response.id, |call| call.id).str(),
        response.response.or_empty(),
    );
    let is_shell = response.name.str() == SHELL;
    let failed = error.json().is_some()
        || call.is_some_and(|call| matches!(&*call.status.str(), "error" | "cancelled"))
        || (is_shell && is_nonzero_after(tail(output.raw(), 200), "\\nExit Code:") == Some(true));
    let mut part = Part::result(id.to_string(), String::new(), failed).once("result", &id);
    if detail == Detail::Full {
        let said = if error.json().is_some() {
            error
        } else {
            output
        };
        part.content = unwrapped(said, is_shell);
        let pointer = head(&part.content, 1000)
            .lines()
            .next()
            .and_then(|line| line.split_once("For full output see: "));
        part.output_file = pointer
            .and_then(|(_, path)| path.rsplit(['/', '\\']).next())
            .map(Into::into);
        let blocks = response
            .parts
            .parse::<Content>()
            .unwrap_or_default()
            .items();
        part.images = blocks
            .into_iter()
            .filter_map(|block| image(block.inline_data))
            .collect();
    }
    part
}

fn unwrapped(output: Field, is_shell: bool) -> String {
    let whole = output.text().unwrap_or(output.raw().into());
    let inner = whole
        .strip_prefix("<untrusted_context>\n")
        .and_then(|rest| rest.strip_suffix("\n</untrusted_context>"));
    let inner = inner.unwrap_or(&whole);
    inner
        .strip_prefix("Output: ")
        .filter(|_| is_shell)
        .unwrap_or(inner)
        .into()
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "read_file" | "read_many_files" => ToolKind::Read,
        "replace" | "write_file" => ToolKind::Edit,
        "glob" | "grep_search" | "search_file_content" | "list_directory" | "google_web_search" => {
            ToolKind::Search
        }
        SHELL => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "invoke_agent" => ToolKind::Agent,
        "ask_user" | "exit_plan_mode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}
