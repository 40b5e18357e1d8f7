//! What a session did, for someone who reviews it, and what sessions did to a file.
//!
//! A `digest` collects a transcript's prompts, failures, subagents and edits, and `cache` keeps
//! digests so that each entry is read once. An `outline` shows one digest. `history` searches many
//! for the edits that a `query` asks for.

mod cache;
mod digest;
mod history;
mod outline;
mod query;

pub(crate) use cache::DigestCache;
pub(crate) use digest::Digest;
pub(crate) use history::{EditSource, EditStore, find_edits};
pub(crate) use outline::Outline;
pub(crate) use query::{EditCursor, EditHistory, EditsQuery, MadeEdit};
