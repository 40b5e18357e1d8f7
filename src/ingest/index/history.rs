//! Tells a transcript's own records from the history that it copied, for every harness.

use serde::{Deserialize, Serialize};

use crate::{ingest::harness::Lineage, support::time::Time};

/// A copy is written at once. In versions that do not date their turns, a prompt that comes this
/// long after the previous copied record is the session's own.
const MAX_PAUSE_IN_COPY_MS: i64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    Own,
    /// The record is the transcript's own, and has just shown that all before it were copies.
    OwnAfterCopies,
    /// The record and all before it are copies. Its entries are shown.
    ShownCopy,
    /// The record is a copy from another transcript, and is not shown.
    HiddenCopy,
    /// The record repeats an earlier one of this transcript under a new id, and is not shown.
    Replay,
}

/// What the records so far have said about copied history.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    pub has_header: bool,
    created: Option<Time>,
    forked_at: Option<Time>,
    open_copy: Option<OpenCopy>,
    replay_time: Option<Time>,
    /// Whether every record that named a session so far named another one, and at least one did.
    only_other_sessions: Option<bool>,
}

/// A run of hidden copies that has not ended yet.
#[derive(Serialize, Deserialize)]
struct OpenCopy {
    last_time: Option<Time>,
    has_dated_turns: bool,
}

impl History {
    /// Takes in the next record, and says where it came from.
    pub fn classify(
        &mut self,
        lineage: Option<Lineage>,
        time: Option<Time>,
        begins_turn: impl FnOnce() -> bool,
    ) -> Provenance {
        if self.replay_time.is_some() && self.replay_time == time {
            return Provenance::Replay;
        }
        if self.is_in_open_copy(lineage, time, begins_turn) {
            return Provenance::HiddenCopy;
        }
        match lineage {
            Some(Lineage::HiddenCopy) => return Provenance::HiddenCopy,
            Some(Lineage::CopiedUpToHere) => return Provenance::ShownCopy,
            Some(Lineage::CopiedHeader) if self.has_header => {
                self.open_copy = Some(OpenCopy {
                    last_time: time,
                    has_dated_turns: false,
                });
                return Provenance::HiddenCopy;
            }
            Some(Lineage::OtherSession) => _ = self.only_other_sessions.get_or_insert(true),
            Some(Lineage::OwnSession) if self.only_other_sessions.replace(false) == Some(true) => {
                return Provenance::OwnAfterCopies;
            }
            Some(Lineage::ForkedAt(forked_at)) => {
                self.forked_at = Some(forked_at);
                return Provenance::Own;
            }
            Some(Lineage::Header(created)) => self.created = self.created.or(created),
            Some(Lineage::ReplayBegins) => self.replay_time = time,
            Some(Lineage::ReplayEnds) => self.replay_time = None,
            _ => {}
        }
        match (self.forked_at, time) {
            (Some(forked_at), Some(time)) if time < forked_at => return Provenance::ShownCopy,
            // The copy is over, so a clock that later goes back cannot restart it.
            (Some(_), Some(_)) => self.forked_at = None,
            _ => {}
        }
        Provenance::Own
    }

    /// Returns whether the record belongs to the open copy, and ends the copy if it does not.
    fn is_in_open_copy(
        &mut self,
        lineage: Option<Lineage>,
        time: Option<Time>,
        begins_turn: impl FnOnce() -> bool,
    ) -> bool {
        let Some(copy) = &mut self.open_copy else {
            return false;
        };
        let pause = time.zip(copy.last_time).map(|(now, last)| now.0 - last.0);
        let is_after_pause = pause > Some(MAX_PAUSE_IN_COPY_MS);
        let has_ended = match (lineage, self.created) {
            (Some(Lineage::TurnDated(began)), Some(created)) => {
                copy.has_dated_turns = true;
                copy.last_time = time;
                began >= created
            }
            (Some(Lineage::BeforeTurn(Some(dated))), Some(created)) => dated >= created,
            (Some(Lineage::BeforeTurn(_)), _) => is_after_pause,
            _ => is_after_pause && !copy.has_dated_turns && begins_turn(),
        };
        if !is_after_pause {
            copy.last_time = time;
        }
        if has_ended {
            self.open_copy = None;
        }
        !has_ended
    }
}
