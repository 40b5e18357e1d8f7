//! One step of a conversation.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use utoipa::ToSchema;

use super::is_default;
use crate::support::{
    error::{Code, Error},
    time::Time,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Entry {
    /// Counts from 0 in its transcript.
    #[serde(default)]
    pub n: u64,
    #[serde(default)]
    pub session: String,
    pub r#type: EntryType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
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
}

// Their numbers are stored, so a new one goes last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryType {
    User,
    Agent,
    Thinking,
    ToolCall,
    ToolResult,
    #[default]
    System,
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
pub(crate) struct Tool {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ToolKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub input: Option<Box<RawValue>>,
}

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
    const NAMES: [(&str, EntryType); 6] = [
        ("user", EntryType::User),
        ("agent", EntryType::Agent),
        ("thinking", EntryType::Thinking),
        ("tool_call", EntryType::ToolCall),
        ("tool_result", EntryType::ToolResult),
        ("system", EntryType::System),
    ];

    /// In the order of their numbers.
    pub fn each(self) -> impl Iterator<Item = EntryType> {
        Self::NAMES
            .into_iter()
            .map(|(_, r#type)| r#type)
            .filter(move |r#type| self.contains(*r#type))
    }

    pub fn contains(self, r#type: EntryType) -> bool {
        self.0 & 1 << r#type as u8 != 0
    }
}

impl fmt::Display for EntryTypes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Self::NAMES
            .iter()
            .filter(|(_, r#type)| self.contains(*r#type))
            .map(|(name, _)| *name)
            .collect();
        out.write_str(&names.join(","))
    }
}

impl FromStr for EntryTypes {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        list.split(',').try_fold(Self(0), |set, given| {
            let known = Self::NAMES.iter().find(|(name, _)| *name == given.trim());
            known
                .map(|&(_, r#type)| Self(set.0 | 1 << r#type as u8))
                .ok_or_else(|| {
                    let names = Self::NAMES.map(|(name, _)| name).join(", ");
                    Code::BadRequest.with(format!("Give a comma-separated list from {names}."))
                })
        })
    }
}
