//! What Codex CLI told its model of a call. It has no flag for failure, so the text is read for one.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use super::{
    records::image,
    schema::{Block, Payload},
};
use crate::{
    ingest::harness::{
        CallLink, Detail, Fact, Key, Part, Record,
        json::{Field, Shape, head, is_nonzero_after, tail},
    },
    model::Kind,
};

const SCRIPT_FAILED: &str = "Script failed";
const FAILURES: [&str; 10] = [
    SCRIPT_FAILED,
    "aborted",
    "apply_patch verification failed",
    "exec command rejected",
    "exec_command failed",
    "execution error",
    "failed to",
    "patch rejected",
    "unsupported call",
    "write_stdin failed",
];
const HEADERS: [&str; 4] = ["Chunk ID:", "Exit code:", "Script ", "Wall time"];
/// As they stand inside a JSON string.
const EXIT_CODE: &str = r#"\"exit_code\":"#;
const STILL_RUNNING: &str = r#"\"session_id\":"#;
const OUTPUT: &str = r#"\"output\":"#;

pub(super) fn read<'a>(record: &mut Record<'a>, payload: &Payload<'a>, detail: Detail) {
    let openings = openings(payload.output.raw());
    let is = |test: fn(&str) -> bool| openings.iter().any(|text| test(text));
    let (id, script_failed) = (
        payload.call_id.str(),
        is(|text| text.starts_with(SCRIPT_FAILED)),
    );
    // Where records are numbered, the command's own record comes when it ends.
    let is_unfinished = record.ordinal.is_some() && is(is_running);
    let blocks = match detail == Detail::Full || is_unfinished {
        true if payload.output.has_text() => {
            vec![Block {
                text: payload.output,
                ..Block::default()
            }]
        }
        true => payload
            .output
            .parse::<Shape<Block>>()
            .unwrap_or_default()
            .items(),
        false => Vec::new(),
    };
    let shown: Vec<_> = blocks
        .iter()
        .map(|block| bare(block.text))
        .filter(|text| !text.is_empty())
        .collect();
    if is_unfinished {
        return record
            .parts
            .extend((!shown.is_empty()).then(|| Part::of_kind(Kind::Output, shown.join("\n"))));
    }
    let images = blocks
        .iter()
        .map(|block| block.image_url)
        .filter(|url| url.has_text())
        .map(image)
        .collect();
    let link = Some(CallLink::Answers {
        group: Key::of(&id),
        last: script_failed,
    });
    record.parts.push(Part {
        images,
        link,
        ..Part::result(id.to_string(), shown.join("\n"), is(has_failed)).once("result", &id)
    });
    if script_failed {
        record.parts.push(Part {
            link: Some(CallLink::Instead),
            ..Part::of_kind(Kind::Output, shown.join("\n"))
        });
    }
    if payload.output.raw().starts_with(r#""{\"agent_id\":"#) {
        let started: Value = serde_json::from_str(&payload.output.str()).unwrap_or_default();
        record
            .facts
            .extend(started["agent_id"].as_str().map(|agent| Fact::Subagent {
                call: id.to_string(),
                id: agent.into(),
            }));
    }
}

/// The JSON from the start of each text on. An output is often most of its file, so it is not parsed again for this.
fn openings(output: &str) -> Vec<&str> {
    const KEY: &str = "\"text\":";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY));
    match output.strip_prefix('"') {
        Some(text) => vec![text],
        // Inside a string, the key's quotes would be escaped.
        None => FINDER
            .find_iter(output.as_bytes())
            .filter_map(|at| output[at + KEY.len()..].trim_start().strip_prefix('"'))
            .collect(),
    }
}

/// What comes before the command's own output, which could say anything.
fn header(text: &str) -> &str {
    let start = head(text, 400);
    match HEADERS.iter().any(|header| start.starts_with(header)) {
        true => start.split("Output:").next().unwrap_or_default(),
        false if start.starts_with(r#"{\"chunk_id\""#) => {
            start.split(OUTPUT).next().unwrap_or_default()
        }
        false => "",
    }
}

fn is_running(text: &str) -> bool {
    let header = header(text);
    header.starts_with("Script running")
        || header.contains("Process running")
        || (header.contains(STILL_RUNNING) && !header.contains(EXIT_CODE))
}

fn has_failed(text: &str) -> bool {
    let fields = if text
        .strip_prefix('{')
        .is_some_and(|rest| rest.starts_with(OUTPUT))
    {
        tail(text, 80)
    } else {
        header(text)
    };
    FAILURES.iter().any(|start| text.starts_with(start))
        || ["exited with code", "Exit code:", EXIT_CODE]
            .iter()
            .any(|label| is_nonzero_after(fields, label) == Some(true))
}

/// The output without its wrapping.
fn bare(text: Field) -> String {
    let whole = text.str();
    if HEADERS.iter().any(|header| whole.starts_with(header))
        && let Some((_, output)) = whole.split_once("Output:\n")
    {
        return output.into();
    }
    let fields: Value = serde_json::from_str(&whole).unwrap_or_default();
    let is_wrapper = fields.get("chunk_id").or(fields.get("metadata")).is_some();
    fields["output"]
        .as_str()
        .filter(|_| is_wrapper)
        .unwrap_or(&whole)
        .into()
}
