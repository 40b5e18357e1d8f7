//! The result of a search.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::HitCursor;
use crate::{
    model::{EntryType, is_default},
    support::{
        json::{MaybeKnown, UnknownFields, keep_unknown_fields},
        time::Time,
    },
};

/// An entry that matches a search.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Hit {
    /// The id of the entry's transcript.
    pub session: String,
    /// The entry's number in its transcript.
    pub n: u64,
    #[schema(value_type = EntryType)]
    pub r#type: MaybeKnown<EntryType>,
    /// The entry's time, or its transcript's time if the entry has none.
    pub time: Time,
    /// The transcript's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The text around the first match, as plain text on one line.
    pub snippet: String,
    /// Where each match starts and ends in `snippet`, in code points.
    #[schema(value_type = Vec<Vec<u32>>)]
    pub marks: Vec<[u32; 2]>,
    /// True if the match is in the transcript's title. The hit then stands for the first entry.
    #[serde(rename = "inTitle", default, skip_serializing_if = "is_default")]
    pub in_title: bool,
    /// The URL path that the transcript's routes start with.
    pub href: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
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

/// The result of a search.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Hits {
    /// The hits, newest first.
    pub hits: Vec<Hit>,
    /// If there are more results, pass this value as `after` to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// True if the search index has not caught up with the files, so some hits may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that their hits may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl Hits {
    /// Merges in another reader's result for the same query. The merged result ends no later than
    /// either one's `next`, because that reader's hits after it would be missing.
    pub fn merge(&mut self, other: Self, limit: usize) {
        self.hits.extend(other.hits);
        self.indexing |= other.indexing;
        self.unreadable = self.unreadable.saturating_add(other.unreadable);
        self.hits.sort_by_cached_key(Hit::cursor);
        let limit_cursor = (self.hits.len() > limit).then(|| self.hits[limit - 1].cursor());
        // A `next` that is not a valid cursor is treated as absent.
        let next_cursors = [self.next.take(), other.next]
            .into_iter()
            .flatten()
            .filter_map(|next| next.parse::<HitCursor>().ok());
        if let Some(end) = next_cursors.chain(limit_cursor).min() {
            self.hits.retain(|hit| hit.cursor() <= end);
            self.next = Some(end.to_string());
        }
    }
}
