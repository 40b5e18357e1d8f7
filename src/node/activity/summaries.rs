//! Builds a transcript's summary and state from its index, subagents, process and registrations.

use std::sync::{Arc, Once};

use xxhash_rust::xxh3::xxh3_64;

use super::{conflicts::Conflicts, processes::Processes, prompts::Prompts, titles::Titles};
use crate::{
    ingest::roots::SessionId,
    model::{
        Activity, BlockerKind, DerivedState, EditConflict, Process, ProcessStatus, Request,
        RequestKind, State, Summary, listed_text,
    },
    node::{
        catalog::{Catalog, IndexSnapshot, Transcript},
        registrations::Registrations,
    },
    support::time::{Period, Time},
};

pub(in crate::node) struct Summaries {
    pub(super) catalog: Arc<Catalog>,
    registrations: Arc<Registrations>,
    pub(super) processes: Arc<Processes>,
    pub(super) prompts: Arc<Prompts>,
    pub(super) titles: Titles,
    conflicts: Conflicts,
    first_conflicts: Once,
    /// How long an open turn may be silent before it counts as stuck.
    pub(super) stuck_after: Period,
}

impl Summaries {
    pub(super) fn new(
        catalog: Arc<Catalog>,
        registrations: Arc<Registrations>,
        processes: Arc<Processes>,
        stuck_after: Period,
    ) -> Self {
        Self {
            prompts: Prompts::new(catalog.clone(), processes.clone()).into(),
            catalog,
            registrations,
            processes,
            titles: Titles::default(),
            conflicts: Conflicts::default(),
            first_conflicts: Once::new(),
            stuck_after,
        }
    }

    /// The project and the conflicts depend on who asks, so the reader fills them in.
    pub fn summary(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
        workspace: Option<&str>,
    ) -> Summary {
        let id = transcript.id().as_str();
        let facts = &snapshot.header.facts;
        let DerivedState {
            state,
            reason,
            since,
            inferred,
        } = self.derive_state(transcript, snapshot);
        Summary {
            id: id.into(),
            runtime: transcript.runtime().into(),
            runtime_version: facts.version.clone(),
            path: transcript.location().path().display().to_string(),
            href: Summary::href(workspace, id),
            cwd: facts.cwd.clone(),
            project: None,
            conflicts: Vec::new(),
            branch: facts.branch.clone(),
            model: facts.model.clone(),
            title: self.title(transcript, snapshot),
            started: facts.started,
            updated: facts.updated,
            total: facts.total,
            bytes: snapshot.header.stat.stored,
            damaged: facts.damaged,
            unknown: facts.unknown.clone(),
            usage: facts.usage,
            cost_usd: facts.cost_usd,
            list_price_usd: facts.price.usd(),
            partly_priced: facts.price.is_partial(),
            parent: transcript.parent().map(|parent| parent.to_string()),
            parent_gone: self.catalog.is_orphan(transcript),
            subagents: self
                .catalog
                .children(id)
                .iter()
                .map(|child| child.id().to_string())
                .collect(),
            subagent_count: None,
            work_items: self
                .registrations
                .for_session(transcript.runtime(), id)
                .work_items,
            workspace: workspace.map(Into::into),
            state: state.into(),
            reason,
            request: (state == State::Waiting)
                .then(|| self.request(transcript, snapshot, since).into()),
            process: (state != State::Ended)
                .then(|| self.processes.get(&transcript.identity.top).process)
                .flatten(),
            resume: resume_command(transcript),
            since: Some(since),
            unknown_fields: Default::default(),
            file_gone: false,
            inferred,
            doing: facts.doing(),
        }
    }

    /// Returns what a waiting session asks. Where no hook or daemon has named the call, the records
    /// show it.
    fn request(&self, transcript: &Transcript, snapshot: &IndexSnapshot, since: Time) -> Request {
        let reported = match self.prompts.request(transcript.id()) {
            Some(whole) if whole.tool.is_some() => return whole,
            reported => reported,
        };
        let asker = self.asking_subagent(transcript, snapshot);
        let facts = &asker.as_deref().unwrap_or(snapshot).header.facts;
        let recorded = facts.awaited.request(facts.cwd.as_deref());
        let id = |n: u64| {
            let identity = format!("{} {n} {since}", transcript.id());
            format!("req_{:016x}", xxh3_64(identity.as_bytes()))
        };
        match (reported, recorded) {
            (Some(reported), None) => reported,
            (Some(reported), Some((_, request))) => Request {
                id: reported.id,
                ..request
            },
            (None, Some((n, request))) => Request {
                id: id(n),
                ..request
            },
            (None, None) => {
                let reason = self.derive_state(transcript, snapshot).reason;
                Request {
                    id: id(facts.total),
                    ..Request::new(RequestKind::Question, &reason.unwrap_or_default())
                }
            }
        }
    }

