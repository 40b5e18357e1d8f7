//! Puts each result with its call, holding back a bounded number of entries to do so.

use std::collections::VecDeque;

use crate::model::{Entry, EntryType};

const ITEMS_HELD: usize = 1000;
const BYTES_HELD: usize = 8 << 20;

/// An entry, or a call with its result. A result that comes too late is an item of its own.
pub(super) struct Item {
    pub entry: Entry,
    pub result: Option<Entry>,
}

#[derive(Default)]
pub(super) struct Pairing {
    held: VecDeque<Item>,
    bytes: usize,
}

fn size(entry: &Entry) -> usize {
    entry.content.len()
        + entry
            .tool
            .as_ref()
            .and_then(|tool| tool.input.as_ref())
            .map_or(0, |input| input.get().len())
}

impl Item {
    fn awaited(&self) -> Option<&str> {
        let is_open = self.entry.known_type() == EntryType::ToolCall && self.result.is_none();
        self.entry
            .tool
            .as_ref()
            .filter(|_| is_open)
            .map(|tool| tool.id.as_str())
    }
}

impl Pairing {
    pub fn add(&mut self, entry: Entry) {
        self.bytes += size(&entry);
        let id = entry
            .tool
            .as_ref()
            .filter(|_| entry.known_type() == EntryType::ToolResult)
            .map(|tool| tool.id.as_str());
        match id.and_then(|id| {
            self.held
                .iter_mut()
                .rfind(|item| item.awaited() == Some(id))
        }) {
            Some(call) => call.result = Some(entry),
            None => self.held.push_back(Item {
                entry,
                result: None,
            }),
        }
    }

    pub fn take(&mut self, is_over: bool) -> Option<Item> {
        let is_full = self.held.len() > ITEMS_HELD || self.bytes > BYTES_HELD;
        let item = self
            .held
            .pop_front_if(|item| is_over || is_full || item.awaited().is_none())?;
        self.bytes -= size(&item.entry) + item.result.as_ref().map_or(0, size);
        Some(item)
    }
}
