//! Keeps what is needed to say what a waiting session asks, and to see when it has been answered.

use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{IndexTables, LINE_CHARACTERS, Renderer};
use crate::{
    ingest::{
        harness::{PERMISSION_NOTICE, argument_start, request_for_call},
        jsonl::ReadAt,
    },
    model::{Entry, EntryType, Request, RequestKind, ToolKind, one_line},
    support::{json::parse_bounded, time::Time},
};

/// If more calls than this are open, only the latest are noted.
const MAX_OPEN_CALLS: usize = 32;
/// A request shows less than this of any text, so no more is kept.
const MAX_KEPT_BYTES: usize = 20 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Awaited {
    /// The tool calls that have no result yet, in order.
    pub open_calls: Vec<OpenCall>,
    /// The unanswered question, or else the latest open call.
    entry: Option<Box<AwaitedEntry>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    pub n: u64,
    pub id: String,
    pub time: Option<Time>,
    /// The start of the call's main argument, by which a prompt is matched with it.
    pub argument: String,
    /// The hash of the whole input, which tells apart calls whose arguments start alike.
    pub input_hash: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct AwaitedEntry {
    n: u64,
    r#type: EntryType,
    content: String,
    /// The tool's name and kind, and its input unless that is too large.
    tool: Option<(String, ToolKind, Option<String>)>,
}

impl Awaited {
    /// Reads the entries that have become open or awaited since the last call.
    pub(super) fn update(
        &mut self,
        tables: &IndexTables,
        question: Option<u64>,
        renderer: &mut Renderer<impl ReadAt>,
    ) -> io::Result<()> {
        let mut open: Vec<_> = tables.open_calls.values().map(|call| call.n).collect();
        open.sort_unstable();
        let mut open_calls = Vec::new();
        for &n in &open[open.len().saturating_sub(MAX_OPEN_CALLS)..] {
            open_calls.push(match self.open_calls.iter().find(|call| call.n == n) {
                Some(known) => known.clone(),
                None => OpenCall::new(&renderer.entry(n)?),
            });
        }
        self.open_calls = open_calls;
        let awaited = question.or(open.last().copied());
        if self.entry.as_ref().map(|entry| entry.n) != awaited {
            let entry = awaited.map(|n| renderer.entry(n)).transpose()?;
            self.entry = entry.map(|entry| AwaitedEntry::new(entry).into());
        }
        Ok(())
    }

    /// Returns the number of the entry that a waiting session would be asking about, and the
    /// request that it makes.
    pub fn request(&self, cwd: Option<&str>) -> Option<(u64, Request)> {
        let entry = self.entry.as_deref()?;
        let content = entry.content.as_str();
        let request = match &entry.tool {
            Some((name, kind, input)) => match input.as_deref().and_then(parse_bounded) {
                Some(input) => request_for_call(name, *kind, &input, cwd),
                None => Request {
                    cut: true,
                    ..Request::new(RequestKind::of_tool(name, *kind), main_argument(content))
                },
            },
            None if entry.r#type == EntryType::Agent => Request::new(RequestKind::Plan, content),
            None => Request::new(
                RequestKind::Permission,
                content.strip_prefix(PERMISSION_NOTICE).unwrap_or(content),
            ),
        };
        Some((entry.n, request))
    }
}

impl OpenCall {
    fn new(call: &Entry) -> Self {
        let input = call.tool.as_ref().and_then(|tool| tool.input.as_ref());
        Self {
            n: call.n,
            id: call
                .tool
                .as_ref()
                .map_or_else(String::new, |tool| one_line(&tool.id, LINE_CHARACTERS)),
            time: call.time,
            argument: argument_start(main_argument(&call.content)),
            input_hash: input.map_or(0, |input| xxh3_64(input.get().as_bytes())),
        }
    }
}

impl AwaitedEntry {
    fn new(entry: Entry) -> Self {
        let r#type = entry.known_type();
        let tool = entry.tool.map(|tool| {
            let kind = tool.kind.and_then(|kind| kind.known());
            let input = tool.input.as_ref().map_or("{}", |input| input.get());
            let input = (input.len() <= MAX_KEPT_BYTES).then(|| input.to_owned());
            (
                tool.name.unwrap_or_default(),
                kind.unwrap_or(ToolKind::Other),
                input,
            )
        });
        Self {
            n: entry.n,
            r#type,
            content: entry.content[..entry.content.floor_char_boundary(MAX_KEPT_BYTES)].into(),
            tool,
        }
    }
}

/// A tool call's content is `name: argument`.
fn main_argument(content: &str) -> &str {
    content
        .split_once(": ")
        .map_or(content, |(_, argument)| argument)
}
