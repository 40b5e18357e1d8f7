//! Memories, which are the notes that a harness keeps for itself between sessions.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::is_default;
use crate::support::{
    json::{UnknownFields, keep_unknown_fields},
    time::Time,
};

/// A note that the harness keeps for itself.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Memory {
    /// The project's folder and the note's file name, joined by `/`.
    pub id: String,
    pub scope: String,
    pub content: String,
    pub updated: Time,
    /// If the note was shortened, its full size in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Memory);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Memories {
    pub entries: Vec<Memory>,
    /// True if some notes were left out to keep within the size limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: bool,
}
