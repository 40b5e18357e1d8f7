//! The `stored` column of `archive_transcripts`: how much of a transcript the archive holds.

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredState {
    /// The current generation, which is the one written to most recently, comes last.
    #[serde(rename = "editions")]
    pub generations: Vec<Generation>,
    pub removed: Option<Removal>,
    /// Whether the archive acts on an update's `is_correction` and `replaces_usage`. This is set in
    /// a receipt, and is not stored.
    #[serde(skip)]
    pub accepts_corrections: bool,
    /// The [`hash_metadata`](super::hash_metadata) of what is stored, if that is known. This too is
    /// set in a receipt and is not stored, and a gateway does not pass it on.
    #[serde(skip)]
    pub metadata_hash: Option<u64>,
}

impl StoredState {
    pub fn next_generation(&self) -> u64 {
        self.generations
            .iter()
            .map(|generation| generation.number + 1)
            .max()
            .unwrap_or(0)
    }
}

/// One numbering of a transcript's entries. A new generation starts when the file is rewritten.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Generation {
    pub number: u64,
    pub epoch: String,
    /// How many of its entries are stored.
    pub total: u64,
    /// Identifies the bytes that the entries came from. Only nodes interpret it.
    #[serde(rename = "mark")]
    pub fingerprint: String,
    /// The position of its first entry in the workspace's feed.
    pub joined: u64,
}

/// Why a transcript's entries were removed.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Removal {
    /// An admin deleted it, so it is never stored again.
    Deleted,
    /// It passed the age limit. It is stored again if it grows.
    Expired,
}
