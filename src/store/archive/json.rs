//! Converts values to and from the JSON text that the archive stores.

use serde::{Serialize, de::DeserializeOwned};

use super::error::ArchiveError;
use crate::support::error::Result;

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON is written to memory")
}

pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text).map_err(ArchiveError::UnreadableJson)?)
}
