//! What callers are given, the same for every harness and wherever it is read from. No I/O.

mod entry;
mod page;
mod reader;
mod shorten;
mod state;
mod summary;
mod window;

pub(crate) use entry::{Entry, EntryType, Kind, Tool, ToolKind, Types};
pub(crate) use page::{ENTRY_LIMIT, Line, PAGE_LIMIT, Page, PageBuilder};
pub(crate) use reader::{Change, Gone, Image, Memories, Memory, Reader, Streamed, Target};
pub(crate) use shorten::one_line;
pub(crate) use state::{
    Activity, Obstacle, ObstacleKind, Process, ProcessStatus, State, Turn, Verdict,
};
pub(crate) use summary::{ListCursor, ListQuery, Listing, Summary, Usage, is_within};
pub(crate) use window::{Anchor, Window};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
