//! The search index of this machine's transcripts.
//!
//! `indexer` keeps the index up to date on a thread of its own, and `shared` is what that thread
//! shares with the requests that search.

mod indexer;
mod shared;

pub(super) use indexer::start_indexing;
pub(super) use shared::Search;
