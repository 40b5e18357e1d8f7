//! One step of a conversation.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use strum::{Display, EnumIter, EnumString, FromRepr, IntoEnumIterator};
use utoipa::ToSchema;

use super::is_default;
use crate::support::{
    error::{Code, Error},
    json::{MaybeKnown, UnknownFields, keep_unknown_fields},
    time::Time,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Entry {
    /// Counts from 0 in its transcript.
    #[serde(default)]
    pub n: u64,
    #[serde(default)]
    pub session: String,
    #[schema(value_type = EntryType)]
    pub r#type: MaybeKnown<EntryType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Kind>)]
    pub kind: Option<MaybeKnown<Kind>>,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<Tool>,
    /// The tool failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: bool,
    /// How many images it has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: u32,
    /// The transcript that this call started. It may appear after the entry does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// Said by or to a subagent that has no file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sidechain: bool,
    /// The `n` that this prompt follows, where it abandons later entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewind: Option<u64>,
    /// The entry's whole size in bytes, where it was shortened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Entry);

impl Entry {
    /// A type from a newer version is treated as `system`, the type for everything else.
    pub fn known_type(&self) -> EntryType {
        self.r#type.known().unwrap_or(EntryType::System)
    }

    pub fn known_kind(&self) -> Option<Kind> {
        self.kind.as_ref()?.known()
    }
}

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

/// A result has only the `id` of its call.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Tool {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<ToolKind>)]
    pub kind: Option<MaybeKnown<ToolKind>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub input: Option<Box<RawValue>>,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Tool);

impl Tool {
    pub fn input_tree(&self) -> Option<Value> {
        crate::support::json::parse_bounded(self.input.as_ref()?.get())
    }
}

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

/// A set of entry types, separated by commas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSchema)]
#[schema(value_type = String, pattern = "^((user|agent|thinking|tool_call|tool_result|system)(,(user|agent|thinking|tool_call|tool_result|system))*)?$")]
pub(crate) struct EntryTypes(u8);

impl EntryTypes {
    pub const ALL: Self = Self(u8::MAX);

    /// The types in the set, in the order of their numbers.
    pub fn iter(self) -> impl Iterator<Item = EntryType> {
        EntryType::iter().filter(move |r#type| self.contains(*r#type))
    }

    pub fn contains(self, r#type: EntryType) -> bool {
        self.0 & 1 << r#type as u8 != 0
    }
}

impl fmt::Display for EntryTypes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|r#type| r#type.to_string()).collect();
        out.write_str(&names.join(","))
    }
}

impl FromStr for EntryTypes {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let mut set = Self(0);
        for name in list.split(',') {
            let r#type: EntryType = name.trim().parse().map_err(|_| {
                let names = Self::ALL.to_string().replace(',', ", ");
                Code::BadRequest.with(format!("Give a comma-separated list from {names}."))
            })?;
            set.0 |= 1 << r#type as u8;
        }
        Ok(set)
    }
}
