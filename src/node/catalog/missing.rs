//! Collects the transcripts whose files go missing at about the same time.
//!
//! A missing file may only have moved, and looking for it takes a look into every folder. So when
//! many go missing, one listing of all the folders serves them all.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Transcript;

/// Between two polls, this many are looked for at once, each by itself.
const MAX_SEARCHES_PER_POLL: usize = 16;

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
