//! Finds what is in an agent's way, by reading the few entries that the fold has marked.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{LINE_CHARACTERS, Renderer};
use crate::{
    ingest::jsonl::ReadAt,
    model::{Blocker, BlockerKind, Entry, Tool, one_line},
};

const REPEATS: usize = 3;
/// How far back a run of failures is traced to its start.
pub(super) const FAILURES_KEPT: usize = 64;

/// Entries, by their `n`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BlockerCandidates {
    pub question: Option<u64>,
    /// The calls that have failed since the last one that did not, in the open turn.
    pub failed_calls: Vec<u64>,
    /// The last entry, if it is an API error.
    pub error: Option<u64>,
}

impl BlockerCandidates {
    pub fn blocker(&self, renderer: &mut Renderer<impl ReadAt>) -> io::Result<Option<Blocker>> {
        let blocker = |kind, text: &str, entry: &Entry| {
            Some(Blocker {
                kind,
                text: one_line(text, LINE_CHARACTERS),
                since: entry.time,
            })
        };
        if let Some(n) = self.question {
            let call = renderer.entry(n)?;
            let question = call
                .tool
                .as_ref()
                .and(call.content.split_once(": "))
                .map(|(_, argument)| argument);
            let question = question.filter(|question| !matches!(*question, "" | "{}"));
            return Ok(blocker(
                BlockerKind::Question,
                question.unwrap_or(&call.content),
                &call,
            ));
        }
        if let Some(first) = self.first_of_repeats(renderer)? {
            return Ok(blocker(
                BlockerKind::RepeatedFailure,
                &first.content,
                &first,
            ));
        }
        let error = self.error.map(|n| renderer.entry(n)).transpose()?;
        Ok(error.and_then(|error| blocker(BlockerKind::ApiError, &error.content, &error)))
    }

    fn first_of_repeats(&self, renderer: &mut Renderer<impl ReadAt>) -> io::Result<Option<Entry>> {
        if self.failed_calls.len() < REPEATS {
            return Ok(None);
        }
        let (mut first, mut repeats) = (None, 0);
        for &n in self.failed_calls.iter().rev() {
            let call = renderer.entry(n)?;
            if first
                .as_ref()
                .is_some_and(|later| comparison_key(later) != comparison_key(&call))
            {
                break;
            }
            (first, repeats) = (Some(call), repeats + 1);
        }
        Ok(first.filter(|_| repeats >= REPEATS))
    }
}

/// A model words a call's `description` afresh each time.
fn comparison_key(call: &Entry) -> (&str, Value) {
    let mut input = call
        .tool
        .as_ref()
        .and_then(Tool::input_tree)
        .unwrap_or_default();
    input
        .as_object_mut()
        .map(|fields| fields.remove("description"));
    (&call.content, input)
}
