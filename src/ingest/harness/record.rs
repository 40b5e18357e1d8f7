//! The result of parsing one record: the entries that it gives, and facts about its session.
//!
//! A harness sees one record at a time. Whatever depends on other records, such as dropping repeats
//! or pairing calls with results, is described here with keys and carried out by `index`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{detail::Detail, json::Field, key::Key};
use crate::{
    model::{EntryType, Kind, Tool, Usage},
    support::time::Time,
};

#[derive(Default)]
pub(crate) struct Record<'a> {
    /// A record whose key was seen before is dropped whole.
    pub key: Option<Key>,
    /// The key of the record that this one follows in the conversation.
    pub parent: Option<Key>,
    /// The record's sequence number, if the harness numbers its records.
    pub ordinal: Option<u64>,
    pub time: Option<Time>,
    /// Whether the record belongs to a subagent that writes into its parent's file.
    pub sidechain: bool,
    pub cwd: Option<Cow<'a, str>>,
    pub branch: Option<Cow<'a, str>>,
    pub model: Option<Cow<'a, str>>,
    pub parts: SmallVec<[Part<'a>; 1]>,
    pub facts: Facts,
}

pub(crate) type Facts = SmallVec<[Fact; 2]>;

/// One entry of a record, before the index gives it a number.
#[derive(Default)]
pub(crate) struct Part<'a> {
    /// A part whose key was seen before is dropped. Some harnesses write a message many times.
    pub key: Option<Key>,
    pub r#type: EntryType,
    pub kind: Option<Kind>,
    pub content: String,
    /// The part's own time. If it is `None`, the record's time is used.
    pub time: Option<Time>,
    pub tool: Option<Tool>,
    /// Whether the tool or the command failed.
    pub error: bool,
    /// The size of the whole output in bytes, if `content` is only a preview of it.
    pub cut: Option<u64>,
    pub images: Vec<EncodedImage<'a>>,
    /// The name of the side file that holds the whole output, if `content` is only a preview.
    pub output_file: Option<String>,
    /// Whether the entry waits for the user's answer. Calls of `ToolKind::Ask` need not set it.
    pub awaits_user: bool,
    pub link: Option<CallLink>,
}

/// Connects the parts of one tool call, for a harness that writes the call under several ids.
///
/// Codex writes a call as the model requested it, and later reports it as it really ran. The links
/// let the index show that call, and its result, only once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CallLink {
    /// A requested call. A later report of it has the key `alias`. Calls that were requested
    /// together share a `group`.
    Announces { alias: Key, group: Key },
    /// A report of a call that ran. It is dropped if the call was announced, and the result that
    /// follows it then answers the announced call.
    Reports(Key),
    /// A result for the first unanswered call of a group. `last` means that no report will follow.
    Answers { group: Key, last: bool },
    /// A fallback, which is shown only if the part before it was dropped.
    Fallback,
}

/// An image in a record. It is not decoded until a caller asks for it.
#[derive(Clone, Copy)]
pub(crate) struct EncodedImage<'a> {
    pub media_type: Field<'a>,
    /// The image's bytes in base64, or a whole data URL if `media_type` is absent.
    pub base64: Field<'a>,
}

impl<'a> EncodedImage<'a> {
    pub(super) fn from_data_url(url: Field<'a>) -> Self {
        Self {
            media_type: Field::default(),
            base64: url,
        }
    }

    /// Returns the media type and the base64 text, in that order.
    pub fn media_type_and_base64(&self) -> Option<(String, String)> {
        let data = self.base64.as_str()?;
        if let Some(media_type) = self.media_type.as_str() {
            return Some((media_type.into(), data.into()));
        }
        let (media_type, base64) = data.strip_prefix("data:")?.split_once(";base64,")?;
        Some((media_type.into(), base64.into()))
    }
}

