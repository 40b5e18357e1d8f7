//! Notes which entries a reviewer needs, so that an outline or a file's history reads only those.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{outline::PartOutline, recent::Recent};
use crate::{
    ingest::harness::Key,
    model::{EntryType, Kind},
};

/// A call that waits longer than this many later calls for its result is taken to have none.
const MAX_OPEN_CALLS: usize = 256;
const MAX_EARLY_RESULTS: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Steps {
    /// The numbers of the prompts, errors and calls of subagents, and of each call that edited or
    /// failed followed by its result. The list only grows.
    pub entries: Vec<u32>,
    /// Maps the result of each call of an editing tool to that call.
    pub edit_call_by_result: HashMap<u32, u32>,
    open_calls: Recent<OpenCall, MAX_OPEN_CALLS>,
    early_results: Recent<CallResult, MAX_EARLY_RESULTS>,
}

#[derive(Serialize, Deserialize)]
struct OpenCall {
    id: Key,
    n: u32,
    edited_paths: Option<Box<[String]>>,
}

#[derive(Serialize, Deserialize)]
struct CallResult {
    id: Key,
    n: u32,
    failed: bool,
}

impl Steps {
    /// Takes in entry `n`. If that completes an edit which succeeded, it returns the edited paths.
    pub fn add(&mut self, n: u32, part: &mut PartOutline) -> Option<Box<[String]>> {
        let is_failure = part.call.is_none() && (part.failed || part.kind == Some(Kind::Error));
        if part.r#type == EntryType::User || part.starts_subagent || is_failure {
            self.entries.push(n);
        }
        let id = part.call?;
        if part.r#type == EntryType::ToolCall {
            let edited_paths = part.edited_paths.take();
            let call = OpenCall {
                id,
                n,
                edited_paths,
            };
            match self.early_results.take(|result| result.id == id) {
                Some(result) => return self.finish(call, &result),
                None => self.open_calls.push(call),
            }
        } else {
            let result = CallResult {
                id,
                n,
                failed: part.failed,
            };
            if let Some(paths) = part.edited_paths.take() {
                self.set_edited_paths(id, paths);
            }
            match self.open_calls.take(|call| call.id == id) {
                Some(call) => return self.finish(call, &result),
                None => self.early_results.push(result),
            }
        }
        None
    }

    /// Notes the files that an open call has really changed, whatever its tool.
    pub fn set_edited_paths(&mut self, id: Key, paths: Box<[String]>) {
        if let Some(call) = self.open_calls.take(|call| call.id == id) {
            self.open_calls.push(OpenCall {
                edited_paths: Some(paths),
                ..call
            });
        }
    }

    fn finish(&mut self, call: OpenCall, result: &CallResult) -> Option<Box<[String]>> {
        if result.failed || call.edited_paths.is_some() {
            self.entries.extend([call.n, result.n]);
        }
        // A result that came before its call has been served already, and must not change.
        if call.edited_paths.is_some() && call.n < result.n {
            self.edit_call_by_result.insert(result.n, call.n);
        }
        call.edited_paths.filter(|_| !result.failed)
    }
}
