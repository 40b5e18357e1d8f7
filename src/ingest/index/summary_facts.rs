//! All that a summary takes from the records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LINE_CHARACTERS, blocker::BlockerCandidates};
use crate::{
    ingest::harness::{Labels, TitleRank},
    model::{Blocker, MAX_CWD_BYTES, Turn, Usage, one_line},
    support::time::Time,
};

/// Past this many types that are not understood, the rest are counted together.
const UNKNOWN_TYPES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SummaryFacts {
    pub total: u64,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub model: Option<String>,
    /// The harness's, as last recorded.
    pub version: Option<String>,
    named: Option<(TitleRank, String)>,
    /// The first prompt, else the first command, with its `n`.
    pub(super) opening: Option<(u64, String)>,
    pub(super) doing: Option<(u64, String)>,
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub damaged: u64,
    pub unknown: BTreeMap<String, u64>,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub turn: Turn,
    pub turn_began: Option<Time>,
    /// The records say that the harness has ended.
    pub exited: bool,
    pub(super) has_open_call: bool,
    /// What `blocker` was read from.
    pub(super) blocker_candidates: BlockerCandidates,
    pub blocker: Option<Blocker>,
}

impl SummaryFacts {
    pub fn title(&self) -> Option<String> {
        self.named
            .as_ref()
            .map(|(_, title)| title.clone())
            .or_else(|| text_of(&self.opening))
    }

    pub fn doing(&self) -> Option<String> {
        text_of(&self.doing)
    }

    pub fn open_call(&self) -> Option<String> {
        self.has_open_call.then(|| self.doing())?
    }

    pub fn label(&mut self, Labels { cwd, title }: Labels) {
        self.start_in(cwd.as_deref());
        title
            .into_iter()
            .for_each(|(rank, title)| self.name(rank, &title));
    }

    /// Cutting a directory could move it into a workspace, so an absurd one is passed over.
    pub(super) fn start_in(&mut self, cwd: Option<&str>) {
        if self.cwd.is_none() {
            self.cwd = cwd.filter(|cwd| cwd.len() <= MAX_CWD_BYTES).map(Into::into);
        }
    }

    pub(super) fn name(&mut self, rank: TitleRank, title: &str) {
        if self.named.as_ref().is_none_or(|(known, _)| rank >= *known) {
            self.named = Some((rank, one_line(title, LINE_CHARACTERS)));
        }
    }

    pub(super) fn count_unknown(&mut self, name: &str) {
        let name = if name.is_empty() {
            "untyped".into()
        } else {
            one_line(name, LINE_CHARACTERS)
        };
        let has_room = self.unknown.len() < UNKNOWN_TYPES || self.unknown.contains_key(&name);
        *self
            .unknown
            .entry(if has_room { name } else { "…".into() })
            .or_default() += 1;
    }
}

fn text_of(quote: &Option<(u64, String)>) -> Option<String> {
    quote
        .as_ref()
        .map(|(_, text)| text.clone())
        .filter(|text| !text.is_empty())
}
