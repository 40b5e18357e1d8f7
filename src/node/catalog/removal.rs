//! Removes the missing transcripts that a listing of every folder did not find elsewhere.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering},
};

use super::{Catalog, Transcript};
use crate::support::{error::Result, platform};

/// After this many are removed together, their memory is given back to the system.
const MANY_REMOVED: usize = 100;

impl Catalog {
    /// Deals with missing transcripts once every folder has been listed. It takes them in turn, so
    /// that the refreshes of live sessions do not queue behind them.
    pub(super) async fn remove_or_refresh(
        self: Arc<Self>,
        mut missing: Vec<Arc<Transcript>>,
    ) -> Result<()> {
        let catalog = self.clone();
        // Most are gone, and handing each to a thread would take longer than removing it.
        let remaining = tokio::task::spawn_blocking(move || {
            let count = missing.len();
            missing.retain(|transcript| {
                let _searched = SearchedFor::mark(transcript);
                // A panic over one transcript must not keep the others from being removed.
                let remove = AssertUnwindSafe(|| catalog.remove_if_gone(transcript));
                !catch_unwind(remove).unwrap_or(false)
            });
            if count - missing.len() >= MANY_REMOVED {
                platform::release_free_memory();
            }
            missing
        });
        for transcript in remaining.await? {
            let _searched = SearchedFor::mark(&transcript);
            self.refresh_or_log(&transcript).await;
        }
        Ok(())
    }

    /// Removes a transcript whose files are gone, unless its index is in use. Returns whether it has
    /// been removed.
    fn remove_if_gone(&self, transcript: &Arc<Transcript>) -> bool {
        let Ok(mut state) = transcript.index_state.try_write() else {
            return false;
        };
        if !state.deleted && matches!(self.open(transcript), Ok(None)) {
            self.mark_deleted(transcript, &mut state);
        }
        state.deleted
    }
}

/// While this is held, a transcript whose file is missing is not looked for again.
struct SearchedFor<'a>(&'a Transcript);

impl<'a> SearchedFor<'a> {
    fn mark(transcript: &'a Transcript) -> Self {
        transcript.was_searched_for.store(true, Ordering::SeqCst);
        Self(transcript)
    }
}

impl Drop for SearchedFor<'_> {
    fn drop(&mut self) {
        self.0.was_searched_for.store(false, Ordering::SeqCst);
    }
}
