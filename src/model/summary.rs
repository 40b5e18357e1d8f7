//! A transcript at a glance, and lists of them.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt,
    path::{Component, Path},
    str::FromStr,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{State, is_default};
use crate::support::{
    error::{Code, Error},
    json::{MaybeKnown, UnknownFields, keep_unknown_fields},
    time::Time,
};

pub(crate) const MAX_CWD_BYTES: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[serde(remote = "Self")]
pub(crate) struct Summary {
    pub id: String,
    pub runtime: String,
    /// The harness's version, where it records one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_version: Option<String>,
    pub path: String,
    /// The path that this transcript's routes hang from.
    pub href: String,
    /// The first working directory that was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The user's own, else the harness's, else the first prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<Time>,
    /// Entries.
    pub total: u64,
    /// The file's size.
    pub bytes: u64,
    /// Lines that could not be read whole.
    pub damaged: u64,
    /// A count for each type of record that was not understood.
    pub unknown: BTreeMap<String, u64>,
    pub usage: Usage,
    /// Only where the harness records it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    pub subagents: Vec<String>,
    pub work_items: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    #[schema(value_type = State)]
    pub state: MaybeKnown<State>,
    /// What it waits for, or why it is stuck.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When the state began: the turn, the question or the trouble, else the last entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// Its file is gone, and this is what was kept of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file_gone: bool,
    /// The state rests on silence alone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inferred: bool,
    /// One line on the open tool call, else the last entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doing: Option<String>,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Summary);

impl Summary {
    pub fn cursor(&self) -> ListCursor {
        ListCursor::new(self.updated, &self.id, self.workspace.as_deref())
    }
    pub fn href(workspace: Option<&str>, id: &str) -> String {
        match workspace {
            Some(workspace) => format!("/workspaces/{workspace}/transcripts/{id}"),
            None => format!("/api/v1/transcripts/{id}"),
        }
    }
}

/// Tokens, in kinds that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    /// Each kind of this, with the same kind of `other`.
    pub fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), |sum, next| {
            sum.with(next, u64::saturating_add)
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ListQuery {
    pub state: Option<State>,
    pub runtime: Option<String>,
    /// This directory or below.
    pub cwd: Option<String>,
    /// Lists that transcript's subagents, in place of top-level transcripts.
    pub parent: Option<String>,
    pub limit: usize,
    pub after: Option<ListCursor>,
}

impl ListQuery {
    pub fn matches(&self, summary: &Summary) -> bool {
        self.state.is_none_or(|state| summary.state == state)
            && matches_filters(
                self.runtime.as_deref(),
                self.cwd.as_deref(),
                &summary.runtime,
                summary.cwd.as_deref(),
            )
            && self
                .after
                .as_ref()
                .is_none_or(|after| summary.cursor() > *after)
    }
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let given = [
            ("state", self.state.map(|state| state.to_string())),
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
            ("parent", self.parent.clone()),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(ListCursor::to_string)),
        ];
        given
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Listing {
    /// The latest activity first.
    pub transcripts: Vec<Summary>,
    /// Pass it as `after` for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// The first pass over the files is unfinished, so some may be missing.
    pub indexing: bool,
    /// Across a gateway, the workspaces that did not answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl Listing {
    /// Takes in another list of the same query. Call `trim` after the last.
    pub fn add(&mut self, other: Self, limit: usize) {
        self.transcripts.extend(other.transcripts);
        self.indexing |= other.indexing;
        self.next = self.next.take().or(other.next);
        if self.transcripts.len() > 2 * limit {
            self.trim(limit);
        }
    }

    pub fn trim(&mut self, limit: usize) {
        let more = self.next.is_some() || self.transcripts.len() > limit;
        self.transcripts.sort_by_cached_key(Summary::cursor);
        self.transcripts.truncate(limit);
        self.next = self
            .transcripts
            .last()
            .filter(|_| more)
            .map(|last| last.cursor().to_string());
    }
}

/// A place in a list, which sorts in the list's order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListCursor {
    pub updated: Reverse<Time>,
    pub id: String,
    /// Two workspaces may hold the same transcript.
    workspace: String,
}

impl ListCursor {
    pub fn new(updated: Option<Time>, id: &str, workspace: Option<&str>) -> Self {
        Self {
            updated: Reverse(updated.unwrap_or_default()),
            id: id.into(),
            workspace: workspace.unwrap_or_default().into(),
        }
    }
}

impl fmt::Display for ListCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}~{}~{}", self.updated.0.0, self.id, self.workspace)
    }
}

impl FromStr for ListCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let cursor = match text.split('~').collect::<Vec<_>>()[..] {
            [time, id, workspace] => time
                .parse()
                .ok()
                .map(|time| Self::new(Some(Time(time)), id, Some(workspace))),
            _ => None,
        };
        cursor.ok_or_else(|| Code::BadRequest.with("Give the `next` of an earlier answer."))
    }
}

/// Whether a transcript passes the filters of a runtime and a directory.
pub(crate) fn matches_filters(
    only: Option<&str>,
    directory: Option<&str>,
    runtime: &str,
    cwd: Option<&str>,
) -> bool {
    only.is_none_or(|only| only == runtime)
        && directory.is_none_or(|directory| cwd.is_some_and(|cwd| is_within(cwd, directory)))
}

/// Whether `cwd` is `directory` or below it, by whole components.
fn is_within(cwd: &str, directory: &str) -> bool {
    let below = Path::new(cwd).strip_prefix(directory);
    below.is_ok_and(|below| below.components().all(|step| step != Component::ParentDir))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_match_by_whole_components() {
        for (cwd, within) in [
            ("/a/shop", true),
            ("/a/shop/x", true),
            ("/a/shop-2", false),
            ("/a", false),
            ("/a/shop/../b", false),
        ] {
            assert_eq!(
                (is_within(cwd, "/a/shop"), is_within(cwd, "/a/shop/")),
                (within, within),
                "{cwd}"
            );
        }
    }
}
