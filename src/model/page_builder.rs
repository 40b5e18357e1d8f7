//! Selects the entries of a page. Every reader uses this, so a query means the same everywhere.

use std::{ops::Range, sync::Arc};

use serde_json::value::RawValue;

use super::{
    Anchor, EncodedEntry, Entry, EntryType, EntryTypes, MAX_ENTRY_BYTES, MAX_PAGE_BYTES, Page,
    PageQuery, page::ENVELOPE_BYTES,
};

/// Fills a page one entry at a time, moving away from the query's anchor.
///
/// While [`next_position`](Self::next_position) returns a position, the reader passes the type of
/// the entry there to [`wants`](Self::wants), and calls [`push`](Self::push) if that returns true.
/// It then calls [`finish`](Self::finish).
#[derive(Clone, Debug)]
pub(crate) struct PageBuilder {
    page: Page,
    /// The positions that have not been considered yet.
    remaining: Range<u64>,
    direction: Direction,
    is_full: bool,
    types: EntryTypes,
    max_entries: u64,
    max_entry_bytes: usize,
    bytes_left: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Direction {
    /// From older entries to newer ones.
    Forward,
    Backward,
}

impl PageBuilder {
    /// Starts a page of a transcript or feed that has `total` entries in `epoch`. A query with no
    /// anchor and no limit reaches back no further than the position `default_start`.
    pub fn new(query: &PageQuery, epoch: &str, total: u64, default_start: u64) -> Self {
        let epoch_changed = query.epoch.as_ref().is_some_and(|known| known != epoch);
        let is_past_end = matches!(query.anchor, Anchor::Since(since) if since > total);
        let reset = epoch_changed || is_past_end;
        let (remaining, direction) = match query.anchor {
            _ if reset => (0..total, Direction::Forward),
            Anchor::Since(since) => (since..total, Direction::Forward),
            Anchor::End => (total..total, Direction::Forward),
            Anchor::Before(before) => (0..before.min(total), Direction::Backward),
            Anchor::Newest if query.limit.is_none() => (default_start..total, Direction::Backward),
            Anchor::Newest => (0..total, Direction::Backward),
        };
        let bytes_left = query.max_bytes.min(MAX_PAGE_BYTES) - ENVELOPE_BYTES;
        let page = Page {
            supported: true,
            start: remaining.start,
            cursor: remaining.end,
            total,
            epoch: epoch.into(),
            reset,
            ..Page::default()
        };
        Self {
            page,
            remaining,
            direction,
            is_full: false,
            types: query.types,
            max_entries: query.limit.unwrap_or(u64::MAX),
            // Any one entry, with its comma, must fit in an empty page.
            max_entry_bytes: MAX_ENTRY_BYTES.min(bytes_left - 1),
            bytes_left,
        }
    }

    pub fn is_forward(&self) -> bool {
        self.direction == Direction::Forward
    }

    pub fn has_gap(&self) -> bool {
        self.page.gap
    }

    /// Returns the position to consider next, or `None` once the page is complete.
    pub fn next_position(&self) -> Option<u64> {
        if self.is_full || self.remaining.is_empty() {
            return None;
        }
        Some(match self.direction {
            Direction::Forward => self.remaining.start,
            Direction::Backward => self.remaining.end - 1,
        })
    }

    /// Returns whether the entry at the next position should be pushed. If it should not, the
    /// builder has either moved past that entry or become full.
    pub fn wants(&mut self, r#type: EntryType) -> bool {
        if !self.types.contains(r#type) {
            self.advance();
            return false;
        }
        self.is_full = self.page.lines.len() as u64 == self.max_entries;
        !self.is_full
    }

    /// Adds the entry at the next position, shortened if it is too large. If there is no room left
    /// for it, the page is complete without it.
    pub fn push(&mut self, mut json: Arc<RawValue>) {
        let Some(position) = self.next_position() else {
            return;
        };
        if json.get().len() > self.max_entry_bytes
            && let Ok(entry) = serde_json::from_str::<Entry>(json.get())
        {
            json = entry.encode(self.max_entry_bytes).into();
        }
        let line = EncodedEntry { position, json };
        let Some(bytes_left) = self.bytes_left.checked_sub(line.bytes_in_page()) else {
            self.is_full = true;
            return;
        };
        self.bytes_left = bytes_left;
        self.page.lines.push(line);
        self.advance();
    }

    /// Skips `positions`, whose entries no longer exist. The range must include the next position.
    pub fn skip_missing(&mut self, positions: Range<u64>) {
        self.page.gap = true;
        match self.direction {
            Direction::Forward => self.remaining.start = positions.end.min(self.remaining.end),
            Direction::Backward => self.remaining.end = positions.start.max(self.remaining.start),
        }
    }

    fn advance(&mut self) {
        match self.direction {
            Direction::Forward => self.remaining.start += 1,
            Direction::Backward => self.remaining.end -= 1,
        }
    }

    pub fn finish(mut self, runtime: &str, live: bool) -> Page {
        match self.direction {
            Direction::Forward => {
                self.page.cursor = self.remaining.start;
                self.page.more = !self.remaining.is_empty();
            }
            Direction::Backward => {
                self.page.start = self.remaining.end;
                self.page.more = self.remaining.end > 0;
                self.page.lines.reverse();
            }
        }
        Page {
            runtime: runtime.into(),
            live,
            ..self.page
        }
    }
}