impl<'a> Record<'a> {
    /// Adds an entry with the text of a field, unless the field holds no text.
    pub(super) fn add_text_entry(&mut self, r#type: EntryType, text: Field, detail: Detail) {
        if text.has_text() {
            self.parts.push(Part::new(r#type, text.content_for(detail)));
        }
    }

    /// Adds an entry of a special kind, such as a notice or a command.
    pub(super) fn add_entry(&mut self, kind: Kind, text: impl Into<String>) {
        self.parts.push(Part::of_kind(kind, text));
    }

    /// Adds the user's prompt, which begins a turn.
    pub(super) fn add_prompt(&mut self, text: String, images: Vec<EncodedImage<'a>>) {
        self.parts.push(Part {
            images,
            ..Part::new(EntryType::User, text)
        });
        self.add_turn_event(TurnEvent::Began);
    }

    pub(super) fn add_turn_event(&mut self, event: TurnEvent) {
        self.facts.push(Fact::Turn(event));
    }

    /// Reports a type of record or block that this version of loggia does not understand.
    pub(super) fn add_unknown_type(&mut self, name: impl Into<String>) {
        self.facts.push(Fact::Unknown(name.into()));
    }

    /// Reports the session's title, unless the field holds no text.
    pub(super) fn add_title(&mut self, rank: TitleRank, title: Field) {
        if let Some(title) = title.non_empty_string() {
            self.facts.push(Fact::Title(rank, title));
        }
    }

    /// Reports the harness's version, unless the field holds no text.
    pub(super) fn add_version(&mut self, version: Field) {
        if let Some(version) = version.non_empty_string() {
            self.facts.push(Fact::Version(version));
        }
    }

    /// Adds an entry that marks a compaction, followed by its summary if there is one.
    pub(super) fn add_compaction(&mut self, summary: Option<String>) {
        self.add_entry(Kind::Compaction, "Conversation compacted");
        if let Some(summary) = summary {
            self.add_entry(Kind::Summary, summary);
        }
    }

    /// Adds a notice that the user went back to an earlier point in the conversation.
    pub(super) fn add_rewind(&mut self, to: Rewind) {
        self.add_entry(Kind::Notice, "Conversation rewound");
        self.facts.push(Fact::Rewind(to));
    }

    /// Adds the user's interruption, which ends the turn.
    pub(super) fn add_interrupt(&mut self, text: impl Into<String>) {
        self.add_entry(Kind::Interrupt, text);
        self.add_turn_event(TurnEvent::Ended);
    }

    /// Adds an error from the model's provider, which ends the turn. If the error is JSON, as it
    /// often is, only its message is shown.
    pub(super) fn add_api_error(&mut self, error: &str) {
        let json: serde_json::Value = serde_json::from_str(error).unwrap_or_default();
        let message = ["/error/message", "/message", "/detail"]
            .iter()
            .find_map(|pointer| json.pointer(pointer)?.as_str())
            .unwrap_or(error);
        self.add_entry(Kind::Error, format!("API Error: {message}"));
        self.add_turn_event(TurnEvent::Ended);
    }

    /// Adds the output of a command that the user ran.
    pub(super) fn add_shell_output(&mut self, output: impl Into<String>, failed: bool) {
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

    /// Makes a part of a special kind. A command is a `user` entry, and the rest are `system` ones.
    pub(super) fn of_kind(kind: Kind, content: impl Into<String>) -> Self {
        let r#type = if kind == Kind::Command {
            EntryType::User
        } else {
            EntryType::System
        };
        let mut part = Self::new(r#type, content);
        part.kind = Some(kind);
        part
    }

    /// Gives the part a key, so that only the first part with this `role` and `id` is an entry.
    /// `role` is hashed into keys that are stored, so its spelling must not change.
    pub(super) fn deduplicated(self, role: &str, id: &str) -> Self {
        Self {
            key: Key::for_part(role, id),
            ..self
        }
    }

    pub(super) fn tool_result(call_id: String, output: String, failed: bool) -> Self {
        let mut part = Self::new(EntryType::ToolResult, output);
        part.tool = Some(Tool {
            id: call_id,
            ..Tool::default()
        });
        part.error = failed;
        part
    }
}

/// Something that a record says about its session, apart from its entries.
#[derive(Debug)]
pub(crate) enum Fact {
    Title(TitleRank, String),
    /// The tokens that one response has used so far. The key identifies the response. If it is
    /// reported again, the highest count of each kind of token is kept.
    Usage(Option<Key>, Usage),
    /// A less exact form of `Usage`, which is counted only until the session reports a `Usage`.
    FallbackUsage(Option<Key>, Usage),
    /// The session's tokens so far.
    TotalUsage(Usage),
    /// The session's cost so far.
    CostUsd(f64),
    /// The cost of one response, to be added to the session's.
    AddedCostUsd(f64),
    /// The version of the harness that wrote the record.
    Version(String),
    /// The user went back to this point, so the next prompt abandons everything from there on.
    Rewind(Rewind),
    /// Records with exactly this time repeat earlier ones under new ids, and are dropped.
    /// `None` ends the replay.
    Replay(Option<Time>),
    /// The user has answered the entry that was waiting for an answer.
    Answered,
    /// The harness's process has ended (`true`), or has started again (`false`).
    Exited(bool),
    Turn(TurnEvent),
    /// The tool call with the id `call` started the subagent with the id `id`.
    Subagent {
        call: String,
        id: String,
    },
    /// The name of a type of record or block that this version of loggia does not understand.
    Unknown(String),
}

/// The point from which a rewind abandons the conversation.
#[derive(Debug)]
pub(crate) enum Rewind {
    /// The part with this key.
    Part(Key),
    /// The record with this ordinal.
    Ordinal(u64),
    /// The earliest of this many most recent prompts.
    LastPrompts(u64),
}

/// Where a title came from. A session's title is the last one of the highest rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum TitleRank {
    /// The harness made it up.
    Generated,
    /// The user typed it.
    Chosen,
}

/// What a record does to the turn, which is the agent's work from a prompt to its final reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnEvent {
    Began,
    /// The agent is still working.
    Continued,
    /// The model replied without saying whether it had finished. The turn counts as ended if
    /// nothing follows within this many milliseconds.
    Replied(u32),
    /// One request to the model and its tool calls are over. If the model only replied, and called
    /// no tool, the turn ends too.
    RoundEnded,
    Ended,
}
