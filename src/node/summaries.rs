//! A transcript's summary, from its index, its subagents and its registrations.

use super::{
    Node,
    catalog::{Transcript, View},
};
use crate::{
    time::Time,
    transcript::{Activity, State, Summary},
};

impl Node {
    pub(super) fn summary(
        &self,
        transcript: &Transcript,
        view: &View,
        workspace: Option<&str>,
    ) -> Summary {
        let (id, gist) = (transcript.id().as_str(), &view.head.gist);
        let (state, inferred) = self.state(transcript, view);
        Summary {
            id: id.into(),
            runtime: transcript.runtime().into(),
            path: transcript.location().path().display().to_string(),
            href: Summary::href(workspace, id),
            cwd: gist.cwd.clone(),
            branch: gist.branch.clone(),
            model: gist.model.clone(),
            title: gist.title(),
            started: gist.started,
            updated: gist.updated,
            total: gist.total,
            bytes: view.head.stamp.len,
            damaged: gist.damaged,
            unknown: gist.unknown.clone(),
            usage: gist.usage,
            cost_usd: gist.cost_usd,
            parent: transcript.parent().map(|parent| parent.to_string()),
            subagents: self
                .catalog
                .children(id)
                .iter()
                .map(|child| child.id().to_string())
                .collect(),
            work_items: self.registrations.ties(transcript.runtime(), id).work_items,
            workspace: workspace.map(Into::into),
            state,
            inferred,
            doing: gist.doing(),
        }
    }

    /// The state, and whether it rests on silence alone.
    pub(super) fn state(&self, transcript: &Transcript, view: &View) -> (State, bool) {
        let now = Time::now();
        let mut activity = self.own_activity(transcript, view);
        let mut below = self.catalog.children(transcript.id().as_str());
        // Each has one parent, so the only possible cycle leads back here.
        while let Some(child) = below.pop().filter(|_| !activity.subagent_working) {
            if child.id() != transcript.id() {
                activity.subagent_working = child.view().is_some_and(|view| {
                    self.own_activity(&child, &view).state(now).0 == State::Working
                });
                below.extend(self.catalog.children(child.id().as_str()));
            }
        }
        activity.state(now)
    }

    fn own_activity(&self, transcript: &Transcript, view: &View) -> Activity {
        let last_entry = view.last_entry();
        // An entry may be seen a moment after the close that followed it.
        let written =
            view.head.gist.updated.map_or(last_entry, |recorded| recorded.min(last_entry));
        let closed_at = self
            .registrations
            .ties(transcript.runtime(), transcript.identity.top.as_str())
            .closed_at;
        Activity {
            turn: view.head.gist.turn,
            last_entry,
            finished: closed_at.is_some_and(|closed| closed >= written),
            subagent_working: false,
        }
    }
}
