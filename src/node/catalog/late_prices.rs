//! Prices the transcripts that were indexed while the table of prices was still loading.
//!
//! Loading the table takes longer than indexing most files, and entries need no price. So at the
//! start an index is published without its price, and is refreshed once the table is there. That
//! happens before the first pass ends, and before a summary is served by its id.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Catalog;
use crate::{ingest::roots::SessionId, model::Prices, support::error::Result};

pub(super) struct LatePrices {
    /// This is `None` once no more transcripts may be postponed.
    postponed: Mutex<Option<HashSet<SessionId>>>,
    completed: OnceCell<()>,
}

impl LatePrices {
    pub fn new() -> Self {
        Self {
            postponed: Mutex::new(Some(HashSet::default())),
            completed: OnceCell::new(),
        }
    }

    /// Returns true if the transcript will be refreshed later, so that it need not be priced now.
    pub fn postpone(&self, id: &SessionId) -> bool {
        let mut postponed = self.postponed.lock();
        let ids = postponed.as_mut().filter(|_| Prices::is_loading());
        ids.map(|ids| ids.insert(id.clone())).is_some()
    }
}

impl Catalog {
    /// Completes the prices as soon as that is possible, since the first pass can take long.
    pub(super) async fn complete_prices_when_loaded(self: Arc<Self>) -> Result<()> {
        tokio::task::spawn_blocking(Prices::wait_until_loaded).await?;
        self.complete_prices().await
    }

    /// After this, every snapshot has its whole price.
    pub async fn complete_prices(self: &Arc<Self>) -> Result<()> {
        if self.late_prices.completed.initialized() {
            return Ok(());
        }
        // The work has its own task, so that a caller who disconnects leaves nothing half done.
        let catalog = self.clone();
        let complete_once = async move {
            let completed = &catalog.late_prices.completed;
            completed.get_or_init(|| catalog.refresh_postponed()).await;
        };
        Ok(tokio::spawn(complete_once).await?)
    }

    async fn refresh_postponed(self: &Arc<Self>) {
        let postponed = &self.late_prices.postponed;
        if postponed.lock().as_ref().is_some_and(|ids| !ids.is_empty()) {
            // A refresh would wait too, but it would keep readers of entries out meanwhile.
            _ = tokio::task::spawn_blocking(Prices::wait_until_loaded).await;
        }
        let ids = postponed.lock().take().unwrap_or_default();
        for transcript in ids.iter().filter_map(|id| self.get(id.as_str())) {
            // The update that postponed it may not have published its snapshot yet.
            drop(transcript.index_state.read().await);
            self.refresh_or_log(&transcript).await;
        }
    }
}
