//! The fields of a raw tail's JSON document that come before its records.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{ingest::roots::Location, node::registrations::WorkRef};

/// Describes the session and the file that the records in `entries` come from.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TailHead {
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<WorkRef>,
    harness: String,
    pub(super) harness_session_id: String,
    path: String,
    /// The number of non-blank lines in the whole file.
    pub(super) total_lines: u64,
    /// Whether older records were left out.
    pub(super) truncated: bool,
}

impl TailHead {
    pub fn new(
        work_item: Option<WorkRef>,
        harness: &str,
        session: &str,
        location: &Location,
    ) -> Self {
        Self {
            work_item,
            harness: harness.into(),
            harness_session_id: session.into(),
            path: location.path().display().to_string(),
            total_lines: 0,
            truncated: false,
        }
    }

    /// Returns the document's JSON up to its first record.
    pub(super) fn opening(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec(self).expect("strings and numbers are written to memory");
        // Remove the closing brace, so that one more field can follow.
        json.pop();
        json.extend_from_slice(b",\"entries\":[");
        json
    }
}
