//! The parts of a node that a reader uses.

use std::sync::Arc;

use super::sessions::Sessions;
use crate::{
    model::UsageCache,
    node::{
        activity::Summaries, catalog::Catalog, raw_tail::RawTails, registrations::Registrations,
        search::SearchState,
    },
};

pub(in crate::node) struct NodeParts {
    pub catalog: Arc<Catalog>,
    pub registrations: Arc<Registrations>,
    pub summaries: Arc<Summaries>,
    pub sessions: Arc<Sessions>,
    pub usage: UsageCache,
    pub raw_tails: Arc<RawTails>,
    /// This is `None` if search is turned off.
    pub search: Option<Arc<SearchState>>,
}
