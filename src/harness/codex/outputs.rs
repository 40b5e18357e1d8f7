//! What Codex CLI told its model of a call. It has no flag for failure, so the text is read for one.

use serde_json::Value;

use super::{
    records::image,
    schema::{Block, Payload},
};
use crate::{
    harness::{
        Detail, Fact, Key, Part, Record, Tie,
        json::{Field, Shape, head, is_nonzero_after, tail},
    },
    transcript::Kind,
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
    let blocks = match payload.output.raw().starts_with('[') {
        true => payload.output.parse::<Shape<Block>>().unwrap_or_default().items(),
        false => vec![Block { text: payload.output, ..Block::default() }],
    };
    let texts = || blocks.iter().map(|block| block.text).filter(|text| text.has_text());
    let is = |test: fn(&str) -> bool| texts().any(|text| test(&text.raw()[1..]));
    let (id, script_failed) = (payload.call_id.str(), is(|text| text.starts_with(SCRIPT_FAILED)));
    let shown = if detail == Detail::Full {
        texts().map(bare).filter(|text| !text.is_empty()).collect()
    } else {
        Vec::new()
    };
    // Where records are numbered, the command's own record comes when it ends.
    if record.ordinal.is_some() && is(is_running) {
        let has_output = texts().any(|text| !bare(text).trim().is_empty());
        return record
            .parts
            .extend(has_output.then(|| Part::of_kind(Kind::Output, shown.join("\n"))));
    }
    let images = blocks
        .iter()
        .map(|block| block.image_url)
        .filter(|url| url.has_text())
        .map(image)
        .collect();
    let tie = Some(Tie::Answers { group: Key::of(&id), last: script_failed });
    record.parts.push(Part {
        images,
        tie,
        ..Part::result(id.to_string(), shown.join("\n"), is(has_failed)).once("result", &id)
    });
    if script_failed {
        record.parts.push(Part {
            tie: Some(Tie::Instead),
            ..Part::of_kind(Kind::Output, shown.join("\n"))
        });
    }
    if payload.output.raw().starts_with(r#""{\"agent_id\":"#) {
        let started: Value = serde_json::from_str(&payload.output.str()).unwrap_or_default();
        record.facts.extend(
            started["agent_id"]
                .as_str()
                .map(|agent| Fact::Subagent { call: id.to_string(), id: agent.into() }),
        );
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
    let fields = if text.strip_prefix('{').is_some_and(|rest| rest.starts_with(OUTPUT)) {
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
    fields["output"].as_str().filter(|_| is_wrapper).unwrap_or(&whole).into()
}
