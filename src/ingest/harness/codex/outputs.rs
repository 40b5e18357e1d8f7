//! Makes entries for the tool outputs that Codex CLI sent to its model.
//!
//! An output has no flag for failure, so its text is searched for signs of one. Outputs are often
//! most of a file, so that search works on the raw JSON, without decoding it.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::Value;

use super::schema::{Block, Payload};
use crate::{
    ingest::harness::{
        CallLink, Detail, Fact, Key, Part, Record,
        json::{Field, Shape},
        record::EncodedImage,
        text::{first_bytes, is_nonzero_after, last_bytes},
    },
    model::Kind,
};

const SCRIPT_FAILED: &str = "Script failed";
/// An output that starts with one of these reports a failure.
const FAILURE_PREFIXES: [&str; 10] = [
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
/// An output that starts with one of these has a header, which ends at `Output:`.
const HEADER_PREFIXES: [&str; 4] = ["Chunk ID:", "Exit code:", "Script ", "Wall time"];
/// How many bytes at the start of an output may be its header.
const MAX_HEADER_BYTES: usize = 400;
/// How many bytes at the end of an output are searched for an exit code that follows it.
const EXIT_TRAILER_BYTES: usize = 80;

// Some outputs are JSON inside a JSON string, so the quotes of these keys are escaped.
const EXIT_CODE_KEY: &str = r#"\"exit_code\":"#;
const SESSION_ID_KEY: &str = r#"\"session_id\":"#;
const OUTPUT_KEY: &str = r#"\"output\":"#;

pub(super) fn add_output<'a>(record: &mut Record<'a>, payload: &Payload<'a>, detail: Detail) {
    // Codex also gives its model context in the form of an output that answers no call.
    if !payload.call_id.has_text() {
        record.mark_new_in(2);
        record.add_entry(Kind::Context, join_outputs(&parse_blocks(payload.output)));
        return;
    }
    let mut raw_texts = raw_texts(payload.output.json_or_empty());
    for text in &mut raw_texts {
        if let Some(rest) = after_command_line(text, "\\nChunk ID:") {
            record.mark_new_in(2);
            *text = rest;
        }
    }
    // The versions that number their records also report a command when it ends. Output from before
    // then is shown as progress, and is not the call's result.
    if record.ordinal.is_some() && raw_texts.iter().any(|text| is_running(text)) {
        let text = join_outputs(&parse_blocks(payload.output));
        if !text.is_empty() {
            record.add_entry(Kind::Output, text);
        }
        return;
    }
    let blocks = match detail {
        Detail::Full => parse_blocks(payload.output),
        Detail::Outline => Vec::new(),
    };
    let id = payload.call_id.str_or_empty();
    let text = join_outputs(&blocks);
    let failed = raw_texts.iter().any(|text| has_failed(text));
    let script_failed = raw_texts.iter().any(|text| text.starts_with(SCRIPT_FAILED));
    let script_error = script_failed.then(|| Part::of_kind(Kind::Output, text.as_str()));

    let mut result = Part::tool_result(id.to_string(), text, failed).deduplicated("result", &id);
    result.images = images_in(&blocks);
    result.link = Some(CallLink::Answers {
        group: Key::of(&id),
        last: script_failed,
    });
    record.parts.push(result);
    // The result is dropped if the script's calls all have results already. Its error must still
    // be shown.
    if let Some(mut error) = script_error {
        error.link = Some(CallLink::Fallback);
        record.parts.push(error);
    }
    if let Some(agent) = spawned_agent(payload.output) {
        record.facts.push(Fact::Subagent {
            call: id.to_string(),
            id: agent,
        });
    }
}

pub(super) fn images_in<'a>(blocks: &[Block<'a>]) -> Vec<EncodedImage<'a>> {
    blocks
        .iter()
        .filter(|block| block.image_url.has_text())
        .map(|block| EncodedImage::from_data_url(block.image_url))
        .collect()
}

