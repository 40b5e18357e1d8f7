//! Everything that a transcript's summary takes from its records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    LINE_CHARACTERS, awaited::Awaited, edited_files::EditedFiles, quote::Quote, recent::Recent,
    tables::BlockerCandidates,
};
use crate::{
    ingest::harness::{Key, Labels, PERMISSION_NOTICE, Stop, TitleRank},
    model::{
        Blocker, BlockerKind, Directory, MAX_CWD_BYTES, PriceTotal, Turn, Usage, Worktree,
        one_line, project_from_path,
    },
    support::time::Time,
};

/// This many unknown record types are counted by name. The rest share `OTHER_UNKNOWN_TYPES`.
const MAX_UNKNOWN_TYPES: usize = 100;
const OTHER_UNKNOWN_TYPES: &str = "…";
/// How many ended subagents are remembered. Earlier ones get their state from their own records.
const MAX_ENDED_SUBAGENTS: usize = 1000;

/// A report that a subagent is no longer running.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EndedSubagent {
    /// The hash of the subagent's id, or of the id of the call that started it.
    pub key: Key,
    pub time: Time,
    /// Whether it was stopped or has failed, which ends its own subagents too.
    pub was_cut_short: bool,
    /// When the call was made, if the report is a failed call and no other subagent's is open.
    called_at: Option<Time>,
}

