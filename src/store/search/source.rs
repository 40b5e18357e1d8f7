//! Identifies a transcript in the search index. The ids are stored, so they must never change.

use xxhash_rust::xxh3::xxh3_64;

/// One transcript among all those that share an index.
#[derive(Clone)]
pub(crate) struct SearchSource {
    /// The workspace key under which the archive stores it, or empty for a node's own file.
    pub owner: String,
    pub session: String,
    /// The [`directory_key`](crate::model::directory_key) that its entries are indexed with.
    pub directory: u32,
}

impl SearchSource {
    /// The directory is left unset, since only the adding of entries needs it.
    pub fn new(owner: &str, session: &str) -> Self {
        Self {
            owner: owner.into(),
            session: session.into(),
            directory: 0,
        }
    }

    pub(super) fn id(&self) -> i64 {
        source_id(&self.owner, &self.session)
    }
}

pub(super) fn source_id(owner: &str, session: &str) -> i64 {
    xxh3_64(format!("{owner} {session}").as_bytes()).cast_signed()
}

pub(super) fn owner_id(owner: &str) -> i64 {
    source_id(owner, "")
}
