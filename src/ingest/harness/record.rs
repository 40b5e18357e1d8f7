//! What a harness makes of one record, with no knowledge of the others.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::json::Field;
use crate::{
    model::{EntryType, Kind, Tool, Usage},
    support::time::Time,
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
pub(crate) struct Key(pub u64);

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
    /// Its number, where a harness counts its records.
    pub ordinal: Option<u64>,
    pub time: Option<Time>,
    /// Said by or to a subagent that has no file.
    pub sidechain: bool,
    pub cwd: Option<Cow<'a, str>>,
    pub branch: Option<Cow<'a, str>>,
    pub model: Option<Cow<'a, str>>,
    pub parts: SmallVec<[Part<'a>; 1]>,
    pub facts: Facts,
}

pub(crate) type Facts = SmallVec<[Fact; 2]>;

/// An entry, less what the fold adds.
#[derive(Default)]
pub(crate) struct Part<'a> {
    /// A part whose key was seen before is dropped, for a harness that writes a message again as it grows.
    pub key: Option<Key>,
    pub r#type: EntryType,
    pub kind: Option<Kind>,
    pub content: String,
    /// Set where it differs from the record's time.
    pub time: Option<Time>,
    pub tool: Option<Tool>,
    /// The tool or the command failed.
    pub error: bool,
    /// The size of the whole output, where `content` is only a preview of it.
    pub cut: Option<u64>,
    pub images: Vec<EncodedImage<'a>>,
    /// The name of the side file that holds all of which `content` is a preview.
    pub output_file: Option<String>,
    /// It awaits the user, though it is no call of an asking tool.
    pub asks: bool,
    pub link: Option<CallLink>,
}

/// For a harness that writes one call under several ids.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CallLink {
    /// A call that a later record may report as `alias`, and that is answered with the rest of its `group`.
    Announces { alias: Key, group: Key },
    /// A call that is dropped if it was announced. The result after it then answers that one.
    Reports(Key),
    /// A result for the first of a group that has none. With `last`, no report will follow.
    Answers { group: Key, last: bool },
    /// It is shown only if the part before it was dropped.
    Instead,
}

#[derive(Clone, Copy)]
pub(crate) struct EncodedImage<'a> {
    pub media_type: Field<'a>,
    /// With no `media_type`, it is a data URL.
    pub base64: Field<'a>,
}

impl EncodedImage<'_> {
    /// The media type, and the base64.
    pub fn text(&self) -> Option<(String, String)> {
        let data = self.base64.text()?;
        if let Some(media_type) = self.media_type.text() {
            return Some((media_type.into(), data.into()));
        }
        let (media_type, base64) = data.strip_prefix("data:")?.split_once(";base64,")?;
        Some((media_type.into(), base64.into()))
    }
}

impl<'a> Record<'a> {
    /// Adds an entry, unless the field holds no text.
    pub(super) fn say(&mut self, r#type: EntryType, text: Field, detail: Detail) {
        self.parts.extend(
            text.has_text()
                .then(|| Part::new(r#type, text.content(detail))),
        );
    }

    pub(super) fn note(&mut self, kind: Kind, text: impl Into<String>) {
        self.parts.push(Part::of_kind(kind, text));
    }

    pub(super) fn turn(&mut self, event: TurnEvent) {
        self.facts.push(Fact::Turn(event));
    }

    pub(super) fn unknown(&mut self, name: impl Into<String>) {
        self.facts.push(Fact::Unknown(name.into()));
    }

    pub(super) fn compacted(&mut self, summary: Option<String>) {
        self.note(Kind::Compaction, "Conversation compacted");
        self.parts
            .extend(summary.map(|summary| Part::of_kind(Kind::Summary, summary)));
    }

    pub(super) fn interrupted(&mut self, text: impl Into<String>) {
        self.note(Kind::Interrupt, text);
        self.turn(TurnEvent::Ended);
    }

    /// A provider's error, which ends the turn. It often comes as JSON.
    pub(super) fn failed(&mut self, error: &str) {
        let json: serde_json::Value = serde_json::from_str(error).unwrap_or_default();
        let message = ["/error/message", "/message", "/detail"]
            .iter()
            .find_map(|place| json.pointer(place)?.as_str());
        self.note(
            Kind::Error,
            format!("API Error: {}", message.unwrap_or(error)),
        );
        self.turn(TurnEvent::Ended);
    }

    /// The output of a command that the user ran.
    pub(super) fn shell_output(&mut self, output: impl Into<String>, failed: bool) {
        let mut part = Part::of_kind(Kind::Output, output);
        part.error = failed;
        self.parts.push(part);
    }
}

impl Part<'_> {
    pub(super) fn new(r#type: EntryType, content: impl Into<String>) -> Self {
        Self {
            r#type,
            content: content.into(),
            ..Self::default()
        }
    }

    pub(super) fn of_kind(kind: Kind, content: impl Into<String>) -> Self {
        let mut part = Self::new(
            if kind == Kind::Command {
                EntryType::User
            } else {
                EntryType::System
            },
            content,
        );
        part.kind = Some(kind);
        part
    }

    /// Of parts with the same `role` and `id`, only the first is an entry.
    pub(super) fn once(self, role: &str, id: &str) -> Self {
        let key = (!id.is_empty()).then(|| Key(xxh3_64_with_seed(id.as_bytes(), Key::of(role).0)));
        Self { key, ..self }
    }

    pub(super) fn result(call: String, output: String, failed: bool) -> Self {
        let mut part = Self::new(EntryType::ToolResult, output);
        part.tool = Some(Tool {
            id: call,
            ..Tool::default()
        });
        part.error = failed;
        part
    }
}

/// What a record says of its session.
#[derive(Debug)]
pub(crate) enum Fact {
    Title(TitleRank, String),
    /// A response's tokens so far. For each key, each kind's greatest count is taken.
    Usage(Option<Key>, Usage),
    /// The same, but counted only until a `Usage` has been seen.
    RoughUsage(Option<Key>, Usage),
    /// The session's tokens so far.
    TotalUsage(Usage),
    /// The session's cost so far.
    CostUsd(f64),
    AddedCostUsd(f64),
    /// The harness's.
    Version(String),
    /// The next prompt abandons what came from here on.
    Rewind(Rewind),
    /// While it is set, records of this very time repeat earlier ones under new ids.
    Replay(Option<Time>),
    /// What was asked has been answered.
    Answered,
    /// The harness's process has ended, or has started again.
    Exited(bool),
    Turn(TurnEvent),
    Subagent {
        call: String,
        id: String,
    },
    /// A type that this version does not understand.
    Unknown(String),
}

#[derive(Debug)]
pub(crate) enum Rewind {
    /// The part with this key.
    Part(Key),
    Ordinal(u64),
    LastPrompts(u64),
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
    /// This many milliseconds of silence say that it had.
    Replied(u32),
    /// A round of the model and its tools is over, and so is the turn if that was only a reply.
    RoundEnded,
    Ended,
}
