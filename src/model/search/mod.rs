//! The parts of search that do not depend on the database.
//!
//! `terms` splits text into the terms that are indexed, and `phrases` splits a caller's words by
//! the same rule. An `expression` is the other kind of pattern, which `scan` finds without an index,
//! helped by the `literals` in it. `query` adds the filters to a pattern. `hits` is the result, in
//! which each hit has a `snippet`, and `cursor` is a position in that result.

mod cursor;
mod expression;
mod hits;
mod literals;
mod phrases;
mod query;
mod scan;
mod snippet;
mod terms;

pub(crate) use cursor::HitCursor;
pub(crate) use expression::Expression;
pub(crate) use hits::{Hit, Hits};
pub(crate) use phrases::Phrases;
pub(crate) use query::{MatchMode, Pattern, SearchQuery};
pub(crate) use scan::{
    Block, ENTRIES_PER_BLOCK, Match, SEARCH_DEADLINE, ScanSource, ScanStore, scan,
};
pub(crate) use terms::{MAX_SEARCHED_OUTPUT_BYTES, searchable_text, split_terms};
