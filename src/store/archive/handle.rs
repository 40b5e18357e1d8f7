//! The archive's settings, and the state that its readers, writers and background tasks share.

use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Notify};

use super::{notifier::ChangeNotifier, sessions::WorkspaceIndexes};
use crate::{
    model::{DigestCache, PriceTotal},
    store::{audit::Audit, db::Db},
    support::time::Period,
};

/// The workspace key under which a node stores its own transcripts. No workspace has this uid.
pub(crate) const KEPT: &str = "kept";

#[derive(Clone, Copy)]
pub(crate) struct ArchivePolicy {
    /// The most bytes that each pushed workspace may store.
    pub quota: u64,
    /// A transcript is removed when it has not grown for this many days.
    pub keep_days: Option<u32>,
    /// How long a working transcript may be silent before it is shown as stuck.
    pub stuck_after: Period,
    /// Whether stored entries are indexed for search.
    pub search: bool,
}

pub(crate) struct Archive {
    pub db: Db,
    pub(super) audit: Audit,
    pub(super) policy: ArchivePolicy,
    pub(super) notifier: ChangeNotifier,
    /// This is held while this process writes to the search index.
    pub(super) index_mutex: Mutex<()>,
    /// This wakes the indexing task after a write.
    pub(super) backlog_added: Notify,
    pub(super) indexes: WorkspaceIndexes,
    pub(super) digests: DigestCache,
    /// The prices of summaries that came without one, by their place and their number of tokens.
    pub(super) prices: Cache<(String, u64), PriceTotal>,
}
