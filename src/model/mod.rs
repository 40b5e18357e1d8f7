//! What callers are given, the same for every harness and wherever it is read from. No I/O.

mod entry;
mod error;
mod export;
mod hits;
mod page;
mod page_query;
mod reader;
mod shorten;
mod state;
mod summary;
mod terms;
mod text;
mod usage;

pub(crate) use entry::{Entry, EntryType, EntryTypes, Kind, Tool, ToolKind};
pub(crate) use error::ReadError;
pub(crate) use export::{ExportFormat, export};
pub(crate) use hits::{Hit, HitCursor, Hits, SearchQuery};
pub(crate) use page::{ENTRY_LIMIT, EncodedEntry, PAGE_LIMIT, Page, PageBuilder};
pub(crate) use page_query::{Anchor, PageQuery};
pub(crate) use reader::{
    Change, Gone, Image, Memories, Memory, Reader, StreamedBody, Target, wait_for_latest,
    wait_for_updates,
};
pub(crate) use shorten::one_line;
pub(crate) use state::{
    Activity, Blocker, BlockerKind, DerivedState, Process, ProcessStatus, State, Turn,
};
pub(crate) use summary::{
    ListCursor, ListQuery, Listing, MAX_CWD_BYTES, Summary, Usage, matches_filters,
};
pub(crate) use terms::{Phrases, searchable_text, split_terms};
pub(crate) use text::{sanitized_json, sanitized_lines};
pub(crate) use usage::{ResponseUsage, UsageAggregator, UsageQuery, UsageReport, UsageRow};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
