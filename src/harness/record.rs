//! What a harness makes of one record, with no knowledge of the others.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::json::Field;
use crate::{
    time::Time,
    transcript::{Entry, EntryType, Kind, Tool, Usage},
};

/// How much of each entry is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Enough to index it. `content` and a tool's input may be left out, and so never decoded.
    Outline,
    Full,
}

/// The hash of a harness's own id for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key(u64);

impl Key {
    pub fn of(id: impl AsRef<str>) -> Self {
        Self(xxh3_64(id.as_ref().as_bytes()))
    }
}

#[derive(Default)]
pub(crate) struct Record<'a> {
    /// A record whose key was seen before is dropped whole.
    pub key: Option<Key>,
    /// The record that this one answers or goes on from.
    pub parent: Option<Key>,
    pub time: Option<Time>,
    /// Said by or to a subagent that has no file.
    pub sidechain: bool,
    pub cwd: Option<Cow<'a, str>>,
    pub branch: Option<Cow<'a, str>>,
    pub model: Option<Cow<'a, str>>,
    pub parts: Vec<Part<'a>>,
    pub facts: Vec<Fact>,
}

/// An entry, less what the fold adds.
#[derive(Default)]
pub(crate) struct Part<'a> {
    /// A part whose key was seen before is dropped, for a harness that writes a message again as it grows.
    pub key: Option<Key>,
    pub entry: Entry,
    pub images: Vec<EncodedImage<'a>>,
    /// The name of the side file that holds all of which `content` is a preview.
    pub output_file: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct EncodedImage<'a> {
    pub media_type: Field<'a>,
    pub base64: Field<'a>,
}

impl Part<'_> {
    pub(super) fn new(r#type: EntryType, content: impl Into<String>) -> Self {
        Self {
            entry: Entry { r#type, content: content.into(), ..Entry::default() },
            ..Self::default()
        }
    }

    pub(super) fn of_kind(kind: Kind, content: impl Into<String>) -> Self {
        let mut part = Self::new(
            if kind == Kind::Command { EntryType::User } else { EntryType::System },
            content,
        );
        part.entry.kind = Some(kind);
        part
    }

    pub(super) fn result(call: String, output: String, failed: bool) -> Self {
        let mut part = Self::new(EntryType::ToolResult, output);
        part.entry.tool = Some(Tool { id: call, ..Tool::default() });
        part.entry.error = failed;
        part
    }
}

/// What a record says of its session.
#[derive(Debug)]
pub(crate) enum Fact {
    Title(TitleRank, String),
    /// A response's tokens so far. For each key, each kind's greatest count is taken.
    Usage(Option<Key>, Usage),
    /// The session's cost so far.
    CostUsd(f64),
    Turn(TurnEvent),
    Subagent {
        call: String,
        id: String,
    },
    /// A type that this version does not understand.
    Unknown(String),
}

/// The last title of the highest rank wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum TitleRank {
    Generated,
    Chosen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnEvent {
    Began,
    WentOn,
    /// The model replied, and did not say whether it had finished.
    Replied,
    Ended,
}
