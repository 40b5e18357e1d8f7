//! The ids that place a transcript among its session's subagents.

use serde::{Deserialize, Serialize};

use crate::ingest::roots::SessionId;

/// Which transcript a file holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: SessionId,
    /// The id of the top-level session. It equals `id`, unless the transcript is a subagent's.
    pub top: SessionId,
    /// The session that started this one, if the file names it.
    pub parent: Option<SessionId>,
    /// Records with a lower ordinal are copied from another transcript, and are skipped.
    pub history_start: u64,
    /// Whether the harness itself writes the session's prompts, as it does to review an approval.
    pub is_automatic: bool,
}

impl Identity {
    pub fn top_level(id: SessionId) -> Self {
        Self::subagent(id.clone(), id)
    }

    /// Returns the identity of the subagent `id` within the session `top`.
    pub fn subagent(top: SessionId, id: SessionId) -> Self {
        Self {
            id,
            top,
            parent: None,
            history_start: 0,
            is_automatic: false,
        }
    }
}
