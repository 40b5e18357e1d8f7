//! Hashes of the ids that harnesses give to records, messages and tool calls.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The hash of an id. Keys are stored in checkpoints, so the way they are computed must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
// Without padding, a map from keys to 32-bit positions takes a quarter less memory.
#[repr(Rust, packed(4))]
pub(crate) struct Key(pub u64);

impl Key {
    pub fn of(id: impl AsRef<str>) -> Self {
        Self(xxh3_64(id.as_ref().as_bytes()))
    }

    /// Returns the key of the record that holds a call's edits, where its result does not.
    pub fn for_edits_of(call: &str) -> Option<Self> {
        Self::for_part("edits", call)
    }

    /// Returns the key of one of several parts that share an id, or `None` if the id is empty.
    /// `role` tells those parts apart, as `"call"` and `"result"` do.
    pub(super) fn for_part(role: &str, id: &str) -> Option<Self> {
        if id.is_empty() {
            return None;
        }
        Some(Self(xxh3_64_with_seed(id.as_bytes(), Self::of(role).0)))
    }
}
