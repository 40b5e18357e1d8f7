//! Which of a node's transcripts a caller may see.

use std::sync::Arc;

use super::{
    Node,
    catalog::{Transcript, View},
    feed::Feed,
};
use crate::transcript::is_within;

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
    pub(super) fn holds(&self, runtime: &str, view: &View) -> bool {
        let within = |directory: &String| {
            view.head.gist.cwd.as_ref().is_some_and(|cwd| is_within(cwd, directory))
        };
        self.runtime.as_ref().is_none_or(|only| only == runtime)
            && self.cwd.as_ref().is_none_or(within)
    }
}

#[derive(Clone)]
pub(super) enum Scope {
    Everything,
    /// Registered sessions and their subagents.
    Registered,
    Workspace(Arc<Feed>),
}

impl Scope {
    /// A subagent goes with its top-level session, wherever it ran.
    pub fn admits(&self, node: &Node, transcript: &Transcript) -> bool {
        match self {
            Self::Everything => true,
            Self::Registered => [transcript.id(), &transcript.identity.top].iter().any(|id| {
                !node.registrations.ties(transcript.runtime(), id.as_str()).work_items.is_empty()
            }),
            Self::Workspace(feed) => {
                let view = match node.catalog.get(transcript.identity.top.as_str()) {
                    Some(top) => top.view(),
                    None => transcript.view(),
                };
                view.is_some_and(|view| feed.selection.holds(transcript.runtime(), &view))
            }
        }
    }

    pub fn workspace(&self) -> Option<&str> {
        match self {
            Self::Workspace(feed) => Some(&feed.selection.workspace),
            _ => None,
        }
    }
}
