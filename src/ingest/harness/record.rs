//! The result of parsing one record: the entries that it gives, and facts about its session.
//!
//! A harness sees one record at a time. Whatever depends on other records, such as dropping repeats
//! or pairing calls with results, is described here with keys and carried out by `index`.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{
    condition::{Condition, Situation},
    detail::Detail,
    edits::RecordedEdits,
    fact::{Fact, Facts, Rewind, TitleRank, TurnEvent},
    json::Field,
    key::Key,
    lineage::Lineage,
};
use crate::{
    model::{EntryType, Kind, Tool},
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
    /// Which of those subagents it belongs to, if the harness says.
    pub agent: Option<Key>,
    pub lineage: Option<Lineage>,
    /// The image that a [`Fact::Asset`] is about.
    pub asset: Option<EncodedImage<'a>>,
    /// The edits that a [`Fact::Edited`] is about.
    pub edits: Option<RecordedEdits<'a>>,
    /// How many of the tokens that the record's response wrote to the cache stay there for an hour.
    pub long_cache_write: u64,
    pub cwd: Option<Cow<'a, str>>,
    pub branch: Option<Cow<'a, str>>,
    pub model: Option<Cow<'a, str>>,
    pub parts: SmallVec<[Part<'a>; 1]>,
    pub facts: Facts,
}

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
    /// The files that a call of an editing tool names, or that a result says were changed.
    pub edited_paths: Vec<String>,
    /// What a result says that its call changed. An outline needs none.
    pub edits: Option<RecordedEdits<'a>>,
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
    /// It is boxed because few parts have one.
    pub condition: Option<Box<Condition>>,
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
    /// The key of another record's [`Fact::Asset`], if the bytes are there instead.
    pub asset: Option<Key>,
}

impl<'a> EncodedImage<'a> {
    pub(super) fn new(media_type: Field<'a>, base64: Field<'a>) -> Self {
        Self {
            media_type,
            base64,
            asset: None,
        }
    }

    pub(super) fn png(base64: Field<'a>) -> Self {
        let media_type = serde_json::from_str(r#""image/png""#).unwrap_or_default();
        Self::new(media_type, base64)
    }

    pub(super) fn from_data_url(url: Field<'a>) -> Self {
        Self::new(Field::default(), url)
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
    /// Adds an entry with the text of a field, unless that is empty or only white space.
    pub(super) fn add_text_entry(&mut self, r#type: EntryType, text: Field, detail: Detail) {
        if text.is_blank() {
            self.mark_new_in(2);
        } else if text.has_text() {
            self.parts.push(Part::new(r#type, text.content_for(detail)));
        }
    }

    /// Adds an entry with a text that is already decoded, unless that is empty or only white space.
    pub(super) fn add_decoded_entry(&mut self, r#type: EntryType, text: String) {
        if !text.trim().is_empty() {
            self.parts.push(Part::new(r#type, text));
        } else if !text.is_empty() {
            self.mark_new_in(2);
        }
    }

    /// Says that versions of loggia with a lower numbering made other entries from this record.
    /// Transcripts without such a record keep their epochs across the upgrade.
    pub(super) fn mark_new_in(&mut self, numbering: u32) {
        self.facts.push(Fact::NewInNumbering(numbering));
    }

    /// Like [`mark_new_in`](Self::mark_new_in), for a record that differs only in one situation.
    pub(super) fn mark_new_in_if(&mut self, numbering: u32, situation: Situation) {
        self.facts
            .push(Fact::NewInNumberingIf(numbering, situation));
    }

    /// Adds a message that a program sent to the agent, and that the agent goes on to answer.
    pub(super) fn add_notification(&mut self, text: impl Into<String>) {
        self.add_entry(Kind::Notification, text);
        self.add_turn_event(TurnEvent::Continued);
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
    pub(super) fn add_rewind(&mut self, to: Rewind, condition: Option<Condition>) {
        self.parts.push(Part {
            condition: condition.map(Into::into),
            ..Part::of_kind(Kind::Notice, "Conversation rewound")
        });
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

    pub(super) fn only(self, condition: Condition) -> Self {
        Self {
            condition: Some(condition.into()),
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
