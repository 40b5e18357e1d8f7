//! Prices the transcripts that were indexed while the table of prices was still loading.
//!
//! Loading the table takes longer than indexing most files, and entries need no price. So at the
//! start an index is published without its price, and again once the table is there. Until then the
//! index is not saved, and so its tables stay in memory.

use std::sync::Arc;

use super::{Catalog, Transcript, indexing::IndexHistory};
use crate::{ingest::roots::SessionId, model::Prices, support::error::Result};

impl Catalog {
    /// Returns true if the transcript will be priced later. A complete list has every price, so
    /// nothing is postponed after the first pass.
    pub(super) fn postpone_price(&self, transcript: &Transcript) -> bool {
        // With the lock taken first, whoever finds the table loaded also finds every id.
        let mut unpriced = self.unpriced.lock();
        let is_postponed = Prices::is_loading() && self.is_indexing();
        if is_postponed {
            unpriced.insert(transcript.id().clone());
        }
        is_postponed
    }

    /// Completes the prices as soon as that is possible, since the first pass can take long.
    pub(super) async fn complete_prices_when_loaded(self: Arc<Self>) -> Result<()> {
        tokio::task::spawn_blocking(Prices::wait_until_loaded).await?;
        self.complete_prices().await
    }

    pub(super) async fn complete_prices(self: &Arc<Self>) -> Result<()> {
        let next = || self.unpriced.lock().iter().next().cloned();
        while let Some(id) = next() {
            self.complete_price(&id).await?;
        }
        Ok(())
    }

    /// Waits until the transcript's snapshot has its whole price.
    pub async fn complete_price(self: &Arc<Self>, id: &SessionId) -> Result<()> {
        if !self.unpriced.lock().contains(id) {
            return Ok(());
        }
        // This comes before the lock, so that the transcript's entries can be read meanwhile.
        tokio::task::spawn_blocking(Prices::wait_until_loaded).await?;
        if let Some(transcript) = self.get(id.as_str()) {
            self.publish_price(transcript).await?;
        }
        self.unpriced.lock().remove(id);
        Ok(())
    }

    async fn publish_price(self: &Arc<Self>, transcript: Arc<Transcript>) -> Result<()> {
        let mut guard = transcript.index_state.clone().write_owned().await;
        let catalog = self.clone();
        let publish = move || {
            let state = &mut *guard;
            if let (Some(header), Some(tables)) = (&mut state.header, &mut state.tables) {
                Arc::make_mut(header).complete_price(tables);
                catalog.publish(&transcript, header, IndexHistory::Continued);
            }
        };
        Ok(tokio::task::spawn_blocking(publish).await?)
    }
}
