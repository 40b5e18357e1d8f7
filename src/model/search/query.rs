//! A caller's search: the words, the filters, and which of the hits to return.

use super::{HitCursor, Phrases};
use crate::model::{EntryTypes, filters::present_parameters, matches_filters};

#[derive(Clone, Debug)]
pub(crate) struct SearchQuery {
    pub phrases: Phrases,
    pub runtime: Option<String>,
    /// Matches transcripts that started in this directory or below it.
    pub cwd: Option<String>,
    pub session: Option<String>,
    pub types: EntryTypes,
    pub limit: usize,
    pub after: Option<HitCursor>,
}

impl SearchQuery {
    pub const DEFAULT_LIMIT: u64 = 20;
    pub const MAX_LIMIT: u64 = 1000;

    /// Returns whether the search is limited to some of the transcripts.
    pub fn has_filters(&self) -> bool {
        self.runtime.is_some() || self.cwd.is_some() || self.session.is_some()
    }

    /// Returns whether the transcript with this id, runtime and directory is to be searched.
    pub fn matches(&self, session: &str, runtime: &str, cwd: Option<&str>) -> bool {
        self.session.as_ref().is_none_or(|wanted| wanted == session)
            && matches_filters(self.runtime.as_deref(), self.cwd.as_deref(), runtime, cwd)
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        present_parameters([
            ("q", Some(self.phrases.text.clone())),
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
            ("session", self.session.clone()),
            ("types", Some(self.types.to_string())),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(HitCursor::to_string)),
        ])
    }
}
