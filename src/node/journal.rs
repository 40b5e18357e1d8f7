//! Records which transcripts changed, and in what order.
//!
//! Every change gets the next sequence number. A consumer remembers the last number that it has
//! seen, and asks for what changed after it. Only a transcript's latest change is kept, so the
//! journal does not grow when a consumer is slow.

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
    /// This is in order. A change that a later one has replaced keeps its place for a while, with no
    /// id. A `BTreeMap` would take over twice the memory.
    by_sequence: Vec<(u64, Option<SessionId>)>,
    by_id: HashMap<SessionId, u64>,
}

impl Changes {
    fn push(&mut self, sequence: u64, id: &SessionId) {
        // An `insert` alone would keep the earlier key, which `record_removal` must replace.
        if let Some(previous) = self.by_id.remove(id) {
            let index = self.first_after(previous - 1);
            self.by_sequence[index].1 = None;
        }
        self.by_id.insert(id.clone(), sequence);
        self.by_sequence.push((sequence, Some(id.clone())));
        if self.by_sequence.len() > 2 * self.by_id.len() {
            self.by_sequence.retain(|(_, id)| id.is_some());
        }
    }

    fn first_after(&self, seen: u64) -> usize {
        self.by_sequence
            .partition_point(|(sequence, _)| *sequence <= seen)
    }
}

impl Journal {
    /// Records that a transcript changed, and wakes the consumers.
    pub fn record_change(&self, id: &SessionId) {
        let mut changes = self.changes.lock();
        let sequence = self.latest() + 1;
        changes.push(sequence, id);
        self.latest.send_replace(sequence);
    }

    /// Records a change under a new copy of the id. The original was allocated with the rest of the
    /// transcript, and would keep those pages of memory from going back to the system.
    pub fn record_removal(&self, id: &SessionId) {
        self.record_change(&id.as_str().parse().expect("it is already an id"));
    }

    /// Returns the sequence number of the latest change, or 0 if there has been none.
    pub fn latest(&self) -> u64 {
        *self.latest.borrow()
    }

    /// Returns the transcripts that changed after the sequence number `seen`, oldest change first,
    /// and the number to pass next time.
    pub fn changes_since(&self, seen: u64) -> (Vec<SessionId>, u64) {
        let changes = self.changes.lock();
        let newer = &changes.by_sequence[changes.first_after(seen)..];
        let ids = newer.iter().filter_map(|(_, id)| id.clone());
        (ids.collect(), self.latest())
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

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn each_changed_transcript_is_given_once_in_the_order_of_its_latest_change(
            names in prop::collection::vec("[a-f]", 0..60),
        ) {
            let ids: Vec<SessionId> = names.iter().map(|name| name.parse().unwrap()).collect();
            let journal = Journal::default();
            ids.iter().for_each(|id| journal.record_change(id));
            for seen in 0..=ids.len() {
                let latest = (seen..ids.len()).filter(|&n| !ids[n + 1..].contains(&ids[n]));
                let expected = latest.map(|n| ids[n].clone()).collect();
                prop_assert_eq!(journal.changes_since(seen as u64), (expected, ids.len() as u64));
            }
            prop_assert!(journal.changes.lock().by_sequence.len() <= 12);
        }
    }
}
