//! Decides from a session's summaries when each kind of episode begins and ends.

use super::alert::AlertKind;
use crate::{
    model::{State, Summary},
    support::time::Time,
};

/// A harness's file and its hook give slightly different times for the same prompt. Times that are
/// this close therefore belong to one episode.
pub(super) const SAME_EPISODE_MS: i64 = 2000;

/// A node that starts does not know its conflicts until it has read its files. So a conflict that
/// comes back within this time is the same episode.
pub(super) const SAME_CONFLICT_MS: i64 = 2 * 60_000;

/// What an earlier summary of the session said.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    state: Option<State>,
    since: Time,
    output_tokens: u64,
}

impl Seen {
    pub fn of(summary: &Summary) -> Self {
        Self {
            state: summary.state.known(),
            since: summary.since.unwrap_or_default(),
            output_tokens: summary.usage.output,
        }
    }

    pub fn has_ended(self) -> bool {
        self.state == Some(State::Ended)
    }

    fn is_at_rest(self) -> bool {
        matches!(self.state, Some(State::Idle | State::Ended))
    }
}

/// A new summary of a session, and what came before it.
pub(super) struct Update<'a> {
    pub summary: &'a Summary,
    pub earlier: Option<Seen>,
    pub service_started: Time,
}

impl Update<'_> {
    /// Returns when the session's episode of this kind began, or `None` if it is in none. `open` is
    /// the beginning of the episode that it was in before.
    pub fn episode(&self, kind: AlertKind, open: Option<Time>) -> Option<Time> {
        let now = Seen::of(self.summary);
        let in_state = |state| {
            let is_same = |open: &Time| now.since.0 <= open.0 + SAME_EPISODE_MS;
            (now.state == Some(state)).then(|| open.filter(is_same).unwrap_or(now.since))
        };
        match kind {
            AlertKind::Waiting => in_state(State::Waiting),
            AlertKind::Stuck if open.is_none() && self.died_before_the_start(now) => None,
            AlertKind::Stuck => in_state(State::Stuck),
            AlertKind::Finished if !now.is_at_rest() => None,
            AlertKind::Finished if self.is_end_of_a_turn(now) => Some(now.since),
            AlertKind::Finished => open,
            AlertKind::Conflict if self.summary.conflicts.is_empty() => None,
            AlertKind::Conflict => Some(open.unwrap_or_else(Time::now)),
        }
    }

    /// A session that was already silent at the start, and has no process, was most likely killed.
    fn died_before_the_start(&self, now: Seen) -> bool {
        self.summary.inferred
            && self.summary.process.is_none()
            && now.since < self.service_started
            && self
                .earlier
                .is_none_or(|earlier| earlier.state == now.state)
    }

    fn is_end_of_a_turn(&self, now: Seen) -> bool {
        // A session that has no title has not been given a prompt yet.
        if now.since < self.service_started || self.summary.title.is_none() {
            return false;
        }
        match self.earlier {
            None => true,
            // Whoever closes a session that waits or is stuck has not seen it finish.
            Some(earlier) if !earlier.is_at_rest() => {
                !now.has_ended() || earlier.state == Some(State::Working)
            }
            // A short turn can pass between two summaries. Unlike a slash command, it uses tokens.
            Some(earlier) => {
                let records_no_tokens = now.output_tokens == 0 && !now.has_ended();
                now.since > earlier.since
                    && (now.output_tokens > earlier.output_tokens || records_no_tokens)
            }
        }
    }
}
