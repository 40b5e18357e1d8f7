//! A search, and what it finds.

use std::{cmp::Reverse, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EntryType, EntryTypes, Phrases, matches_filters};
use crate::support::{
    error::{Code, Error},
    json::{MaybeKnown, UnknownFields, keep_unknown_fields},
    time::Time,
};

#[derive(Clone, Debug)]
pub(crate) struct SearchQuery {
    pub phrases: Phrases,
    pub runtime: Option<String>,
    /// This directory or below.
    pub cwd: Option<String>,
    pub session: Option<String>,
    pub types: EntryTypes,
    pub limit: usize,
    pub after: Option<HitCursor>,
}

impl SearchQuery {
    pub const DEFAULT_LIMIT: u64 = 20;
    pub const MAX_LIMIT: u64 = 1000;

    pub fn has_filters(&self) -> bool {
        self.runtime.is_some() || self.cwd.is_some() || self.session.is_some()
    }

    pub fn matches(&self, session: &str, runtime: &str, cwd: Option<&str>) -> bool {
        self.session.as_ref().is_none_or(|only| only == session)
            && matches_filters(self.runtime.as_deref(), self.cwd.as_deref(), runtime, cwd)
    }

    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let given = [
            ("q", Some(self.phrases.typed.clone())),
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
            ("session", self.session.clone()),
            ("types", Some(self.types.to_string())),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(HitCursor::to_string)),
        ];
        given
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Hit {
    pub session: String,
    pub n: u64,
    #[schema(value_type = EntryType)]
    pub r#type: MaybeKnown<EntryType>,
    /// The entry's, else its transcript's.
    pub time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Plain text, on one line.
    pub snippet: String,
    /// Where each match starts and ends in `snippet`, in code points.
    #[schema(value_type = Vec<Vec<u32>>)]
    pub marks: Vec<[u32; 2]>,
    /// Its transcript's, as in a summary.
    pub href: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Hit);

impl Hit {
    pub fn cursor(&self) -> HitCursor {
        HitCursor::new(self.time, self.n, &self.session, self.workspace.as_deref())
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Hits {
    /// The newest first.
    pub hits: Vec<Hit>,
    /// Pass it as `after` for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// The index has not caught up, so some may be missing.
    pub indexing: bool,
    /// Across a gateway, the workspaces that did not answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl Hits {
    /// Takes in another answer to the same query. Past where either stopped, its hits would be missing.
    pub fn add(&mut self, other: Self, limit: usize) {
        self.hits.extend(other.hits);
        self.indexing |= other.indexing;
        self.hits.sort_by_cached_key(Hit::cursor);
        let filled = (self.hits.len() > limit).then(|| self.hits[limit - 1].cursor());
        let stops = [self.next.take(), other.next]
            .into_iter()
            .flatten()
            .filter_map(|next| next.parse().ok());
        let stop = stops.chain(filled).min();
        self.hits
            .retain(|hit| stop.as_ref().is_none_or(|stop| hit.cursor() <= *stop));
        self.next = stop.map(|stop| stop.to_string());
    }
}

/// A place among hits, which sorts in their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HitCursor {
    pub time: Reverse<Time>,
    pub n: Reverse<u64>,
    pub session: String,
    workspace: String,
}

impl HitCursor {
    pub fn new(time: Time, n: u64, session: &str, workspace: Option<&str>) -> Self {
        Self {
            time: Reverse(time),
            n: Reverse(n),
            session: session.into(),
            workspace: workspace.unwrap_or_default().into(),
        }
    }
}

impl fmt::Display for HitCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}~{}~{}~{}",
            self.time.0.0, self.n.0, self.session, self.workspace
        )
    }
}

impl FromStr for HitCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let cursor = match text.split('~').collect::<Vec<_>>()[..] {
            [time, n, session, workspace] => time
                .parse()
                .ok()
                .zip(n.parse::<u32>().ok())
                .map(|(time, n)| Self::new(Time(time), n.into(), session, Some(workspace))),
            _ => None,
        };
        cursor.ok_or_else(|| Code::BadRequest.with("Give the `next` of an earlier answer."))
    }
}
