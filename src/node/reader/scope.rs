//! Decides which of a node's transcripts a caller may see.

use std::sync::Arc;

use super::parts::NodeParts;
use crate::{
    model::{Level, SessionGroup, Visibility},
    node::{catalog::Transcript, feed::Feed, selection::Selection},
};

#[derive(Clone)]
pub(in crate::node) enum Scope {
    Everything,
    /// Registered sessions and their subagents.
    Registered,
    /// A workspace's transcripts, together with its feed.
    Workspace(Arc<Feed>),
    /// A workspace's transcripts, for a caller that does not need a feed.
    Selected(Arc<Selection>),
}

impl Scope {
    /// Returns whether a transcript is in scope. A subagent belongs to the workspace of its
    /// top-level session, whichever directory it ran in.
    pub fn includes(&self, parts: &NodeParts, transcript: &Transcript) -> bool {
        let id = transcript.id().as_str();
        let top_id = transcript.identity.top.as_str();
        let top_cwd = || parts.catalog.top_cwd(transcript);
        self.includes_session(parts, transcript.runtime(), id, top_id, top_cwd)
    }

    /// Says which of a group's transcripts are in scope, as far as the group alone shows that.
    pub fn visibility(&self, group: &SessionGroup) -> Visibility {
        match self.selection() {
            _ if matches!(self, Self::Everything) => Visibility::All,
            Some(selection) if group.level == Level::Top => {
                if selection.matches(&group.runtime, group.cwd.as_deref()) {
                    Visibility::All
                } else {
                    Visibility::None
                }
            }
            _ => Visibility::Some,
        }
    }

    /// `top_cwd` is a function because it is costly, and only a workspace needs it.
    pub fn includes_session(
        &self,
        parts: &NodeParts,
        runtime: &str,
        id: &str,
        top_id: &str,
        top_cwd: impl Fn() -> Option<String>,
    ) -> bool {
        let is_registered = |id| {
            let registrations = parts.registrations.for_session(runtime, id);
            !registrations.work_items.is_empty()
        };
        match self {
            Self::Everything => true,
            Self::Registered => is_registered(id) || is_registered(top_id),
            Self::Workspace(feed) => feed.selection.matches(runtime, top_cwd().as_deref()),
            Self::Selected(selection) => selection.matches(runtime, top_cwd().as_deref()),
        }
    }

    pub fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Workspace(feed) => Some(&feed.selection),
            Self::Selected(selection) => Some(selection),
            Self::Everything | Self::Registered => None,
        }
    }

    pub fn workspace(&self) -> Option<&str> {
        self.selection()
            .map(|selection| selection.workspace.as_str())
    }
}
