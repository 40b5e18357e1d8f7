//! A limit that many callers share, and that no one of them can use up.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Hands out units of something scarce, such as connections or bytes, in the order of asking.
///
/// A request first waits for its own key's share, and only then joins the common queue. So however
/// many requests one key makes, another key waits behind no more than one share of them.
pub(crate) struct FairLimit {
    total: Arc<Semaphore>,
    per_key: usize,
    shares: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// Units that have been handed out. Dropping it gives them back.
pub(crate) struct FairPermit {
    share: OwnedSemaphorePermit,
    total: OwnedSemaphorePermit,
}

impl FairLimit {
    pub fn new(total: usize, per_key: usize) -> Self {
        Self {
            total: Semaphore::new(total).into(),
            per_key,
            shares: Mutex::default(),
        }
    }

    /// Waits for `units`. A request for more than one key's share gets that whole share.
    pub async fn acquire(&self, key: &str, units: usize) -> FairPermit {
        const NEVER_CLOSED: &str = "the semaphores are never closed";
        let units = units.min(self.per_key) as u32;
        let share = self.share(key).acquire_many_owned(units).await;
        let total = self.total.clone().acquire_many_owned(units).await;
        FairPermit {
            share: share.expect(NEVER_CLOSED),
            total: total.expect(NEVER_CLOSED),
        }
    }

    /// Like [`acquire`](Self::acquire), but returns `None` if it would have to wait.
    pub fn try_acquire(&self, key: &str, units: usize) -> Option<FairPermit> {
        let units = units.min(self.per_key) as u32;
        Some(FairPermit {
            share: self.share(key).try_acquire_many_owned(units).ok()?,
            total: self.total.clone().try_acquire_many_owned(units).ok()?,
        })
    }

    fn share(&self, key: &str) -> Arc<Semaphore> {
        let mut shares = self.shares.lock();
        if let Some(share) = shares.get(key).and_then(Weak::upgrade) {
            return share;
        }
        // Remove unused shares only when the map would grow, which keeps inserts cheap.
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| share.strong_count() > 0);
        }
        let share = Arc::new(Semaphore::new(self.per_key));
        shares.insert(key.into(), Arc::downgrade(&share));
        share
    }
}

impl FairPermit {
    /// Gives back whatever the permit holds beyond `units`.
    pub fn shrink_to(&mut self, units: usize) {
        let excess = self.share.num_permits().saturating_sub(units);
        drop(self.share.split(excess));
        drop(self.total.split(excess));
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn one_key_cannot_take_everything() {
        let limit = FairLimit::new(10, 7);
        let mut greedy = limit.try_acquire("greedy", 100).unwrap();
        assert!(limit.try_acquire("greedy", 1).is_none());
        assert!(limit.try_acquire("other", 4).is_none());
        assert!(limit.try_acquire("other", 3).is_some());
        greedy.shrink_to(2);
        assert!(limit.try_acquire("greedy", 5).is_some());
    }

    #[test]
    fn a_key_does_not_wait_behind_the_backlog_of_another() {
        let limit = FairLimit::new(1, 1);
        let running = limit.try_acquire("greedy", 1);
        let mut backlog: Vec<_> = (0..5)
            .map(|_| Box::pin(limit.acquire("greedy", 1)))
            .collect();
        for waiting in &mut backlog {
            assert!(waiting.now_or_never().is_none());
        }
        let mut other = pin!(limit.acquire("other", 1));
        assert!(other.as_mut().now_or_never().is_none());
        drop(running);
        assert!(backlog[0].as_mut().now_or_never().is_none());
        assert!(other.now_or_never().is_some());
    }
}
