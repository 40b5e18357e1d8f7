//! Which entries a caller asks for.

use std::{ops::RangeInclusive, time::Duration};

use super::{PAGE_LIMIT, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Newest,
    Before(u64),
    Since(u64),
    /// No entries: only where the end is.
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub anchor: Anchor,
    pub limit: Option<u64>,
    pub max_bytes: usize,
    pub types: Types,
    /// The epoch that the caller's position belongs to.
    pub epoch: Option<String>,
    /// How long a `Since` may wait for an entry.
    pub wait: Duration,
    /// Set by a follower that is woken by each change, and so need not look at the file first.
    pub following: bool,
}

impl Window {
    pub const MAX_BYTES: RangeInclusive<u64> = 2000..=u64::MAX;
    pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

    pub fn at(anchor: Anchor) -> Self {
        Self {
            anchor,
            limit: None,
            max_bytes: PAGE_LIMIT,
            types: Types::ALL,
            epoch: None,
            wait: Duration::ZERO,
            following: false,
        }
    }

    pub fn waits(&self) -> bool {
        matches!(self.anchor, Anchor::Since(_)) && !self.wait.is_zero()
    }
}
