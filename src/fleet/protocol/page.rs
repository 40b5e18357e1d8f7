//! A page of entries, as a workspace's node sends it to a gateway.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::{EncodedEntry, Page};

/// `model::Page` documents the fields. A server that is not loggia need give only the first five.
///
/// `Line` holds one entry's JSON: the sender shares it and the receiver borrows it.
#[derive(Serialize, Deserialize)]
pub(crate) struct NodePage<Line> {
    runtime: String,
    supported: bool,
    lines: Vec<Line>,
    cursor: u64,
    more: bool,
    start: Option<u64>,
    total: Option<u64>,
    epoch: Option<String>,
    reset: Option<bool>,
    live: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<bool>,
    /// The position of each line, which the gateway's streams need for their event ids. It cannot
    /// be worked out after a gap or a filter. Only the internal route sends it.
    positions: Option<Vec<u64>>,
}

impl From<Page> for NodePage<Arc<RawValue>> {
    fn from(page: Page) -> Self {
        let positions = page.lines.iter().map(|line| line.position).collect();
        Self {
            runtime: page.runtime,
            supported: page.supported,
            lines: page.lines.into_iter().map(|line| line.json).collect(),
            cursor: page.cursor,
            more: page.more,
            start: Some(page.start),
            total: Some(page.total),
            epoch: Some(page.epoch),
            reset: Some(page.reset),
            live: Some(page.live),
            gap: page.gap.then_some(true),
            positions: Some(positions),
        }
    }
}

impl<Line> NodePage<Line> {
    pub fn has_a_position_for_each_line(&self) -> bool {
        self.positions.as_ref().map_or(0, Vec::len) == self.lines.len()
    }

    /// Converts to the model's page, with defaults for the fields that the server left out.
    /// Returns `None` if `check_line` rejects any line.
    pub fn into_page(self, check_line: impl Fn(Line) -> Option<Box<RawValue>>) -> Option<Page> {
        let default_start = self.cursor.saturating_sub(self.lines.len() as u64);
        let positions = self.positions.unwrap_or_default();
        let mut lines = Vec::with_capacity(self.lines.len());
        for (index, line) in self.lines.into_iter().enumerate() {
            lines.push(EncodedEntry {
                position: positions.get(index).copied().unwrap_or_default(),
                json: check_line(line)?.into(),
            });
        }
        Some(Page {
            runtime: self.runtime,
            supported: self.supported,
            lines,
            cursor: self.cursor,
            more: self.more,
            start: self.start.unwrap_or(default_start),
            total: self.total.unwrap_or(self.cursor),
            epoch: self.epoch.unwrap_or_else(|| "0".into()),
            reset: self.reset.unwrap_or(false),
            live: self.live.unwrap_or(self.supported),
            gap: self.gap.unwrap_or(false),
        })
    }
}
