//! An entry, which is one step of a conversation in the form that all harnesses share.

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use strum::{Display, EnumIter, EnumString, FromRepr};
use utoipa::ToSchema;

use super::{Directory, Edit, is_default};
use crate::support::{
    json::{MaybeKnown, UnknownFields, keep_unknown_fields, parse_bounded},
    time::Time,
};

/// One step of a conversation, such as a prompt, a reply, a tool call or its result.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Entry {
    /// The entry's number in its transcript, counted from 0.
    // loggia always sends `n` and `session`. The defaults are for reading other programs' entries.
    #[serde(default)]
    #[schema(required = true)]
    pub n: u64,
    /// The id of the entry's transcript.
    #[serde(default)]
    #[schema(required = true)]
    pub session: String,
    #[schema(value_type = EntryType)]
    pub r#type: MaybeKnown<EntryType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Kind>)]
    pub kind: Option<MaybeKnown<Kind>>,
    /// The entry's text. For a tool call, it is one line with the tool's name and main argument.
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Tool>,
    /// The files that a call asks to change, or that its result says were changed. Where both have
    /// edits, those of the result are what happened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// True if the tool failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: bool,
    /// The number of images that the entry has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: u32,
    /// The id of the subagent's transcript that this call started. The field may be added after the
    /// entry first appears.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// True if the entry was said by or to a subagent that has no file of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sidechain: bool,
    /// The name of that subagent, if the harness tells its subagents apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// If this prompt abandons some earlier entries, the `n` of the entry that it follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewind: Option<u64>,
    /// If the entry was shortened, its full size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Entry);

impl Entry {
    /// Returns the size in bytes of the parts of the entry that can be large.
    pub fn text_bytes(&self) -> usize {
        let input = self.tool.as_ref().and_then(|tool| tool.input.as_ref());
        let patches: usize = self.edits.iter().map(|edit| edit.patch.len()).sum();
        self.content.len() + input.map_or(0, |input| input.get().len()) + patches
    }

    /// Returns the type. One from a newer version is treated as `system`, the catch-all type.
    pub fn known_type(&self) -> EntryType {
        self.r#type.known().unwrap_or(EntryType::System)
    }

    /// Makes the relative paths of the entry's edits absolute, if the directory is known.
    pub fn resolve_paths(&mut self, cwd: Option<&str>) {
        for (edit, cwd) in self.edits.iter_mut().filter_map(|edit| Some((edit, cwd?))) {
            edit.path = Directory::new(cwd).join(&edit.path);
        }
    }

    /// Returns whether this is a call of a tool of this kind.
    pub fn calls(&self, kind: ToolKind) -> bool {
        let tool_kind = self.tool.as_ref().and_then(|tool| tool.kind.as_ref());
        tool_kind.is_some_and(|tool_kind| *tool_kind == kind)
    }

    /// Returns the kind, unless it is from a newer version.
    pub fn known_kind(&self) -> Option<Kind> {
        self.kind.as_ref()?.known()
    }
}

/// Who or what produced an entry.
// The numbers are stored in the archive and the search index, so they must never change.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumIter,
    EnumString,
    FromRepr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub(crate) enum EntryType {
    User = 0,
    Agent = 1,
    Thinking = 2,
    ToolCall = 3,
    ToolResult = 4,
    #[default]
    System = 5,
}

/// A more specific description of a `system` entry. A `user` entry has the kind `command` if it is
/// a slash or shell command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Command,
    Context,
    Output,
    Notification,
    Notice,
    Interrupt,
    Compaction,
    Summary,
    Error,
    Damaged,
}

/// The tool that an entry calls. In a result, only `id` is present, and it names the call.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Tool {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<ToolKind>)]
    pub kind: Option<MaybeKnown<ToolKind>>,
    /// The tool's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub input: Option<Box<RawValue>>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Tool);

impl Tool {
    /// Parses the input. An input with too many values to parse safely is returned as one string.
    pub fn parse_input(&self) -> Option<Value> {
        parse_bounded(self.input.as_ref()?.get())
    }
}

/// What a tool does, in terms that are the same for every harness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolKind {
    Read,
    Edit,
    Search,
    Execute,
    Fetch,
    Agent,
    Ask,
    Other,
}
