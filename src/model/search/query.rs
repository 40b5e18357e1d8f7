//! A caller's search: the pattern, the filters, and which of the hits to return.

use std::str::FromStr;

use strum::{Display, EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

use super::{Expression, HitCursor, Phrases};
use crate::{
    model::{EntryTypes, Filters},
    support::error::{Code, Error, Result},
};

const MAX_QUERY_BYTES: usize = 1024;

/// How the text of a search is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, ToSchema)]
#[strum(serialize_all = "snake_case")]
#[schema(rename_all = "snake_case")]
pub(crate) enum MatchMode {
    #[default]
    Words,
    Prefix,
    Regex,
}

impl FromStr for MatchMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::iter()
            .find(|mode| mode.to_string() == text)
            .ok_or_else(|| Code::BadRequest.with("Give words, prefix or regex."))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    /// These are found through the search index.
    Phrases(Phrases),
    /// This is found by reading the entries.
    Expression(Expression),
}

#[derive(Clone, Debug)]
pub(crate) struct SearchQuery {
    /// What the caller typed.
    pub text: String,
    pub mode: MatchMode,
    pub pattern: Pattern,
    pub filters: Filters,
    pub session: Option<String>,
    pub types: EntryTypes,
    pub limit: usize,
    pub after: Option<HitCursor>,
}

impl SearchQuery {
    pub const DEFAULT_LIMIT: u64 = 20;
    pub const MAX_LIMIT: u64 = 1000;

    /// Returns a search of everything for the parameter `q`.
    pub fn new(text: String, mode: MatchMode) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            let message = format!("A query is at most {MAX_QUERY_BYTES} bytes.");
            return Err(Code::BadRequest.with(message).for_field("q"));
        }
        let pattern = match mode {
            MatchMode::Regex => {
                Pattern::Expression(text.parse().map_err(|error: Error| error.for_field("q"))?)
            }
            MatchMode::Words | MatchMode::Prefix => Pattern::Phrases(Phrases {
                are_prefixes: mode == MatchMode::Prefix,
                ..Phrases::new(&text)
            }),
        };
        Ok(Self {
            text,
            mode,
            pattern,
            filters: Filters::default(),
            session: None,
            types: EntryTypes::ALL,
            limit: Self::DEFAULT_LIMIT as usize,
            after: None,
        })
    }

    /// Returns whether a node of release 0.1.0 would run this search as it is meant.
    pub fn is_known_to_first_release(&self) -> bool {
        self.mode == MatchMode::Words && self.filters.is_known_to_first_release()
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        self.filters.to_query([
            ("q", Some(self.text.clone())),
            ("match", Some(self.mode.to_string())),
            ("session", self.session.clone()),
            ("types", Some(self.types.to_string())),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(HitCursor::to_string)),
        ])
    }
}
