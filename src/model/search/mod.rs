//! The parts of search that do not depend on the database.
//!
//! `terms` splits text into the terms that are indexed, and `phrases` splits a caller's words by
//! the same rule. `query` adds the filters to those phrases. `hits` is the result, in which each
//! hit has a `snippet`, and `cursor` is a position in that result.

mod cursor;
mod hits;
mod phrases;
mod query;
mod snippet;
mod terms;

pub(crate) use cursor::HitCursor;
pub(crate) use hits::{Hit, Hits};
pub(crate) use phrases::Phrases;
pub(crate) use query::SearchQuery;
pub(crate) use terms::{searchable_text, split_terms};
