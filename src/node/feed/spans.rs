//! A feed's list of spans, and the rules by which it grows. No I/O.

use std::{collections::HashMap, sync::Arc};

use crate::{ingest::roots::SessionId, node::catalog::Span, support::time::Time};

/// A transcript as it was when the feed began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Baseline {
    pub entries: u64,
    pub bytes: u64,
    pub updated: Option<Time>,
}

impl Baseline {
    /// Bookkeeping adds bytes but no entries, and a new release may find more entries in the same bytes.
    fn differs(&self, now: &Self) -> bool {
        self.updated != now.updated || (self.entries != now.entries && self.bytes != now.bytes)
    }
}

struct Member {
    epoch: Arc<str>,
    /// How many of its entries have positions.
    placed: u64,
    /// The position of its first entry.
    joined: u64,
}

#[derive(Default)]
pub(super) struct Spans {
    pub epoch: String,
    /// Their positions run on from 0 with no break.
    spans: Vec<(SessionId, Span)>,
    members: HashMap<SessionId, Member>,
    pub baselines: HashMap<SessionId, Baseline>,
}

impl Spans {
    pub fn new(epoch: String) -> Self {
        Self {
            epoch,
            ..Self::default()
        }
    }

    pub fn total(&self) -> u64 {
        self.spans.last().map_or(0, |(_, span)| span.positions.end)
    }

    /// Where the session with the newest entry joined.
    pub fn floor(&self) -> u64 {
        self.spans
            .last()
            .map_or(0, |(session, _)| self.members[session].joined)
    }

    pub fn at(&self, position: u64) -> (SessionId, Span) {
        self.spans[self
            .spans
            .partition_point(|(_, span)| span.positions.end <= position)]
        .clone()
    }

    /// The sessions that added entries last, the latest first.
    pub fn recent(&self) -> Vec<SessionId> {
        let mut recent = Vec::new();
        for (session, _) in self.spans.iter().rev().take(16) {
            if !recent.contains(session) {
                recent.push(session.clone());
            }
        }
        recent
    }

    pub fn placed(&self, session: &SessionId) -> u64 {
        self.members.get(session).map_or(0, |member| member.placed)
    }

    pub fn may_gain(&self, session: &SessionId, now: &Baseline) -> bool {
        now.entries > 0
            && (self.members.contains_key(session)
                || self
                    .baselines
                    .get(session)
                    .is_none_or(|then| then.differs(now)))
    }

    /// The entries of `whole` that have no position yet, placed from `position` on.
    pub fn gain(&self, session: &SessionId, whole: &Span, position: u64) -> Option<Span> {
        let first = self
            .members
            .get(session)
            .filter(|member| member.epoch == whole.epoch)
            .map_or(0, |member| member.placed);
        let entries = whole
            .entries()
            .end
            .checked_sub(first)
            .filter(|entries| *entries > 0)?;
        Some(Span {
            epoch: whole.epoch.clone(),
            positions: position..position + entries,
            first,
        })
    }

    /// The span to store for `next`: the last one made longer, if `next` goes on from it.
    pub fn merged(&self, session: &SessionId, next: Span) -> Span {
        match self.spans.last() {
            Some((last_session, last))
                if last_session == session
                    && last.epoch == next.epoch
                    && last.positions.end == next.positions.start =>
            {
                Span {
                    positions: last.positions.start..next.positions.end,
                    ..last.clone()
                }
            }
            _ => next,
        }
    }

    pub fn push(&mut self, session: SessionId, span: Span) {
        self.spans
            .pop_if(|(_, last)| last.positions.start == span.positions.start);
        let joined = self
            .members
            .get(&session)
            .filter(|_| span.first > 0)
            .map_or(span.positions.start, |member| member.joined);
        self.members.insert(
            session.clone(),
            Member {
                epoch: span.epoch.clone(),
                placed: span.entries().end,
                joined,
            },
        );
        self.spans.push((session, span));
    }
}
