//! What callers are given, the same for every harness and wherever it is read from. No I/O.

mod entry;
mod export;
mod hits;
mod page;
mod reader;
mod shorten;
mod state;
mod summary;
mod terms;
mod text;
mod usage;
mod window;

pub(crate) use entry::{Entry, EntryType, Kind, Tool, ToolKind, Types};
pub(crate) use export::{ExportFormat, export};
pub(crate) use hits::{Hit, HitCursor, Hits, SearchQuery};
pub(crate) use page::{ENTRY_LIMIT, Line, PAGE_LIMIT, Page, PageBuilder};
pub(crate) use reader::{
    Change, Gone, Image, Memories, Memory, Reader, Streamed, Target, no_such_entry,
    no_such_transcript, search_is_off, until_news, wait_was_ended,
};
pub(crate) use shorten::one_line;
pub(crate) use state::{
    Activity, Obstacle, ObstacleKind, Process, ProcessStatus, State, Turn, Verdict,
};
pub(crate) use summary::{LONGEST_CWD, ListCursor, ListQuery, Listing, Summary, Usage, is_among};
pub(crate) use terms::{Phrases, searchable_text, terms_of};
pub(crate) use text::{harmless_json, harmless_lines};
pub(crate) use usage::{Response, Tally, UsageQuery, UsageReport, UsageRow};
pub(crate) use window::{Anchor, Window};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
