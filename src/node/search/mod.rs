//! The search index of this machine's transcripts.
//!
//! `indexer` keeps the index up to date on a thread of its own. It takes transcripts from the
//! `queue`, has the `batcher` read their new entries, and commits each batch. Between batches,
//! `cleanup` removes what is outdated. `state` is what that thread shares with the requests that
//! search.

mod batcher;
mod cleanup;
mod indexer;
mod priority;
mod queue;
mod state;

pub(super) use indexer::start_indexing;
pub(super) use state::SearchState;
