//! A list of transcripts, the query that asks for one, and the cursor that continues one.

use std::{cmp::Reverse, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Filters, States, Summary, error::InvalidCursor, is_default};
use crate::support::{error::Error, time::Time};

#[derive(Clone, Debug, Default)]
pub(crate) struct ListQuery {
    pub states: Option<States>,
    pub filters: Filters,
    /// Each of these words must be part of the title, the branch, the directory, the id or a work
    /// item, in any case.
    pub words: Option<String>,
    /// If set, that transcript's subagents are listed instead of the top-level transcripts.
    pub parent: Option<String>,
    pub limit: usize,
    pub after: Option<ListCursor>,
}

impl ListQuery {
    pub const MAX_LIMIT: usize = 1000;

    /// Returns whether the summary passes the filters and comes after the cursor. The reader
    /// applies `parent` and `limit` itself.
    pub fn matches(&self, summary: &Summary) -> bool {
        let has_state = |states: &States| states.includes(&summary.state);
        self.states.as_ref().is_none_or(has_state)
            && self
                .filters
                .matches(&summary.runtime, summary.cwd.as_deref(), || {
                    summary.project.clone()
                })
            && self.matches_words(|| summary.listed_text())
            && self
                .after
                .as_ref()
                .is_none_or(|after| summary.cursor() > *after)
    }

    /// Returns whether each of the words is in the [`listed_text`] that `text` gives.
    pub fn matches_words(&self, text: impl FnOnce() -> String) -> bool {
        let Some(words) = &self.words else {
            return true;
        };
        let text = text();
        words
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }

    /// Returns whether a node of release 0.1.0 would apply every filter.
    pub fn is_known_to_first_release(&self) -> bool {
        self.filters.is_known_to_first_release()
            && self.words.is_none()
            && self
                .states
                .as_ref()
                .is_none_or(|states| states.0.len() == 1)
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        self.filters.to_query([
            ("state", self.states.as_ref().map(States::to_string)),
            ("q", self.words.clone()),
            ("parent", self.parent.clone()),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(ListCursor::to_string)),
        ])
    }
}

/// A list of transcripts.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Listing {
    /// The transcripts, with the latest activity first.
    pub transcripts: Vec<Summary>,
    /// If there are more results, pass this value as `after` to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// True while the files are being indexed for the first time, so some may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that transcripts may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl Listing {
    /// Merges in another reader's list for the same query. Call `trim` after the last one.
    pub fn merge(&mut self, other: Self, limit: usize) {
        self.transcripts.extend(other.transcripts);
        self.indexing |= other.indexing;
        self.unreadable = self.unreadable.saturating_add(other.unreadable);
        self.next = self.next.take().or(other.next);
        // Trimming now and then bounds the memory without sorting after every list.
        if self.transcripts.len() > 2 * limit {
            self.trim(limit);
        }
    }

    /// Sorts the transcripts, keeps the first `limit`, and sets `next` if there are more.
    pub fn trim(&mut self, limit: usize) {
        let has_more = self.next.is_some() || self.transcripts.len() > limit;
        self.transcripts.sort_by_cached_key(Summary::cursor);
        self.transcripts.truncate(limit);
        self.point_past_last(has_more);
    }

    /// Sorts a page, in which a transcript that was just written to may be out of place.
    pub fn put_in_order(&mut self, has_more: bool) {
        self.transcripts.sort_by_cached_key(Summary::cursor);
        self.point_past_last(has_more);
    }

    fn point_past_last(&mut self, has_more: bool) {
        self.next = match self.transcripts.last() {
            Some(last) if has_more => Some(last.cursor().to_string()),
            _ => None,
        };
    }
}

/// A position in a list. Cursors sort in the list's order, and are written `TIME~ID~WORKSPACE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListCursor {
    pub updated: Reverse<Time>,
    pub id: String,
    /// This breaks the tie when two workspaces hold the same transcript.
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

/// Returns the text in which a list's words are looked for. `labels` are a transcript's title, its
/// branch and its directory.
pub(crate) fn listed_text(id: &str, labels: [Option<&str>; 3], work_items: &[String]) -> String {
    let work_items = work_items.iter().map(String::as_str);
    let texts: Vec<_> = labels
        .into_iter()
        .flatten()
        .chain([id])
        .chain(work_items)
        .collect();
    texts.join(" ").to_lowercase()
}

impl Summary {
    pub fn listed_text(&self) -> String {
        let labels = [&self.title, &self.branch, &self.cwd].map(Option::as_deref);
        listed_text(&self.id, labels, &self.work_items)
    }

    /// Returns this transcript's position in a list.
    pub fn cursor(&self) -> ListCursor {
        ListCursor::new(self.updated, &self.id, self.workspace.as_deref())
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
        let [time, id, workspace] = text.split('~').collect::<Vec<_>>()[..] else {
            return Err(InvalidCursor.into());
        };
        let time = time.parse().map_err(|_| InvalidCursor)?;
        Ok(Self::new(Some(Time(time)), id, Some(workspace)))
    }
}
