//! The `card` column of `archive_transcripts`: everything about a transcript except its entries.

use serde::{Deserialize, Serialize};

use super::{activity::StoredActivity, summary::StoredSummary, usage::is_zero};
use crate::{
    model::{EditedNames, limit_subagent_ids, limit_subagent_list},
    support::json::{UnknownFields, keep_unknown_fields},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct TranscriptMetadata {
    pub summary: StoredSummary,
    /// The facts from which the transcript's state is worked out each time it is read.
    pub activity: StoredActivity,
    /// The id of the top-level session, which is the transcript's own unless it is a subagent's.
    pub top: String,
    /// The directory in which the top-level session started.
    pub top_cwd: Option<String>,
    /// Pairs of the hash of a tool call's id and the subagent that the call started. They are kept
    /// here because the subagent is often known only after the call's entry has been stored.
    pub links: Vec<(u64, String)>,
    /// Says which files may have been edited. Release 0.1.0 does not give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited_names: Option<EditedNames>,
    /// The entries before this one were copied from another transcript.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub first_own_entry: u64,
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(TranscriptMetadata);

impl TranscriptMetadata {
    /// Shortens the two lists that grow with the number of subagents, so that the metadata of any
    /// session can be sent and stored.
    pub fn limit_subagents(&mut self) {
        const LINK_OVERHEAD_BYTES: usize = r#"[18446744073709551615,""]"#.len();
        let summary = &mut self.summary;
        let count = limit_subagent_ids(&mut summary.subagents);
        summary.subagent_count = summary.subagent_count.or(count);
        limit_subagent_list(&mut self.links, |(_, id)| id.len() + LINK_OVERHEAD_BYTES);
    }
}

/// Hashes the JSON of a transcript's metadata, so that a node can tell whether it has changed.
pub(crate) fn hash_metadata(json: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(json)
}
