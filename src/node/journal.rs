//! Which transcripts changed, in order. Each is listed once, so a slow reader costs nothing.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::ingest::roots::SessionId;

#[derive(Default)]
pub(super) struct Journal {
    changes: Mutex<(BTreeMap<u64, SessionId>, HashMap<SessionId, u64>)>,
    latest: watch::Sender<u64>,
}

impl Journal {
    pub fn touch(&self, id: &SessionId) {
        let (in_order, by_id) = &mut *self.changes.lock();
        let next = self.latest() + 1;
        if let Some(earlier) = by_id.insert(id.clone(), next) {
            in_order.remove(&earlier);
        }
        in_order.insert(next, id.clone());
        self.latest.send_replace(next);
    }

    pub fn latest(&self) -> u64 {
        *self.latest.borrow()
    }

    /// What changed after `seen`, and what to pass next time.
    pub fn since(&self, seen: u64) -> (Vec<SessionId>, u64) {
        let changes = self.changes.lock();
        (
            changes
                .0
                .range(seen + 1..)
                .map(|(_, id)| id.clone())
                .collect(),
            self.latest(),
        )
    }

    pub fn subscribe(&self) -> watch::Receiver<u64> {
        self.latest.subscribe()
    }

    pub async fn passes(&self, seen: u64) {
        let _ = self
            .latest
            .subscribe()
            .wait_for(|latest| *latest > seen)
            .await;
    }
}
