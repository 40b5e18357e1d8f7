//! The events that tell a follower of the list of transcripts what has changed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Summary;

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// A transcript was added or has changed, and this is its new summary.
    Summary(Box<Summary>),
    /// A transcript is no longer listed.
    Gone(Gone),
    /// The workspace with this id has stopped sending its changes.
    Unreachable(String),
    /// The workspace with this id must be listed again, because it came back, was removed, or had
    /// changes that were missed.
    Refresh(String),
}

impl Change {
    /// The minimum time between two events about the same transcript.
    pub const MIN_INTERVAL: Duration = Duration::from_millis(100);
}

/// Identifies a transcript that is no longer listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gone {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
}
