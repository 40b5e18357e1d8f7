//! Copies of transcripts in the database: those pushed to a gateway, and those that a node keeps.
//!
//! [`Archive`] is defined in `handle`, and `start` launches its background tasks.
//!
//! - **Writing.** `store` takes an `update`, which `validate` checks and `chunks` compresses. Under
//!   the `workspace_lock`, `append` works out the rows to write, and the `notifier` then wakes
//!   followers. Later, `indexing` adds the entries to the search index, and `removal` deletes them.
//! - **Reading.** [`ArchiveReader`] (`reader`) finds a stored `transcript`. `reader_impl`
//!   implements the reading interface with `pages`, `queries`, `scan`, `review`, `usage` and
//!   `changes`, and `sequence` loads the entries. `sessions` is the index through which they find
//!   transcripts. `kept` has the reads that only a node's own archive needs, and `kept_filter` says
//!   which of its transcripts a caller sees.
//! - **Stored JSON** has its types in `format`, and is encoded by `json`.
//!
//! Some released column names differ from the names in Rust:
//!
//! | Column | In Rust |
//! |---|---|
//! | `card` | `metadata`, a [`TranscriptMetadata`]; it is NULL once the transcript is removed |
//! | `stored` | `state`, a [`StoredState`] |
//! | `edition` | [`Generation::number`] |
//! | `heard` | `reported_at`, when the node last sent an update for the transcript |
//! | `grown` | `grown_at`, when the transcript last gained an entry or changed generation |
//!
//! The `workspace` column holds a workspace's uid, or [`KEPT`].

mod append;
mod changes;
mod chunks;
mod error;
mod format;
mod handle;
mod index_rows;
mod indexing;
mod json;
mod kept;
mod kept_filter;
mod notifier;
mod pages;
mod queries;
mod reader;
mod reader_impl;
mod removal;
mod review;
mod scan;
mod sequence;
mod sessions;
mod start;
mod store;
mod transcript;
mod update;
mod usage;
mod validate;
mod workspace_lock;

pub(crate) use error::InvalidUpdate;
pub(crate) use format::{
    Generation, Removal, StoredResponse, StoredState, TranscriptMetadata, hash_metadata,
};
pub(crate) use handle::{Archive, ArchivePolicy, KEPT};
pub(crate) use kept::kept_among;
pub(crate) use kept_filter::{Ancestry, KeptFilter};
pub(crate) use reader::ArchiveReader;
pub(crate) use update::{
    MAX_STORED_ENTRY_BYTES, MAX_TRANSCRIPTS_IN_A_BATCH, Receipt, TranscriptUpdate, UpdateBatch,
};
