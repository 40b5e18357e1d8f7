//! Asks discovery for a full scan, after something has happened that may have hidden a change.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

const COMPLETE: u8 = 0;
/// A scan has run, and the refreshes that it scheduled may still be running.
const SCANNED: u8 = 1;
const REQUESTED: u8 = 2;

#[derive(Default)]
pub(super) struct Rescan(AtomicU8);

impl Rescan {
    /// Returns true if no earlier request is still being dealt with.
    pub fn request(&self) -> bool {
        self.0.swap(REQUESTED, SeqCst) == COMPLETE
    }

    /// Returns whether the catalog may be missing something.
    pub fn is_pending(&self) -> bool {
        self.0.load(SeqCst) != COMPLETE
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(SeqCst) == REQUESTED
    }

    /// Moves on by one step, and returns true if a scan must run now. Each poll calls this once.
    pub fn advance(&self) -> bool {
        let next = |state| {
            Some(if state == REQUESTED {
                SCANNED
            } else {
                COMPLETE
            })
        };
        self.0.fetch_update(SeqCst, SeqCst, next) == Ok(REQUESTED)
    }
}
