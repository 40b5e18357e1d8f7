//! The rule that says which of a node's transcripts belong to a workspace.

use super::catalog::IndexSnapshot;
use crate::model::matches_filters;

/// The transcripts that make a workspace.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    /// What its feed is stored under.
    pub uid: String,
    pub workspace: String,
    /// This directory or below. `None` is everywhere.
    pub cwd: Option<String>,
    pub runtime: Option<String>,
}

impl Selection {
    pub(super) fn holds(&self, runtime: &str, snapshot: &IndexSnapshot) -> bool {
        matches_filters(
            self.runtime.as_deref(),
            self.cwd.as_deref(),
            runtime,
            snapshot.header.facts.cwd.as_deref(),
        )
    }
}
