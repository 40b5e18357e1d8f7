//! Which of a node's transcripts a caller may see.

use std::sync::Arc;

use super::NodeParts;
use crate::{
    model::matches_filters,
    node::{catalog::Transcript, feed::Feed, selection::Selection},
    store::archive::TranscriptMetadata,
};

#[derive(Clone)]
pub(in crate::node) enum Scope {
    Everything,
    /// Registered sessions and their subagents.
    Registered,
    Workspace(Arc<Feed>),
    /// The same, with no feed.
    Selected(Arc<Selection>),
}

impl Scope {
    /// A subagent goes with its top-level session, wherever it ran.
    pub fn admits(&self, node: &NodeParts, transcript: &Transcript) -> bool {
        let cwd = || node.catalog.top_cwd(transcript);
        self.holds(
            node,
            transcript.runtime(),
            [transcript.id().as_str(), transcript.identity.top.as_str()],
            cwd,
        )
    }

    pub fn admits_kept(
        &self,
        node: &NodeParts,
        TranscriptMetadata {
            summary,
            top,
            top_cwd,
            ..
        }: &TranscriptMetadata,
    ) -> bool {
        self.holds(node, &summary.runtime, [&summary.id, top], || {
            top_cwd.clone()
        })
    }

    fn holds(
        &self,
        node: &NodeParts,
        runtime: &str,
        ids: [&str; 2],
        cwd: impl Fn() -> Option<String>,
    ) -> bool {
        match (self, self.selection()) {
            (_, Some(only)) => matches_filters(
                only.runtime.as_deref(),
                only.cwd.as_deref(),
                runtime,
                cwd().as_deref(),
            ),
            (Self::Registered, _) => ids.iter().any(|id| {
                !node
                    .registrations
                    .for_session(runtime, id)
                    .work_items
                    .is_empty()
            }),
            _ => true,
        }
    }

    pub fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Workspace(feed) => Some(&feed.selection),
            Self::Selected(selection) => Some(selection),
            _ => None,
        }
    }

    pub fn workspace(&self) -> Option<&str> {
        self.selection()
            .map(|selection| selection.workspace.as_str())
    }
}
