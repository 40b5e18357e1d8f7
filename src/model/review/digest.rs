//! Collects what a reviewer looks for in a transcript. It keeps no patch, and only the start of any
//! text, so it is small beside the transcript.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    model::{Entry, EntryType, Kind, ToolKind, one_line},
    support::time::Time,
};

const EXCERPT_CHARACTERS: usize = 200;
/// How many results may be waiting for their calls, which some harnesses write later.
const MAX_EARLY_RESULTS: usize = 64;
/// About how much memory one item of any list takes.
const BYTES_PER_ITEM: usize = 250;

/// An entry's number, and the start of its text.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Excerpt {
    pub n: u64,
    pub text: String,
}

/// An edit that was made, and where to read its patch.
#[derive(Clone)]
pub(super) struct EditReference {
    /// The number of the call.
    pub n: u64,
    /// The hash of the call's id, which a fork's copy of the call shares.
    pub key: u64,
    pub time: Option<Time>,
    /// The number of the entry that has the edit, which is the call or its result.
    pub entry: u64,
    /// The edit's place among that entry's edits.
    pub index: usize,
    pub path: Box<str>,
    pub added: u64,
    pub removed: Option<u64>,
}

#[derive(Clone)]
pub(super) struct SubagentReference {
    pub excerpt: Excerpt,
    pub key: u64,
    pub id: Option<String>,
}

/// What is kept of a call, or of a result, until the other one is seen.
#[derive(Clone)]
struct Half {
    excerpt: Excerpt,
    time: Option<Time>,
    failed: bool,
    edits: Vec<EditReference>,
}

#[derive(Clone, Default)]
pub(crate) struct Digest {
    /// How far its owner has read, in whatever units the owner uses.
    pub position: u64,
    pub(super) prompts: Vec<Excerpt>,
    pub(super) failures: Vec<Excerpt>,
    pub(super) subagents: Vec<SubagentReference>,
    pub(super) edits: Vec<EditReference>,
    open_calls: HashMap<u64, Half>,
    early_results: VecDeque<(u64, Half)>,
}

impl Digest {
    /// Takes in an entry. Entries of no interest may be left out, and a call may be given as late as
    /// with its result.
    pub fn add(&mut self, entry: &Entry) {
        let key = entry.tool.as_ref().map(|tool| xxh3_64(tool.id.as_bytes()));
        match (entry.known_type(), key) {
            (EntryType::User, _) if !entry.sidechain => self.prompts.push(excerpt_of(entry)),
            (EntryType::ToolCall, Some(key)) => self.add_call(key, entry),
            (EntryType::ToolResult, Some(key)) => match self.open_calls.remove(&key) {
                Some(call) => self.finish_call(call, Half::of(entry, key)),
                None => {
                    if self.early_results.len() == MAX_EARLY_RESULTS {
                        self.early_results.pop_front();
                    }
                    self.early_results.push_back((key, Half::of(entry, key)));
                }
            },
            _ if entry.error || entry.known_kind() == Some(Kind::Error) => {
                self.failures.push(excerpt_of(entry))
            }
            _ => {}
        }
    }

    fn add_call(&mut self, key: u64, entry: &Entry) {
        let is_known = self
            .subagents
            .last()
            .is_some_and(|last| last.excerpt.n >= entry.n);
        if entry.calls(ToolKind::Agent) && !is_known {
            self.subagents.push(SubagentReference {
                excerpt: excerpt_of(entry),
                key,
                id: entry.subagent.clone(),
            });
        }
        let call = Half::of(entry, key);
        let early = self.early_results.iter().rposition(|(id, _)| *id == key);
        match early.and_then(|index| self.early_results.remove(index)) {
            Some((_, result)) => self.finish_call(call, result),
            None => _ = self.open_calls.insert(key, call),
        }
    }

    fn finish_call(&mut self, call: Half, result: Half) {
        if result.failed {
            return self.failures.push(call.excerpt);
        }
        let made = if result.edits.is_empty() {
            call.edits
        } else {
            result.edits
        };
        self.edits
            .extend(made.into_iter().map(|edit| EditReference {
                n: call.excerpt.n,
                time: call.time.or(result.time),
                ..edit
            }));
    }

    /// Returns the prompt that led to entry `n`. The user's own shell commands lead to nothing.
    pub(super) fn prompt_before(&self, n: u64) -> Option<&Excerpt> {
        let earlier = &self.prompts[..self.prompts.partition_point(|prompt| prompt.n < n)];
        earlier
            .iter()
            .rfind(|prompt| !prompt.text.starts_with("! "))
    }

    pub(super) fn approximate_bytes(&self) -> usize {
        let lists = self.prompts.len() + self.failures.len() + self.subagents.len();
        (1 + lists + self.edits.len() + self.open_calls.len()) * BYTES_PER_ITEM
    }
}

impl Half {
    fn of(entry: &Entry, key: u64) -> Self {
        let edits = entry
            .edits
            .iter()
            .enumerate()
            .map(|(index, edit)| EditReference {
                n: entry.n,
                key,
                time: entry.time,
                entry: entry.n,
                index,
                path: edit.path.as_str().into(),
                added: edit.added,
                removed: edit.removed,
            });
        Self {
            excerpt: excerpt_of(entry),
            time: entry.time,
            failed: entry.error,
            edits: edits.collect(),
        }
    }
}

fn excerpt_of(entry: &Entry) -> Excerpt {
    Excerpt {
        n: entry.n,
        text: one_line(&entry.content, EXCERPT_CHARACTERS),
    }
}
