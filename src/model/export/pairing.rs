//! Puts each tool result with its call, by holding back entries until the result arrives.

use std::collections::VecDeque;

use crate::model::{Entry, EntryType};

/// A call stops waiting for its result once more than this many items or bytes are held back.
const MAX_QUEUED_ITEMS: usize = 1000;
const MAX_QUEUED_BYTES: usize = 8 << 20;

/// An entry, or a call with its result. A result that comes too late is an item of its own.
pub(super) struct Item {
    pub entry: Entry,
    pub result: Option<Entry>,
}

impl Item {
    /// Returns the call's id, if this is a call that has no result yet.
    fn open_call_id(&self) -> Option<&str> {
        if self.result.is_some() {
            return None;
        }
        tool_id(&self.entry, EntryType::ToolCall)
    }
}

/// A queue that entries go into, and that items come out of in the same order.
#[derive(Default)]
pub(super) struct Pairing {
    queue: VecDeque<Item>,
    queued_bytes: usize,
}

impl Pairing {
    pub fn add(&mut self, entry: Entry) {
        self.queued_bytes += entry.text_bytes();
        let call = tool_id(&entry, EntryType::ToolResult).and_then(|id| {
            self.queue
                .iter_mut()
                .rfind(|item| item.open_call_id() == Some(id))
        });
        match call {
            Some(call) => call.result = Some(entry),
            None => self.queue.push_back(Item {
                entry,
                result: None,
            }),
        }
    }

    pub fn is_full(&self) -> bool {
        self.queue.len() > MAX_QUEUED_ITEMS || self.queued_bytes > MAX_QUEUED_BYTES
    }

    /// Removes the oldest item, unless it is a call that can still wait for its result.
    pub fn pop_ready(&mut self) -> Option<Item> {
        let is_waiting = self.queue.front()?.open_call_id().is_some();
        if is_waiting && !self.is_full() {
            return None;
        }
        self.pop_oldest()
    }

    /// Removes the oldest item, even if it is a call with no result.
    pub fn pop_oldest(&mut self) -> Option<Item> {
        let item = self.queue.pop_front()?;
        self.queued_bytes -=
            item.entry.text_bytes() + item.result.as_ref().map_or(0, Entry::text_bytes);
        Some(item)
    }
}

/// Returns the id of the entry's tool call, if the entry has the given type.
fn tool_id(entry: &Entry, r#type: EntryType) -> Option<&str> {
    let tool = entry.tool.as_ref()?;
    (entry.known_type() == r#type).then_some(tool.id.as_str())
}
