//! The ids that place a transcript among its session's subagents.

use serde::{Deserialize, Serialize};

use crate::ingest::roots::SessionId;

/// Which transcript a file holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: SessionId,
    /// The top-level session: the transcript itself, unless it is a subagent's.
    pub top: SessionId,
    /// Set if the file names the session that started it.
    pub parent: Option<SessionId>,
    /// Records with a lower ordinal are copies of another transcript's.
    pub history_start: u64,
}

impl Identity {
    pub fn top_level(id: SessionId) -> Self {
        Self::below(id.clone(), id)
    }

    pub fn below(top: SessionId, id: SessionId) -> Self {
        Self {
            id,
            top,
            parent: None,
            history_start: 0,
        }
    }
}
