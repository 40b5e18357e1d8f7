//! The state of the search index that its indexer shares with requests.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::{
    store::{db::DbError, search::Index},
    support::error::Error,
};

#[derive(Default)]
pub(in crate::node) struct Search {
    /// `None` until it is opened, and while it is made again.
    pub(super) index: RwLock<Option<Index>>,
    pub(super) caught_up: AtomicBool,
    pub(super) is_corrupt: AtomicBool,
    pub(super) wake: tokio::sync::Notify,
}

impl Search {
    pub fn index(&self) -> Option<Index> {
        self.index.read().clone()
    }

    pub fn is_caught_up(&self) -> bool {
        self.caught_up.load(Ordering::SeqCst)
    }

    /// If the error shows that the index is corrupt, asks the indexer to rebuild it and returns true.
    pub fn rebuild_if_corrupt(&self, error: &Error) -> bool {
        let is_corrupt = matches!(error.downcast_ref(), Some(DbError::Corrupt));
        if is_corrupt {
            self.is_corrupt.store(true, Ordering::SeqCst);
            self.wake.notify_one();
        }
        is_corrupt
    }
}
