//! A caller's request for the edits that were made to a file or by a session, and the answer.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::digest::Excerpt;
use crate::{
    model::{
        Directory, EditAction, HitCursor, edit::cut_patch, error::InvalidCursor,
        filters::present_parameters, is_default,
    },
    support::{
        error::{Code, Error, Result},
        json::MaybeKnown,
        time::Time,
    },
};

#[derive(Clone, Debug)]
pub(crate) struct EditsQuery {
    /// The absolute path of a file, or of a folder for all the files below it.
    pub path: Option<String>,
    /// Matches the edits of this transcript and, for a top-level one, of its subagents.
    pub session: Option<String>,
    pub limit: usize,
    pub after: Option<EditCursor>,
}

impl EditsQuery {
    pub const DEFAULT_LIMIT: u64 = 50;

    pub fn check(&self) -> Result<()> {
        let problem = match &self.path {
            Some(path) if !Directory::new(path).is_absolute() => "Give an absolute path.",
            None if self.session.is_none() => {
                "This parameter is required unless `session` is given."
            }
            _ => return Ok(()),
        };
        Err(Code::BadRequest.with(problem).for_field("path"))
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        present_parameters([
            ("path", self.path.clone()),
            ("session", self.session.clone()),
            ("limit", Some(self.limit.to_string())),
            ("after", self.after.as_ref().map(EditCursor::to_string)),
        ])
    }
}

/// An edit whose call succeeded. `Edit` describes the fields from `path` on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct MadeEdit {
    /// The id of the call's transcript.
    pub session: String,
    /// The number of the call in its transcript.
    pub n: u64,
    pub time: Time,
    /// The transcript's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The URL path that the transcript's routes start with.
    pub href: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The last prompt before the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Excerpt>,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<EditAction>)]
    pub action: Option<MaybeKnown<EditAction>>,
    pub patch: String,
    pub added: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
}

impl MadeEdit {
    pub fn cut_patch(&mut self, max_bytes: usize) {
        cut_patch(&mut self.patch, &mut self.cut, max_bytes);
    }

    pub fn cursor(&self) -> EditCursor {
        EditCursor {
            call: HitCursor::new(self.time, self.n, &self.session, self.workspace.as_deref()),
            path: self.path.clone(),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct EditHistory {
    /// The edits, newest first.
    pub edits: Vec<MadeEdit>,
    /// If there are more results, pass this value as `after` to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// True while the files are being indexed for the first time, so some may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that their edits may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl EditHistory {
    /// Merges in another reader's result for the same query. The merged result ends no later than
    /// either one's `next`, because that reader's edits after it would be missing.
    pub fn merge(&mut self, other: Self, limit: usize) {
        self.edits.extend(other.edits);
        self.indexing |= other.indexing;
        self.unreadable = self.unreadable.saturating_add(other.unreadable);
        self.edits.sort_by_cached_key(MadeEdit::cursor);
        let limit_cursor = (self.edits.len() > limit).then(|| self.edits[limit - 1].cursor());
        let next_cursors = [self.next.take(), other.next]
            .into_iter()
            .flatten()
            .filter_map(|next| next.parse::<EditCursor>().ok());
        if let Some(end) = next_cursors.chain(limit_cursor).min() {
            self.edits.retain(|edit| edit.cursor() <= end);
            self.next = Some(end.to_string());
        }
    }
}

/// A position among edits. Cursors sort newest first, and are written as the call's, `~` and the
/// path, since one call can edit several files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EditCursor {
    pub call: HitCursor,
    pub path: String,
}

impl fmt::Display for EditCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}~{}", self.call, self.path)
    }
}

impl FromStr for EditCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const PARTS_OF_CALL: usize = 4;
        let mut separators = text.match_indices('~');
        let (end, _) = separators.nth(PARTS_OF_CALL - 1).ok_or(InvalidCursor)?;
        Ok(Self {
            call: text[..end].parse()?,
            path: text[end + 1..].into(),
        })
    }
}
