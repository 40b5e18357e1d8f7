//! The state of the search index that its indexer shares with requests.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::{
    store::{db::DbError, search::Index},
    support::error::Error,
};

#[derive(Default)]
pub(in crate::node) struct SearchState {
    /// This is `None` until the index is opened, and after a corrupt index is closed.
    pub(super) index: RwLock<Option<Index>>,
    /// Whether the indexer has worked through the backlog that it started with.
    pub(super) caught_up: AtomicBool,
    /// Whether the indexer must delete the index and build it again.
    pub(super) is_corrupt: AtomicBool,
    /// Wakes an idle indexer when `is_corrupt` is set.
    pub(super) corruption_found: tokio::sync::Notify,
}

impl SearchState {
    pub fn index(&self) -> Option<Index> {
        self.index.read().clone()
    }

    pub fn is_caught_up(&self) -> bool {
        self.caught_up.load(Ordering::SeqCst)
    }

    /// Returns whether the error shows that the index is corrupt, and if so asks for a rebuild.
    pub fn rebuild_if_corrupt(&self, error: &Error) -> bool {
        let is_corrupt = matches!(error.downcast_ref(), Some(DbError::Corrupt));
        if is_corrupt {
            self.is_corrupt.store(true, Ordering::SeqCst);
            self.corruption_found.notify_one();
        }
        is_corrupt
    }
}
