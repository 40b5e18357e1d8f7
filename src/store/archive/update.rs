//! What a node hands to an archive, and what the archive answers.
//!
//! A node remembers nothing about what it has sent. The receipt tells it where to continue.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::format::{StoredResponse, StoredState, TranscriptMetadata};
use crate::support::time::Time;

/// An entry whose JSON is longer than this is shortened.
pub(crate) const MAX_STORED_ENTRY_BYTES: usize = 4 << 20;
pub(crate) const MAX_TRANSCRIPTS_IN_A_BATCH: usize = 500;

/// Updates that are stored in one transaction.
pub(crate) struct UpdateBatch {
    /// When it was sent, by the node's clock. It is `None` while it is still on that node.
    pub sent: Option<Time>,
    /// Transcripts that have no update here, but whose stored state the node wants in the receipt.
    pub asks: Vec<String>,
    pub updates: Vec<TranscriptUpdate>,
}

/// What one transcript has gained. It is stored whole or not at all.
pub(crate) struct TranscriptUpdate {
    pub metadata: TranscriptMetadata,
    /// The number of the generation that the entries belong to.
    pub generation: u64,
    /// That generation's total and fingerprint in the last receipt, or `None` if it is new. If
    /// either has changed since, the update is ignored.
    pub after: Option<(u64, String)>,
    /// Identifies the bytes that the entries came from.
    pub fingerprint: String,
    /// The epoch under which the node serves these entries from their file. It is set only for the
    /// node's own archive, so that a client keeps its place when the file is deleted.
    pub epoch: Option<String>,
    /// Whether the entries are a new version's reading of records that were sent before. The feed
    /// has had those already, so these do not join it.
    pub is_correction: bool,
    /// Whether `responses` replaces all of the transcript's stored responses.
    pub replaces_usage: bool,
    /// Each entry's JSON, in the form that the public API gives it.
    pub entries: Vec<Box<RawValue>>,
    pub responses: Vec<StoredResponse>,
}

/// The stored state of each transcript that a batch named, by its id.
pub(crate) type Receipt = BTreeMap<String, StoredState>;
