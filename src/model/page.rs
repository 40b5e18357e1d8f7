//! A page, and the one place where a window becomes one.

use std::{ops::Range, sync::Arc};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Anchor, Entry, EntryType, EntryTypes, PageQuery, is_default};

pub(crate) const PAGE_LIMIT: usize = 1_000_000;
pub(crate) const ENTRY_LIMIT: usize = 256 << 10;
/// Room for all of a page but its lines.
const ENVELOPE: usize = 320;

/// An encoded entry at its position. The encoding is shared among readers.
#[derive(Clone, Debug)]
pub(crate) struct EncodedEntry {
    pub position: u64,
    pub json: Arc<RawValue>,
}

impl Serialize for EncodedEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub(crate) struct Page {
    pub runtime: String,
    /// False for a runtime that loggia cannot read.
    pub supported: bool,
    /// The entries, oldest first.
    #[schema(value_type = Vec<Entry>)]
    pub lines: Vec<EncodedEntry>,
    /// The position after the last entry covered: the next `since`.
    pub cursor: u64,
    /// Whether entries were left out: newer ones with `since`, and otherwise older ones.
    pub more: bool,
    /// The position of the first entry covered.
    pub start: u64,
    /// The position after the newest entry.
    pub total: u64,
    /// Changes when positions change meaning.
    pub epoch: String,
    /// The caller's position no longer holds, so the page starts at 0.
    pub reset: bool,
    /// True until the session has ended.
    pub live: bool,
    /// Positions whose entries are gone were passed over.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub gap: bool,
}

impl Page {
    pub fn empty(runtime: &str, supported: bool) -> Self {
        Self {
            runtime: runtime.into(),
            supported,
            epoch: "0".into(),
            live: supported,
            ..Self::default()
        }
    }

    /// Whether a caller who is waiting should be given this page now.
    pub fn has_updates(&self) -> bool {
        !self.lines.is_empty() || self.reset || self.gap
    }

    pub fn to_json(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(
            ENVELOPE
                + self
                    .lines
                    .iter()
                    .map(|line| line.json.get().len() + 1)
                    .sum::<usize>(),
        );
        serde_json::to_writer(&mut json, self).expect("a page is written to memory");
        json
    }
}

/// Is offered entries one at a time, moving away from the window's anchor, until it is full.
#[derive(Clone, Debug)]
pub(crate) struct PageBuilder {
    page: Page,
    /// The positions that are still to be offered.
    due: Range<u64>,
    forward: bool,
    full: bool,
    types: EntryTypes,
    limit: u64,
    entry_limit: usize,
    room: usize,
}

impl PageBuilder {
    /// `floor` is how far back a window with no anchor and no limit reaches.
    pub fn new(page_query: &PageQuery, epoch: &str, total: u64, floor: u64) -> Self {
        let reset = page_query
            .epoch
            .as_ref()
            .is_some_and(|known| known != epoch)
            || matches!(page_query.anchor, Anchor::Since(since) if since > total);
        let (due, forward) = match page_query.anchor {
            _ if reset => (0..total, true),
            Anchor::Since(since) => (since..total, true),
            Anchor::End => (total..total, true),
            Anchor::Before(before) => (0..before.min(total), false),
            Anchor::Newest if page_query.limit.is_none() => (floor..total, false),
            Anchor::Newest => (0..total, false),
        };
        let room = page_query.max_bytes.min(PAGE_LIMIT) - ENVELOPE;
        let page = Page {
            supported: true,
            start: due.start,
            cursor: due.end,
            total,
            epoch: epoch.into(),
            reset,
            ..Page::default()
        };
        let (types, limit) = (page_query.types, page_query.limit.unwrap_or(u64::MAX));
        Self {
            page,
            due,
            forward,
            full: false,
            types,
            limit,
            entry_limit: ENTRY_LIMIT.min(room - 1),
            room,
        }
    }

    pub fn is_forward(&self) -> bool {
        self.forward
    }

    /// The position to offer next, until the page is complete.
    pub fn next_position(&self) -> Option<u64> {
        (!self.full && !self.due.is_empty()).then(|| {
            if self.forward {
                self.due.start
            } else {
                self.due.end - 1
            }
        })
    }

    /// Whether the entry at the next position is wanted. If not, it is dealt with; if so, `push` it.
    pub fn wants(&mut self, r#type: EntryType) -> bool {
        if !self.types.contains(r#type) {
            self.advance();
            return false;
        }
        self.full = self.page.lines.len() as u64 == self.limit;
        !self.full
    }

    pub fn push(&mut self, mut json: Arc<RawValue>) {
        if json.get().len() > self.entry_limit
            && let Ok(entry) = serde_json::from_str::<Entry>(json.get())
        {
            json = entry.encode(self.entry_limit).into();
        }
        match self
            .room
            .checked_sub(json.get().len() + 1)
            .zip(self.next_position())
        {
            Some((room, position)) => {
                self.room = room;
                self.page.lines.push(EncodedEntry { position, json });
                self.advance();
            }
            None => self.full = true,
        }
    }

    /// Passes over `positions`, which hold the next one, because their entries are gone.
    pub fn skip_missing(&mut self, positions: Range<u64>) {
        self.page.gap = true;
        if self.forward {
            self.due.start = positions.end.min(self.due.end);
        } else {
            self.due.end = positions.start.max(self.due.start);
        }
    }

    fn advance(&mut self) {
        if self.forward {
            self.due.start += 1
        } else {
            self.due.end -= 1
        }
    }

    pub fn finish(mut self, runtime: &str, live: bool) -> Page {
        if self.forward {
            (self.page.cursor, self.page.more) = (self.due.start, !self.due.is_empty());
        } else {
            (self.page.start, self.page.more) = (self.due.end, self.due.end > 0);
            self.page.lines.reverse();
        }
        Page {
            runtime: runtime.into(),
            live,
            ..self.page
        }
    }
}