/// An output is either a string or an array of blocks.
fn parse_blocks(output: Field<'_>) -> Vec<Block<'_>> {
    if output.has_text() {
        return vec![Block {
            text: output,
            ..Block::default()
        }];
    }
    output
        .parse::<Shape<Block>>()
        .unwrap_or_default()
        .into_items()
}

fn join_outputs(blocks: &[Block]) -> String {
    let texts: Vec<_> = blocks
        .iter()
        .map(|block| unwrap_output(block.text))
        .filter(|text| !text.is_empty())
        .collect();
    texts.join("\n")
}

/// Returns the subagent's id, if this is the output of a call that started one.
fn spawned_agent(output: Field) -> Option<String> {
    if !output.json_or_empty().starts_with(r#""{\"agent_id\":"#) {
        return None;
    }
    let fields: Value = serde_json::from_str(&output.str_or_empty()).ok()?;
    fields["agent_id"].as_str().map(Into::into)
}

/// Finds each text in an output's JSON. Each slice starts just inside a text's opening quote, and
/// runs to the end of the whole output.
fn raw_texts(output: &str) -> Vec<&str> {
    const KEY: &str = "\"text\":";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY));
    match output.strip_prefix('"') {
        Some(text) => vec![text],
        // This cannot match inside a string, where the key's quotes would be escaped.
        None => FINDER
            .find_iter(output.as_bytes())
            .filter_map(|at| output[at + KEY.len()..].trim_start().strip_prefix('"'))
            .collect(),
    }
}

/// Some versions put the command above an output's header. This returns the text from that header
/// on. `marker` is a line break and `Chunk ID:`, escaped as `text` is.
fn after_command_line<'t>(text: &'t str, marker: &str) -> Option<&'t str> {
    const HEADER_START: &str = "Chunk ID:";
    let command = text.strip_prefix("Command: ")?;
    Some(&command[command.find(marker)? + marker.len() - HEADER_START.len()..])
}

fn has_header(text: &str) -> bool {
    HEADER_PREFIXES
        .iter()
        .any(|prefix| text.starts_with(prefix))
}

/// Returns what Codex wrote before the command's own output. Only this part can be trusted to
/// describe the command, since the output could say anything.
fn header(raw_text: &str) -> &str {
    let start = first_bytes(raw_text, MAX_HEADER_BYTES);
    let end_marker = if has_header(start) {
        "Output:"
    } else if start.starts_with(r#"{\"chunk_id\""#) {
        OUTPUT_KEY
    } else {
        return "";
    };
    start.split(end_marker).next().unwrap_or_default()
}

fn is_running(raw_text: &str) -> bool {
    let header = header(raw_text);
    header.starts_with("Script running")
        || header.contains("Process running")
        || (header.contains(SESSION_ID_KEY) && !header.contains(EXIT_CODE_KEY))
}

fn has_failed(raw_text: &str) -> bool {
    if FAILURE_PREFIXES
        .iter()
        .any(|prefix| raw_text.starts_with(prefix))
    {
        return true;
    }
    // In `{"output": …, "metadata": …}`, the exit code comes after the output.
    let output_is_first = raw_text
        .strip_prefix('{')
        .is_some_and(|rest| rest.starts_with(OUTPUT_KEY));
    let status = if output_is_first {
        last_bytes(raw_text, EXIT_TRAILER_BYTES)
    } else {
        header(raw_text)
    };
    ["exited with code", "Exit code:", EXIT_CODE_KEY]
        .iter()
        .any(|label| is_nonzero_after(status, label) == Some(true))
}

/// Returns the command's own output, without the header or the JSON object that Codex put round it.
fn unwrap_output(text: Field) -> String {
    let whole = text.str_or_empty();
    let from_header = after_command_line(&whole, "\nChunk ID:").unwrap_or(&whole);
    if has_header(from_header)
        && let Some((_, output)) = from_header.split_once("Output:\n")
    {
        return output.into();
    }
    let fields: Value = serde_json::from_str(&whole).unwrap_or_default();
    let is_wrapper = fields.get("chunk_id").is_some() || fields.get("metadata").is_some();
    match fields["output"].as_str() {
        Some(output) if is_wrapper => output.into(),
        _ => whole.into(),
    }
}
