//! A transcript's summary and state, from its index, its subagents, its process and its registrations.

use super::{
    Node,
    catalog::{Transcript, View},
    processes::Sighting,
};
use crate::{
    model::{Activity, State, Summary, Verdict},
    support::time::Time,
};

impl Node {
    pub(super) fn summary(
        &self,
        transcript: &Transcript,
        view: &View,
        workspace: Option<&str>,
    ) -> Summary {
        let (id, gist) = (transcript.id().as_str(), &view.head.gist);
        let Verdict {
            state,
            reason,
            since,
            inferred,
        } = self.verdict(transcript, view);
        Summary {
            id: id.into(),
            runtime: transcript.runtime().into(),
            runtime_version: gist.version.clone(),
            path: transcript.location().path().display().to_string(),
            href: Summary::href(workspace, id),
            cwd: gist.cwd.clone(),
            branch: gist.branch.clone(),
            model: gist.model.clone(),
            title: self.title(transcript, view),
            started: gist.started,
            updated: gist.updated,
            total: gist.total,
            bytes: view.head.stamp.stored,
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
            reason,
            since: Some(since),
            file_gone: false,
            inferred,
            doing: gist.doing(),
        }
    }

    pub(super) fn title(&self, transcript: &Transcript, view: &View) -> Option<String> {
        self.titles
            .of(transcript.id())
            .or_else(|| view.head.gist.title())
    }

    pub(super) fn verdict(&self, transcript: &Transcript, view: &View) -> Verdict {
        let now = Time::now();
        self.activity(transcript, view, now)
            .verdict(now, self.stuck_after)
    }

    pub(super) fn activity(&self, transcript: &Transcript, view: &View, now: Time) -> Activity {
        let mut activity = self.own_activity(transcript, view);
        let (mut below, mut called) = (
            self.catalog.children(transcript.id().as_str()),
            activity.written,
        );
        // Each has one parent, so the only possible cycle leads back here.
        while let Some(child) = below.pop() {
            if child.id() == transcript.id() {
                continue;
            }
            below.extend(self.catalog.children(child.id().as_str()));
            let Some(its_own) = child.view().map(|view| self.own_activity(&child, &view)) else {
                continue;
            };
            activity.subagent_working |=
                its_own.verdict(now, self.stuck_after).state == State::Working;
            activity.silent_from = activity.silent_from.max(its_own.silent_from);
            if its_own.open_call.is_some() && its_own.written >= called {
                (activity.open_call, called) = (its_own.open_call, its_own.written);
            }
        }
        activity
    }

    fn own_activity(&self, transcript: &Transcript, view: &View) -> Activity {
        let (gist, top, silent_from) =
            (&view.head.gist, &transcript.identity.top, view.last_entry());
        // An entry may be seen a moment after the close, or the exit, that followed it.
        let written = gist
            .updated
            .map_or(silent_from, |recorded| recorded.min(silent_from));
        let closed_at = self
            .registrations
            .ties(transcript.runtime(), top.as_str())
            .closed_at;
        let (process, gone_at) = match self.processes.of(top) {
            Some(Sighting::Running(process)) => (Some(process), None),
            Some(Sighting::Gone(at)) => (None, Some(at)),
            None => (None, None),
        };
        Activity {
            turn: gist.turn,
            turn_began: gist.turn_began,
            written,
            silent_from,
            finished: gist.exited || closed_at.max(gone_at) >= Some(written),
            process: process.filter(|_| transcript.is_top_level()),
            obstacle: gist.obstacle.clone(),
            open_call: gist.open_call(),
            subagent_working: false,
        }
    }
}