    /// Returns the subagent whose question or open call a session is waiting on, if it is not
    /// waiting on its own.
    fn asking_subagent(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
    ) -> Option<Arc<IndexSnapshot>> {
        let rank = |snapshot: &IndexSnapshot| {
            let facts = &snapshot.header.facts;
            let asks = facts.has_question();
            (asks, facts.open_call().is_some(), snapshot.last_entry())
        };
        let own = rank(snapshot);
        let live = self
            .descendants(transcript)
            .filter(|(child, snapshot)| !self.own_activity(child, snapshot).finished);
        let best = live
            .map(|(_, snapshot)| snapshot)
            .max_by_key(|snapshot| rank(snapshot));
        best.filter(|best| !own.0 && rank(best) > own)
    }

    /// Lists a transcript's indexed subagents, at any depth.
    fn descendants<'a>(
        &'a self,
        transcript: &'a Transcript,
    ) -> impl Iterator<Item = (Arc<Transcript>, Arc<IndexSnapshot>)> + 'a {
        let mut pending = self.catalog.children(transcript.id().as_str());
        std::iter::from_fn(move || {
            loop {
                let child = pending.pop()?;
                // Each transcript has one parent, so any cycle must lead back to the starting one.
                if child.id() == transcript.id() {
                    continue;
                }
                pending.extend(self.catalog.children(child.id().as_str()));
                if let Some(snapshot) = child.snapshot() {
                    return Some((child, snapshot));
                }
            }
        })
    }

    /// Returns the title from the harness's title file, or else the one from the transcript.
    pub fn title(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> Option<String> {
        self.titles
            .get(transcript.id())
            .or_else(|| snapshot.header.facts.title())
    }

    /// Returns the text in which a list's words are looked for.
    pub fn listed_text(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> String {
        let (id, facts) = (transcript.id().as_str(), &snapshot.header.facts);
        let labels = [&self.title(transcript, snapshot), &facts.branch, &facts.cwd];
        let registered = self.registrations.for_session(transcript.runtime(), id);
        listed_text(id, labels.map(Option::as_deref), &registered.work_items)
    }

    pub fn derive_state(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> DerivedState {
        let now = Time::now();
        self.activity(transcript, snapshot, now)
            .derive_state(now, self.stuck_after)
    }

    /// Returns a session's conflicts with the sessions that `may_name` allows.
    pub fn conflicts(
        &self,
        id: &SessionId,
        may_name: impl Fn(&SessionId) -> bool,
    ) -> Vec<EditConflict> {
        // A command that has just started the node may ask before the monitor has looked.
        if !self.first_conflicts.is_completed() && !self.catalog.is_indexing() {
            self.first_conflicts.call_once(|| self.refresh_conflicts());
        }
        self.conflicts.of(id, may_name)
    }

    pub(super) fn refresh_conflicts(&self) {
        self.conflicts.refresh(&self.catalog, |id| self.is_live(id));
    }

    fn is_live(&self, id: &SessionId) -> bool {
        let Some(transcript) = self.catalog.get(id.as_str()) else {
            return false;
        };
        let state = |snapshot: Arc<IndexSnapshot>| self.derive_state(&transcript, &snapshot).state;
        transcript
            .snapshot()
            .map(state)
            .is_some_and(|state| state != State::Ended)
    }

    /// Gathers the facts that decide a transcript's state, including those of its subagents.
    pub fn activity(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
        now: Time,
    ) -> Activity {
        let mut activity = self.own_activity(transcript, snapshot);
        // The open call that is reported is that of the transcript that was written last.
        let mut open_call_written = activity.written;
        for (child, child_snapshot) in self.descendants(transcript) {
            let mut subagent = self.own_activity(&child, &child_snapshot);
            match subagent.derive_state(now, self.stuck_after).state {
                State::Working => activity.subagent_working = true,
                State::Waiting => {
                    activity.subagent_working = true;
                    let has_question = activity
                        .blocker
                        .as_ref()
                        .is_some_and(|blocker| blocker.kind == BlockerKind::Question);
                    if !has_question {
                        activity.blocker = subagent.blocker;
                    }
                }
                State::Ended => subagent.open_call = None,
                State::Stuck | State::Idle => {}
            }
            activity.silent_from = activity.silent_from.max(subagent.silent_from);
            if subagent.open_call.is_some() && subagent.written >= open_call_written {
                activity.open_call = subagent.open_call;
                open_call_written = subagent.written;
            }
        }
        if let Some(prompt) = self.prompts.state(transcript.id()) {
            activity.process = Some(Process {
                status: ProcessStatus::Waiting(prompt.reason),
                since: Some(prompt.since),
            });
            if prompt.names_call {
                activity.open_call = None;
                // A question in the records may be queued behind this prompt.
                activity
                    .blocker
                    .take_if(|blocker| blocker.kind == BlockerKind::Question);
            }
            activity.gives_no_sign_of_answer = prompt.gives_no_sign_of_answer;
        }
        activity
    }

    /// Gathers the facts that decide a transcript's state, leaving out its subagents.
    fn own_activity(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> Activity {
        let facts = &snapshot.header.facts;
        let top = &transcript.identity.top;
        let silent_from = snapshot.last_entry();
        // Use the record's own time if it is earlier. loggia may see an entry only after its
        // registration was closed or its process exited, and that must not look like new work.
        let written = facts
            .updated
            .map_or(silent_from, |recorded| recorded.min(silent_from));
        let closed_at = self
            .registrations
            .for_session(transcript.runtime(), top.as_str())
            .closed_at;
        let observed = self.processes.get(top);
        Activity {
            turn: facts.turn,
            turn_began: facts.turn_began,
            written,
            silent_from,
            finished: facts.exited
                || closed_at
                    .max(observed.ended_at)
                    .max(self.reported_end(transcript))
                    >= Some(written),
            process: observed.status.filter(|_| transcript.is_top_level()),
            blocker: facts.blocker(),
            open_call: facts.open_call(),
            subagent_working: facts.inline_subagent_working,
            workflow_pending: facts.workflow_pending,
            gives_no_sign_of_answer: false,
        }
    }

    /// Returns when a subagent was last reported as ended, or one of its ancestors as cut short.
    fn reported_end(&self, subagent: &Transcript) -> Option<Time> {
        /// This bounds the walk, since files can name each other as parents.
        const MAX_ANCESTORS: usize = 32;

        let parent_of = |child: &Transcript| self.catalog.get(child.parent()?.as_str());
        let report_of = |subagent: &Transcript| {
            let parent = subagent.parent()?;
            let keys = subagent.subagent_keys();
            let [_, call] = keys;
            let turn_began = subagent
                .snapshot()
                .filter(|_| call.is_none())
                .and_then(|snapshot| snapshot.header.facts.turn_began);
            let report_in = |id: &SessionId, turn_began: Option<Time>| {
                let snapshot = self.catalog.get(id.as_str())?.snapshot()?;
                snapshot.header.facts.ended_subagents().find(|ended| {
                    keys.contains(&Some(ended.key))
                        || turn_began.is_some_and(|began| ended.covers_turn(began))
                })
            };
            let top = Some(&subagent.identity.top).filter(|top| **top != parent);
            report_in(&parent, turn_began)
                .into_iter()
                .chain(top.and_then(|top| report_in(top, None)))
                .max_by_key(|ended| ended.time)
        };
        let stops_of_ancestors =
            std::iter::successors(parent_of(subagent), |child| parent_of(child))
                .take(MAX_ANCESTORS)
                .filter_map(|ancestor| report_of(&ancestor))
                .filter(|ended| ended.was_cut_short);
        report_of(subagent)
            .into_iter()
            .chain(stops_of_ancestors)
            .map(|ended| ended.time)
            .max()
    }
}

fn resume_command(transcript: &Transcript) -> Vec<String> {
    if !transcript.is_top_level() {
        return Vec::new();
    }
    transcript
        .harness
        .resume_command(transcript.id(), &transcript.location())
}
