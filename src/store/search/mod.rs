//! The full-text index of entries. It holds their terms but no copy of their text, so each hit is
//! read again from its transcript.
//!
//! An indexer collects the entries of each `source` in a `batch`, and commits that to the `index`,
//! which also runs searches within a `scope`. `sqlite` and `postgres` write the SQL for each.

mod batch;
mod index;
mod postgres;
mod scope;
mod source;
mod sqlite;

pub(crate) use batch::Batch;
pub(crate) use index::Index;
pub(crate) use scope::SearchScope;
pub(crate) use source::SearchSource;
