//! Finds what is blocking an agent: a question for the user, a call that keeps failing, or an API
//! error. It reads only the few entries that the index has noted as candidates.

use std::io;

use serde_json::Value;

use super::{LINE_CHARACTERS, Renderer, tables::BlockerCandidates};
use crate::{
    ingest::jsonl::ReadAt,
    model::{Blocker, BlockerKind, Entry, Tool, one_line},
};

/// The same call must fail this many times in a row to count as a blocker.
const MIN_REPEATED_FAILURES: usize = 3;

/// Returns the blocker, if there is one. A question comes first, and an API error last.
pub(super) fn find_blocker(
    candidates: &BlockerCandidates,
    renderer: &mut Renderer<impl ReadAt>,
) -> io::Result<Option<Blocker>> {
    let blocker = |kind, text: &str, entry: &Entry| Blocker {
        kind,
        text: one_line(text, LINE_CHARACTERS),
        since: entry.time,
    };
    if let Some(n) = candidates.question {
        let entry = renderer.entry(n)?;
        return Ok(Some(blocker(
            BlockerKind::Question,
            question_text(&entry),
            &entry,
        )));
    }
    if let Some(call) = first_repeated_failure(&candidates.failed_calls, renderer)? {
        return Ok(Some(blocker(
            BlockerKind::RepeatedFailure,
            &call.content,
            &call,
        )));
    }
    if let Some(n) = candidates.error {
        let error = renderer.entry(n)?;
        return Ok(Some(blocker(BlockerKind::ApiError, &error.content, &error)));
    }
    Ok(None)
}

/// A tool call's content is `name: argument`. The question is the argument, unless that is empty.
fn question_text(entry: &Entry) -> &str {
    match entry.content.split_once(": ") {
        Some((_, argument)) if entry.tool.is_some() && !matches!(argument, "" | "{}") => argument,
        _ => &entry.content,
    }
}

/// If `failed_calls` ends with enough repeats of one call, returns the first of those repeats.
fn first_repeated_failure(
    failed_calls: &[u64],
    renderer: &mut Renderer<impl ReadAt>,
) -> io::Result<Option<Entry>> {
    if failed_calls.len() < MIN_REPEATED_FAILURES {
        return Ok(None);
    }
    let mut earliest = None;
    let mut repeats = 0;
    for &n in failed_calls.iter().rev() {
        let call = renderer.entry(n)?;
        if let Some(later) = &earliest
            && comparison_key(later) != comparison_key(&call)
        {
            break;
        }
        earliest = Some(call);
        repeats += 1;
    }
    Ok(earliest.filter(|_| repeats >= MIN_REPEATED_FAILURES))
}

/// Returns what must be equal for two calls to count as the same. The input's `description` is
/// left out, because a model words it differently each time.
fn comparison_key(call: &Entry) -> (&str, Value) {
    let mut input = call
        .tool
        .as_ref()
        .and_then(Tool::parse_input)
        .unwrap_or_default();
    if let Some(fields) = input.as_object_mut() {
        fields.remove("description");
    }
    (&call.content, input)
}
