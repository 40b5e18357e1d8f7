//! The parts of a node that a reader uses.

use std::sync::Arc;

use crate::node::{
    activity::Summaries, catalog::Catalog, raw_tail::RawTails, registrations::Registrations,
    search::SearchState,
};

pub(in crate::node) struct NodeParts {
    pub catalog: Arc<Catalog>,
    pub registrations: Arc<Registrations>,
    pub summaries: Arc<Summaries>,
    pub raw_tails: Arc<RawTails>,
    /// This is `None` if search is turned off.
    pub search: Option<Arc<SearchState>>,
}
