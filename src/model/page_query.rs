//! A caller's request for a page of entries.

use std::{ops::RangeInclusive, time::Duration};

use super::{EntryTypes, MAX_PAGE_BYTES};
use crate::support::error::{Code, Result};

/// Where in a transcript or feed a page is taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    /// The page has the newest entries.
    Newest,
    /// The page has the entries just before this position.
    Before(u64),
    /// The page has the entries from this position on.
    Since(u64),
    /// The page has no entries, and only tells the caller the position of the end.
    End,
}

impl Anchor {
    /// Returns the anchor for the `since` and `before` parameters, of which at most one is allowed.
    pub fn from_parameters(since: Option<u64>, before: Option<u64>) -> Result<Self> {
        match (since, before) {
            (Some(_), Some(_)) => {
                Err(Code::BadRequest.with("`since` and `before` do not go together; give one."))
            }
            (Some(since), None) => Ok(Self::Since(since)),
            (None, Some(before)) => Ok(Self::Before(before)),
            (None, None) => Ok(Self::Newest),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct PageQuery {
    pub anchor: Anchor,
    /// The maximum number of entries.
    pub limit: Option<u64>,
    /// The maximum size of the page's JSON.
    pub max_bytes: usize,
    pub types: EntryTypes,
    /// The epoch that the caller's position belongs to.
    pub epoch: Option<String>,
    /// How long a query with [`Anchor::Since`] may wait for a new entry.
    pub wait: Duration,
    /// True if the caller is woken by each change, so the file need not be refreshed before
    /// reading.
    pub following: bool,
    /// True if the page is for a stream, which needs the position of each entry.
    pub streaming: bool,
}

impl PageQuery {
    /// The values that a caller may give for `maxBytes`.
    pub const MAX_BYTES_RANGE: RangeInclusive<u64> = 2000..=u64::MAX;
    pub const MAX_WAIT: Duration = Duration::from_secs(60);

    /// Returns a query for entries of all types at `anchor`, with no limit and no wait.
    pub fn at(anchor: Anchor) -> Self {
        Self {
            anchor,
            limit: None,
            max_bytes: MAX_PAGE_BYTES,
            types: EntryTypes::ALL,
            epoch: None,
            wait: Duration::ZERO,
            following: false,
            streaming: false,
        }
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let mut query = Vec::new();
        match self.anchor {
            Anchor::Newest => {}
            Anchor::Before(before) => query.push(("before", before.to_string())),
            Anchor::Since(since) => query.push(("since", since.to_string())),
            // The public API has no such parameter. It is used only between services.
            Anchor::End => query.push(("end", "true".into())),
        }
        if let Some(limit) = self.limit {
            query.push(("limit", limit.to_string()));
        }
        if self.max_bytes < MAX_PAGE_BYTES {
            query.push(("maxBytes", self.max_bytes.to_string()));
        }
        if self.types != EntryTypes::ALL {
            query.push(("types", self.types.to_string()));
        }
        if let Some(epoch) = &self.epoch {
            query.push(("epoch", epoch.clone()));
        }
        if self.waits() {
            query.push(("wait", self.wait.as_secs_f64().to_string()));
        }
        query
    }

    /// Returns whether the reader should wait for a new entry if there is none yet.
    pub fn waits(&self) -> bool {
        matches!(self.anchor, Anchor::Since(_)) && !self.wait.is_zero()
    }
}
