//! What transcripts must have in common for every filter to treat them alike.

use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SessionGroup {
    pub runtime: Arc<str>,
    pub cwd: Option<Arc<str>>,
    /// The index holds the project that the records show. A view replaces it with its caller's.
    pub project: Option<Arc<str>>,
    /// The hash of the URL of the repository, if the harness records that.
    pub repository: Option<u64>,
    pub level: Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Top,
    /// A subagent that is listed at the top level, because its parent is gone.
    Orphan,
    Subagent,
}

impl SessionGroup {
    pub fn is_listed(&self) -> bool {
        self.level != Level::Subagent
    }

    pub(super) fn directory_key(&self) -> u32 {
        directory_key(&self.runtime, self.cwd.as_deref())
    }
}

/// Stands for a runtime's sessions in one directory. The search index stores it with each entry, so
/// the way in which it is computed must not change.
pub(crate) fn directory_key(runtime: &str, cwd: Option<&str>) -> u32 {
    let cwd = cwd.unwrap_or_default();
    xxh3_64_with_seed(cwd.as_bytes(), xxh3_64(runtime.as_bytes())) as u32
}
