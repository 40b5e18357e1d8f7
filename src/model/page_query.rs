//! Which entries a caller asks for.

use std::{ops::RangeInclusive, time::Duration};

use super::{EntryTypes, PAGE_LIMIT};
use crate::support::error::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Newest,
    Before(u64),
    Since(u64),
    /// No entries: only where the end is.
    End,
}

impl Anchor {
    pub fn of(since: Option<u64>, before: Option<u64>) -> Result<Self> {
        match (since, before) {
            (Some(_), Some(_)) => {
                Err(Code::BadRequest.with("`since` and `before` do not go together; give one."))
            }
            _ => Ok(since
                .map(Self::Since)
                .or(before.map(Self::Before))
                .unwrap_or(Self::Newest)),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct PageQuery {
    pub anchor: Anchor,
    pub limit: Option<u64>,
    pub max_bytes: usize,
    pub types: EntryTypes,
    /// The epoch that the caller's position belongs to.
    pub epoch: Option<String>,
    /// How long a `Since` may wait for an entry.
    pub wait: Duration,
    /// Set by a follower that is woken by each change, and so need not look at the file first.
    pub following: bool,
    /// Set by a stream, which needs each line's position.
    pub streaming: bool,
}

impl PageQuery {
    pub const MAX_BYTES: RangeInclusive<u64> = 2000..=u64::MAX;
    pub const MAX_WAIT: Duration = Duration::from_secs(60);

    pub fn at(anchor: Anchor) -> Self {
        Self {
            anchor,
            limit: None,
            max_bytes: PAGE_LIMIT,
            types: EntryTypes::ALL,
            epoch: None,
            wait: Duration::ZERO,
            following: false,
            streaming: false,
        }
    }

    /// The query that asks another service for this window. `End` has no public spelling.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let anchor = match self.anchor {
            Anchor::Newest => None,
            Anchor::Before(before) => Some(("before", before.to_string())),
            Anchor::Since(since) => Some(("since", since.to_string())),
            Anchor::End => Some(("end", "true".into())),
        };
        let others = [
            self.limit.map(|limit| ("limit", limit.to_string())),
            (self.max_bytes < PAGE_LIMIT).then(|| ("maxBytes", self.max_bytes.to_string())),
            (self.types != EntryTypes::ALL).then(|| ("types", self.types.to_string())),
            self.epoch.clone().map(|epoch| ("epoch", epoch)),
            self.waits()
                .then(|| ("wait", self.wait.as_secs_f64().to_string())),
        ];
        anchor
            .into_iter()
            .chain(others.into_iter().flatten())
            .collect()
    }

    pub fn waits(&self) -> bool {
        matches!(self.anchor, Anchor::Since(_)) && !self.wait.is_zero()
    }
}
