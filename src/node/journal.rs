//! Records which transcripts changed, and in what order.
//!
//! Every change gets the next sequence number. A consumer remembers the last number that it has
//! seen, and asks for what changed after it. Only a transcript's latest change is kept, so the
//! journal does not grow when a consumer is slow.

use std::collections::BTreeMap;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::ingest::roots::SessionId;

#[derive(Default)]
pub(super) struct Journal {
    changes: Mutex<Changes>,
    /// The latest sequence number. It is only changed while `changes` is locked.
    latest: watch::Sender<u64>,
}

/// The latest change of each transcript, indexed both ways.
#[derive(Default)]
struct Changes {
    by_sequence: BTreeMap<u64, SessionId>,
    by_id: HashMap<SessionId, u64>,
}

impl Journal {
    /// Records that a transcript changed, and wakes the consumers.
    pub fn record_change(&self, id: &SessionId) {
        let mut changes = self.changes.lock();
        let sequence = self.latest() + 1;
        if let Some(previous) = changes.by_id.insert(id.clone(), sequence) {
            changes.by_sequence.remove(&previous);
        }
        changes.by_sequence.insert(sequence, id.clone());
        self.latest.send_replace(sequence);
    }

    /// Returns the sequence number of the latest change, or 0 if there has been none.
    pub fn latest(&self) -> u64 {
        *self.latest.borrow()
    }

    /// Returns the transcripts that changed after the sequence number `seen`, oldest change first,
    /// and the number to pass next time.
    pub fn changes_since(&self, seen: u64) -> (Vec<SessionId>, u64) {
        let changes = self.changes.lock();
        let newer = changes.by_sequence.range(seen + 1..);
        (newer.map(|(_, id)| id.clone()).collect(), self.latest())
    }

    /// Returns whether anything has happened to the transcript since the node started.
    pub fn has_recorded(&self, id: &SessionId) -> bool {
        self.changes.lock().by_id.contains_key(id)
    }

    pub fn subscribe(&self) -> watch::Receiver<u64> {
        self.latest.subscribe()
    }

    /// Waits until there is a change after the sequence number `seen`.
    pub async fn wait_for_change(&self, seen: u64) {
        // The wait fails only if the sender is dropped, and `self` owns the sender.
        let _ = self.subscribe().wait_for(|latest| *latest > seen).await;
    }
}
