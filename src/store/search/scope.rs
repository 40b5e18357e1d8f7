//! Limits a search to certain transcripts, and to the hits from a certain position on.

use crate::{
    model::{HitCursor, SearchedSessions},
    support::time::Time,
};

/// The transcripts that a search covers.
pub(crate) struct SearchScope<'a> {
    pub owner: &'a str,
    /// Which of the owner's transcripts to search.
    pub sessions: SearchedSessions,
    /// The workspace id that the hits, their links and their cursors carry.
    pub workspace: Option<&'a str>,
}

impl SearchScope<'_> {
    pub(super) fn sessions_as_json(&self) -> Option<String> {
        let sessions = self.sessions.ids.as_ref()?;
        Some(serde_json::json!(sessions).to_string())
    }
}

/// A search's pattern, in the database's own query language.
pub(super) struct Conditions {
    pub exact: String,
    /// The same without its costly prefixes, if it has any. The most costly are in most entries, so
    /// the newest few entries that this finds are often enough.
    pub loose: Option<String>,
}

/// The first position that a query may return. Hits are ordered by `time` and then `n`, both
/// descending, and then by `session`.
#[derive(Clone, Copy)]
pub(super) struct StartPosition<'a> {
    pub time: Time,
    pub n: u64,
    pub session: &'a str,
}

impl<'a> StartPosition<'a> {
    /// Returns the cursor's position, or one before every hit if there is no cursor.
    pub fn new(cursor: Option<&'a HitCursor>) -> Self {
        match cursor {
            Some(cursor) => Self {
                time: cursor.time.0,
                n: cursor.n.0,
                session: &cursor.session,
            },
            None => Self {
                time: Time(i64::MAX),
                n: 0,
                session: "",
            },
        }
    }
}
