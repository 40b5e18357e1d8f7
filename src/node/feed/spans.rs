//! A feed's list of spans, and the rules by which the list grows. This file does no I/O.
//!
//! A span maps a run of feed positions to a run of one transcript's entries. An entry is "placed"
//! once it has a position.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use crate::{
    ingest::roots::SessionId,
    node::catalog::{IndexSnapshot, Span, WholeSpan},
    support::time::Time,
};

/// How many of the newest spans are examined to find the recently active sessions.
const RECENT_SPANS: usize = 16;

/// A transcript as it was when the feed began. The transcript stays out of the feed until it
/// changes from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Baseline {
    pub entries: u64,
    pub bytes: u64,
    pub updated: Option<Time>,
}

impl Baseline {
    pub fn of(snapshot: &IndexSnapshot) -> Self {
        Self {
            entries: snapshot.header.facts.total,
            bytes: snapshot.header.fingerprint.len(),
            updated: snapshot.header.facts.updated,
        }
    }

    /// Returns whether the session has been active since the baseline. Neither count shows that
    /// alone: a harness's bookkeeping adds bytes but no entries, and a new release of loggia may
    /// find other entries, with other times, in the same bytes.
    fn has_changed(&self, snapshot: &IndexSnapshot) -> bool {
        let now = Self::of(snapshot);
        let facts = &snapshot.header.facts;
        // A baseline does not say which numbering it was taken with, so it may be the first.
        if facts.is_renumbered_since(1, self.bytes) {
            return facts.last_entry_offset >= self.bytes
                || (self.bytes != now.bytes && self.updated != now.updated);
        }
        self.updated != now.updated || (self.entries != now.entries && self.bytes != now.bytes)
    }
}

/// A transcript that has entries in the feed.
pub(super) struct Member {
    pub epoch: Arc<str>,
    /// How many of the transcript's entries have positions.
    pub placed_entries: u64,
    /// The position of the transcript's first entry.
    pub joined_at: u64,
}

#[derive(Default)]
pub(super) struct Spans {
    pub epoch: String,
    /// The spans in order. The positions between two of them belonged to spans that were pruned.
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

    /// Returns the number of positions that have been given out.
    pub fn total(&self) -> u64 {
        self.spans.last().map_or(0, |(_, span)| span.positions.end)
    }

    /// Returns the position at which the session with the newest entry joined the feed.
    pub fn current_session_start(&self) -> u64 {
        self.spans
            .last()
            .map_or(0, |(session, _)| self.members[session].joined_at)
    }

    /// Returns the span that holds `position`, which must be less than the total. If that span was
    /// pruned, it returns the positions around it that are in no span.
    pub fn span_at(&self, position: u64) -> Result<&(SessionId, Span), Range<u64>> {
        let index = self
            .spans
            .partition_point(|(_, span)| span.positions.end <= position);
        let next_start = self.spans[index].1.positions.start;
        if next_start <= position {
            return Ok(&self.spans[index]);
        }
        let earlier = self.spans[..index].last();
        Err(earlier.map_or(0, |(_, span)| span.positions.end)..next_start)
    }

    /// Returns how many spans each session has, but for the session of the last span, which is never
    /// pruned because it says where the feed ends.
    pub fn prunable_spans(&self) -> HashMap<SessionId, usize> {
        let mut counts = HashMap::new();
        for (session, _) in &self.spans {
            *counts.entry(session.clone()).or_default() += 1;
        }
        self.spans.last().and_then(|(last, _)| counts.remove(last));
        counts
    }

    pub fn last_session(&self) -> Option<SessionId> {
        self.spans.last().map(|(session, _)| session.clone())
    }

    pub fn member(&self, session: &SessionId) -> Option<&Member> {
        self.members.get(session)
    }

    pub fn remove_spans_of(&mut self, sessions: &HashSet<SessionId>) {
        self.spans
            .retain(|(session, _)| !sessions.contains(session));
        self.spans.shrink_to_fit();
    }

    /// Restores a session that has no spans, because they were pruned.
    pub fn add_pruned(&mut self, session: SessionId, member: Member) {
        self.members.insert(session, member);
    }

    /// Returns the sessions that added entries most recently, the latest first.
    pub fn recent_sessions(&self) -> Vec<SessionId> {
        let mut recent = Vec::new();
        for (session, _) in self.spans.iter().rev().take(RECENT_SPANS) {
            if !recent.contains(session) {
                recent.push(session.clone());
            }
        }
        recent
    }

    pub fn placed_entries(&self, session: &SessionId) -> u64 {
        self.members
            .get(session)
            .map_or(0, |member| member.placed_entries)
    }

    /// Returns false if the transcript is empty, or has been idle since before the feed began.
    pub fn may_have_new_entries(&self, session: &SessionId, now: &IndexSnapshot) -> bool {
        if now.header.facts.total == 0 {
            return false;
        }
        if self.members.contains_key(session) {
            return true;
        }
        self.baselines
            .get(session)
            .is_none_or(|baseline| baseline.has_changed(now))
    }

    /// Returns a span, starting at `position`, for the entries that have no position yet.
    pub fn unplaced_span(
        &self,
        session: &SessionId,
        whole: &WholeSpan,
        position: u64,
    ) -> Option<Span> {
        let WholeSpan {
            span: whole,
            renumbered,
        } = whole;
        let first = match self.members.get(session) {
            Some(member) if member.epoch == whole.epoch => member.placed_entries,
            // A rewritten transcript joins again from its first entry. One that was only renumbered
            // by an upgrade goes on after what the feed has already had.
            Some(_) => *renumbered,
            None => 0,
        };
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

    /// Returns the span to store for `next`. That is the last span made longer if `next` continues
    /// it, and otherwise `next` itself.
    pub fn merge_with_last(&self, session: &SessionId, next: Span) -> Span {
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

    /// Appends a span. If it starts where the last span does, it replaces that span.
    pub fn push(&mut self, session: SessionId, span: Span) {
        self.spans
            .pop_if(|(_, last)| last.positions.start == span.positions.start);
        let joined_at = self
            .members
            .get(&session)
            .filter(|_| span.first > 0)
            .map_or(span.positions.start, |member| member.joined_at);
        self.members.insert(
            session.clone(),
            Member {
                epoch: span.epoch.clone(),
                placed_entries: span.entries().end,
                joined_at,
            },
        );
        self.spans.push((session, span));
    }
}