impl EndedSubagent {
    /// Returns whether the failed call must have caused a subagent's turn that began at this time.
    /// It is for the subagents that no record links to a call.
    pub fn covers_turn(&self, began: Time) -> bool {
        self.called_at
            .is_some_and(|called_at| (called_at..=self.time).contains(&began))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SummaryFacts {
    /// The number of entries.
    pub total: u64,
    /// The directory in which the session started.
    pub cwd: Option<String>,
    /// The hash of the URL of the session's repository, if the harness records that.
    pub repository: Option<u64>,
    /// The first worktree that the session entered.
    worktree: Option<Box<Worktree>>,
    pub edited: EditedFiles,
    /// The entries before this one were copied from another transcript.
    pub first_own_entry: u64,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// The version of the harness, as last recorded.
    pub version: Option<String>,
    /// The title that the harness or the user gave the session.
    explicit_title: Option<(TitleRank, String)>,
    /// The first prompt or command that set the agent to work.
    pub(super) opening: Option<Quote>,
    /// Whether `opening` is from copied history, because the transcript has none of its own yet.
    pub(super) opening_is_copied: bool,
    /// The latest call that has no result, or else the last entry that is not injected context.
    pub(super) doing: Option<Quote>,
    /// The earliest time of any record that gave an entry.
    pub started: Option<Time>,
    /// The latest time of any record that gave an entry.
    pub updated: Option<Time>,
    /// The number of lines that could not be parsed in full.
    pub damaged: u64,
    /// Counts, by name, the types that this version of loggia does not understand.
    pub unknown: BTreeMap<String, u64>,
    pub usage: Usage,
    pub price: PriceTotal,
    pub cost_usd: Option<f64>,
    pub turn: Turn,
    pub turn_began: Option<Time>,
    /// Whether the records say that the harness's process has ended.
    pub exited: bool,
    /// Whether a workflow that the session started is still running.
    pub workflow_pending: bool,
    /// Whether a subagent that writes into this file is in the middle of a turn.
    pub inline_subagent_working: bool,
    ended_subagents: Recent<EndedSubagent, MAX_ENDED_SUBAGENTS>,
    /// The byte offset of the last entry's record.
    pub last_entry_offset: u64,
    /// For each numbering, the offset of the first record that earlier ones made other entries of.
    new_in_numbering: BTreeMap<u32, u64>,
    pub(super) has_open_call: bool,
    /// The entries that `blocker` was found from. It is found again only when these change.
    pub(super) blocker_candidates: BlockerCandidates,
    pub(super) blocker: Option<Blocker>,
    /// Why the harness says that it cannot go on, where no record shows that.
    stop: Option<Stop>,
    pub awaited: Awaited,
    /// Whether the latest turn is run by a script, so that nobody would be shown a prompt.
    pub is_unattended: bool,
}

impl SummaryFacts {
    /// Returns what keeps the agent from making progress.
    pub fn blocker(&self) -> Option<Blocker> {
        let (kind, text) = match (&self.stop, self.open_call()) {
            (Some(Stop::Permission), Some(call)) if !self.records_end_at_question() => {
                (BlockerKind::Question, format!("{PERMISSION_NOTICE}{call}"))
            }
            (Some(Stop::Failure(text)), _) => (BlockerKind::ApiError, text.clone()),
            _ => return self.blocker.clone(),
        };
        Some(Blocker {
            kind,
            text: one_line(&text, LINE_CHARACTERS),
            since: self.updated,
        })
    }

    /// Returns whether the session is at a question that has not been answered.
    pub fn has_question(&self) -> bool {
        self.records_end_at_question()
            || (self.stop == Some(Stop::Permission) && self.has_open_call)
    }

    fn records_end_at_question(&self) -> bool {
        self.blocker
            .as_ref()
            .is_some_and(|blocker| blocker.kind == BlockerKind::Question)
    }

    /// Returns the title that the session was given, or else the start of its opening entry.
    pub fn title(&self) -> Option<String> {
        match &self.explicit_title {
            Some((_, title)) => Some(title.clone()),
            None if self.opening_is_copied => {
                Some(format!("Continuing: {}", self.opening.as_ref()?.text()?))
            }
            None => self.opening.as_ref()?.text(),
        }
    }

    /// Returns the session's project, as far as its own records show it.
    pub fn recorded_project(&self) -> Option<String> {
        let cwd = self.cwd.as_deref()?;
        let started_in =
            |worktree: &&Worktree| Directory::new(cwd).is_within(Directory::new(&worktree.root));
        let worktree = self.worktree.as_deref().filter(started_in);
        // The path is surer than the record, whose `main` may be a folder below the repository.
        let from_path = project_from_path(cwd);
        Some(match worktree {
            Some(worktree) if from_path == cwd => project_from_path(&worktree.main),
            _ => from_path,
        })
    }

    pub(super) fn set_worktree_once(&mut self, worktree: Box<Worktree>) {
        if worktree.root.len().max(worktree.main.len()) <= MAX_CWD_BYTES {
            self.worktree.get_or_insert(worktree);
        }
    }

    /// Lists the subagents that were reported as stopped, the latest first.
    pub fn ended_subagents(&self) -> impl Iterator<Item = EndedSubagent> {
        self.ended_subagents.newest_first().copied()
    }

    /// Returns whether a version of loggia with this numbering made other entries from the first
    /// `len` bytes of the file.
    pub fn is_renumbered_since(&self, numbering: u32, len: u64) -> bool {
        self.new_in_numbering
            .iter()
            .any(|(new_in, offset)| *new_in > numbering && *offset < len)
    }

    pub(super) fn mark_new_in(&mut self, numbering: u32, offset: u64) {
        self.new_in_numbering.entry(numbering).or_insert(offset);
    }

    #[cfg(test)]
    pub(super) fn without_offsets(mut self) -> Self {
        self.last_entry_offset = 0;
        self.new_in_numbering
            .values_mut()
            .for_each(|offset| *offset = 0);
        self
    }

    pub(super) fn end_subagent(&mut self, key: Key, time: Option<Time>) {
        self.add_ended_subagent(key, time, false, None);
    }

    /// Records that a subagent was cut short.
    pub(super) fn stop_subagent(&mut self, key: Key, time: Option<Time>, called_at: Option<Time>) {
        self.add_ended_subagent(key, time, true, called_at);
    }

    fn add_ended_subagent(
        &mut self,
        key: Key,
        time: Option<Time>,
        was_cut_short: bool,
        called_at: Option<Time>,
    ) {
        if let Some(time) = time.or(self.updated) {
            self.ended_subagents.push(EndedSubagent {
                key,
                time,
                was_cut_short,
                called_at,
            });
        }
    }

    /// Forgets the title, unless the user chose it for this very session.
    pub(super) fn forget_copied_title(&mut self) {
        self.explicit_title
            .take_if(|(rank, _)| *rank < TitleRank::Chosen);
    }

    /// Returns one line that shows what the agent is doing, or did last.
    pub fn doing(&self) -> Option<String> {
        self.doing.as_ref()?.text()
    }

    /// Returns one line that shows the latest tool call without a result.
    pub fn open_call(&self) -> Option<String> {
        if self.has_open_call {
            self.doing()
        } else {
            None
        }
    }

    /// Applies all that the labels say, apart from their tokens.
    pub(super) fn apply_labels(&mut self, labels: Labels) {
        self.set_cwd_once(labels.cwd.as_deref());
        if let Some((rank, title)) = labels.title {
            self.offer_title(rank, &title);
        }
        for (own, label) in [
            (&mut self.branch, labels.branch),
            (&mut self.model, labels.model),
            (&mut self.version, labels.version),
        ] {
            *own = label
                .map(|text| one_line(&text, LINE_CHARACTERS))
                .or(own.take());
        }
        self.updated = labels.updated.or(self.updated);
        self.started = self.started.or(labels.updated);
        self.cost_usd = labels.cost_usd.or(self.cost_usd);
        self.turn = labels.turn.unwrap_or(self.turn);
        self.exited = labels.exited.unwrap_or(self.exited);
        self.stop = labels.stop;
    }

    /// Keeps the first directory that is given. One that is too long is ignored, because a
    /// shortened path could place the session in a workspace where it does not belong.
    pub(super) fn set_cwd_once(&mut self, cwd: Option<&str>) {
        if self.cwd.is_none() {
            self.cwd = cwd.filter(|cwd| cwd.len() <= MAX_CWD_BYTES).map(Into::into);
        }
    }

    /// Sets the title, unless the current one has a higher rank.
    pub(super) fn offer_title(&mut self, rank: TitleRank, title: &str) {
        if self
            .explicit_title
            .as_ref()
            .is_none_or(|(current, _)| rank >= *current)
        {
            self.explicit_title = Some((rank, one_line(title, LINE_CHARACTERS)));
        }
    }

    pub(super) fn count_unknown(&mut self, name: &str) {
        let mut name = if name.is_empty() {
            "untyped".into()
        } else {
            one_line(name, LINE_CHARACTERS)
        };
        if self.unknown.len() >= MAX_UNKNOWN_TYPES && !self.unknown.contains_key(&name) {
            name = OTHER_UNKNOWN_TYPES.into();
        }
        *self.unknown.entry(name).or_default() += 1;
    }
}
