//! Which of a node's transcripts a caller may see.

use std::sync::Arc;

use super::{
    Node,
    catalog::{IndexSnapshot, Transcript},
    feed::Feed,
};
use crate::{model::matches_filters, store::archive::TranscriptMetadata};

/// The transcripts that make a workspace.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    /// What its feed is stored under.
    pub uid: String,
    pub workspace: String,
    /// This directory or below. `None` is everywhere.
    pub cwd: Option<String>,
    pub runtime: Option<String>,
}

impl Selection {
    pub(super) fn holds(&self, runtime: &str, snapshot: &IndexSnapshot) -> bool {
        matches_filters(
            self.runtime.as_deref(),
            self.cwd.as_deref(),
            runtime,
            snapshot.header.facts.cwd.as_deref(),
        )
    }
}

#[derive(Clone)]
pub(super) enum Scope {
    Everything,
    /// Registered sessions and their subagents.
    Registered,
    Workspace(Arc<Feed>),
    /// The same, with no feed.
    Selected(Arc<Selection>),
}

impl Scope {
    /// A subagent goes with its top-level session, wherever it ran.
    pub fn admits(&self, node: &Node, transcript: &Transcript) -> bool {
        let cwd = || node.top_cwd(transcript);
        self.holds(
            node,
            transcript.runtime(),
            [transcript.id().as_str(), transcript.identity.top.as_str()],
            cwd,
        )
    }

    pub fn admits_kept(
        &self,
        node: &Node,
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
        node: &Node,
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

impl Node {
    /// Where its top-level session started.
    pub(super) fn top_cwd(&self, transcript: &Transcript) -> Option<String> {
        let snapshot = self
            .catalog
            .get(transcript.identity.top.as_str())
            .map_or_else(|| transcript.snapshot(), |top| top.snapshot());
        snapshot?.header.facts.cwd.clone()
    }
}
