//! Collects the transcripts whose files go missing at about the same time.
//!
//! A missing file may only have moved, and looking for it takes a look into every folder. So when
//! many go missing, one listing of all the folders serves them all.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering},
};

use parking_lot::Mutex;

use super::{Catalog, Transcript};
use crate::support::{error::Result, platform};

/// Between two polls, this many are looked for at once, each by itself.
const MAX_SEARCHES_PER_POLL: usize = 16;
/// After this many are removed together, their memory is given back to the system.
const MANY_REMOVED: usize = 100;

#[derive(Default)]
pub(super) struct MissingFiles(Mutex<SincePoll>);

#[derive(Default)]
struct SincePoll {
    searches: usize,
    postponed: Vec<Arc<Transcript>>,
}

impl MissingFiles {
    /// Returns true if the transcript is left to the next poll.
    pub fn postpone_if_many(&self, transcript: &Arc<Transcript>) -> bool {
        let mut since_poll = self.0.lock();
        since_poll.searches += 1;
        let is_one_of_many = since_poll.searches > MAX_SEARCHES_PER_POLL;
        if is_one_of_many {
            since_poll.postponed.push(transcript.clone());
        }
        is_one_of_many
    }

    /// Returns whether any further missing file will be left to the next poll.
    pub fn are_many(&self) -> bool {
        self.0.lock().searches >= MAX_SEARCHES_PER_POLL
    }

    pub fn take_postponed(&self) -> Vec<Arc<Transcript>> {
        std::mem::take(&mut *self.0.lock()).postponed
    }
}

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
