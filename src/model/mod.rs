//! The types that callers are given, which are the same for every harness and every kind of reader.
//! Nothing here opens a file or a connection.
//!
//! - `reader` is the trait through which transcripts are read. `waiting` helps to implement it, and
//!   `error` has the failures that its implementations share.
//! - `entry` is one step of a conversation. A `page_query` asks for entries, `page_builder` selects
//!   them, `shorten` cuts those that are too large, and a `page` is the result.
//! - `summary` describes a whole transcript, and `listing` is a list of summaries. A summary's
//!   `state` is derived from the session's `activity`, and its `request` says what it waits for.
//! - `edit` is a change to a file. `review` outlines a transcript, and finds a file's edits among
//!   the transcripts whose `edited_names` allow for them.
//! - `project` groups worktrees, and `prices` says what tokens cost.
//! - `search`, `overview`, `usage_report`, `change`, `memory` and `body` are the reader's other results.
//! - `session_index` finds the transcripts that a query covers, without going through them all.
//! - `export` turns a transcript into a document.
//! - `entry_types`, `filters`, `id_prefix`, `usage` and `text` are small pieces that several of
//!   these share.
//!
//! The doc comments of types that derive `ToSchema` are published in the OpenAPI description.

mod activity;
mod body;
mod change;
mod directory;
mod edit;
mod edited_names;
mod entry;
mod entry_types;
mod error;
mod export;
mod filters;
mod id_prefix;
mod listing;
mod memory;
mod overview;
mod page;
mod page_builder;
mod page_query;
mod prices;
mod project;
mod reader;
mod request;
mod review;
mod search;
mod session_index;
mod shorten;
mod state;
mod summary;
mod text;
mod usage;
mod usage_report;
mod waiting;

pub(crate) use activity::{
    ABANDONED_AFTER_MS, Activity, Blocker, BlockerKind, DerivedState, Process, ProcessStatus, Turn,
};
pub(crate) use body::{Image, StreamedBody};
pub(crate) use change::{Change, Gone};
pub(crate) use directory::Directory;
pub(crate) use edit::{Blame, Edit, EditAction};
pub(crate) use edited_names::EditedNames;
pub(crate) use entry::{Entry, EntryType, Kind, Tool, ToolKind};
pub(crate) use entry_types::EntryTypes;
pub(crate) use error::ReadError;
pub(crate) use export::{ExportFormat, ExportOptions, export};
pub(crate) use filters::{Filters, is_in_directory};
pub(crate) use id_prefix::find_by_prefix;
pub(crate) use listing::{ListCursor, ListQuery, Listing, listed_text};
pub(crate) use memory::{Memories, Memory};
pub(crate) use overview::{Overview, OverviewBuilder, WorkspaceCount};
pub(crate) use page::{EncodedEntry, MAX_ENTRY_BYTES, MAX_PAGE_BYTES, Page};
pub(crate) use page_builder::PageBuilder;
pub(crate) use page_query::{Anchor, PageQuery};
pub(crate) use prices::{BilledTokens, PriceTotal, Prices};
pub(crate) use project::{DetachedWorktree, Worktree, path_in_project, project_from_path};
pub(crate) use reader::{Reader, Target};
pub(crate) use request::{Answer, Decision, Question, Request, RequestKind};
pub(crate) use review::{
    Digest, DigestCache, EditCursor, EditHistory, EditSource, EditStore, EditsQuery, MadeEdit,
    Outline, find_edits,
};
pub(crate) use search::{
    Block, ENTRIES_PER_BLOCK, Expression, Hit, HitCursor, Hits, MAX_SEARCHED_OUTPUT_BYTES, Match,
    MatchMode, Pattern, Phrases, SEARCH_DEADLINE, ScanSource, ScanStore, SearchQuery, scan,
    searchable_text, split_terms,
};
pub(crate) use session_index::{
    Grouped, IndexView, Level, NewSession, SearchedSessions, SessionGroup, SessionIndex,
    Visibility, directory_key,
};
pub(crate) use state::{State, States};
pub(crate) use summary::{
    EditConflict, MAX_CWD_BYTES, RunningProcess, Summary, limit_subagent_ids, limit_subagent_list,
};
pub(crate) use text::{one_line, sanitized_json, sanitized_lines};
pub(crate) use usage::Usage;
pub(crate) use usage_report::{
    ResponseUsage, UsageCache, UsageQuery, UsageReport, UsageRow, UsageSource, UsageStore,
    add_up_usage,
};
pub(crate) use waiting::wait_for_updates;

/// Tells serde to leave out a field that has its default value.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
