//! The full-text index of entries. It holds their terms but no copy of their text, so each hit is
//! read again from its transcript.
//!
//! An indexer collects the entries of each `source` in a `batch`, and commits that to the `index`,
//! which also runs searches within a `scope`. The `collector` checks their matches. A `removal`
//! takes sources out again. `sqlite` and `postgres` write the SQL for each database.

mod batch;
mod collector;
mod index;
mod postgres;
mod progress;
mod removal;
mod scope;
mod source;
mod sqlite;

pub(crate) use batch::{Batch, OPENING_ENTRIES};
pub(crate) use index::Index;
pub(crate) use progress::{Progress, title_hash};
pub(crate) use removal::SourceRemoval;
pub(crate) use scope::SearchScope;
pub(crate) use source::SearchSource;
