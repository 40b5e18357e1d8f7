//! Derives a session's state from what is known of its activity.
//!
//! The state depends on the current time, so it is worked out whenever it is read and never stored.

use serde::{Deserialize, Serialize};

use super::State;
use crate::support::time::{Period, Time};

/// A session with no known process counts as ended after this much silence.
pub(crate) const ABANDONED_AFTER_MS: i64 = 12 * 60 * 60 * 1000;

/// The status of the latest turn, according to the records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Turn {
    #[default]
    Over,
    Open,
    /// The model replied and has no open call, but the records do not say whether it has finished.
    /// The turn counts as over after this many milliseconds of silence.
    Replied(u32),
}

/// Something in the records that keeps the agent from making progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blocker {
    pub kind: BlockerKind,
    /// One line from the question, the failing call or the error.
    pub text: String,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BlockerKind {
    Question,
    RepeatedFailure,
    ApiError,
}

/// The status that a running harness reports for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub status: ProcessStatus,
    pub since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ProcessStatus {
    Idle,
    Busy,
    /// The harness is waiting for a person. The text says what it is waiting for.
    Waiting(String),
    Other,
}

/// Everything that a session's state is derived from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Activity {
    pub turn: Turn,
    pub turn_began: Option<Time>,
    /// When the last entry was written.
    pub written: Time,
    /// When an entry was last seen being appended to this transcript or a subagent's. If none was
    /// seen, it is the time in the last record.
    pub silent_from: Time,
    /// True if the process has exited, or the registration was closed, since the last entry.
    pub finished: bool,
    pub process: Option<Process>,
    pub blocker: Option<Blocker>,
    /// The latest tool call that has no result yet, in this transcript or a subagent's.
    pub open_call: Option<String>,
    /// True if a subagent is working, or is waiting for the user.
    pub subagent_working: bool,
    /// True if the last turn left a workflow running.
    pub workflow_pending: bool,
    /// True if the process is waiting at a prompt, and would give no sign of an answer to it.
    pub gives_no_sign_of_answer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DerivedState {
    pub state: State,
    pub reason: Option<String>,
    pub since: Time,
    /// True if the state was concluded only from how long the session has been silent.
    pub inferred: bool,
}

impl DerivedState {
    fn new(state: State, since: Time) -> Self {
        Self {
            state,
            reason: None,
            since,
            inferred: false,
        }
    }

    fn with_reason(self, reason: String) -> Self {
        Self {
            reason: Some(reason),
            ..self
        }
    }

    fn inferred(self) -> Self {
        Self {
            inferred: true,
            ..self
        }
    }
}

impl Activity {
    /// Returns the state at `now`. The rules are tried in order, and the first that fits decides.
    pub fn derive_state(&self, now: Time, stuck_after: Period) -> DerivedState {
        let silence_ms = now.0.saturating_sub(self.silent_from.0);
        if self.finished {
            return DerivedState::new(State::Ended, self.written);
        }
        if self.process.is_none() && silence_ms >= ABANDONED_AFTER_MS {
            return DerivedState::new(State::Ended, self.written).inferred();
        }
        self.waiting_state()
            .or_else(|| self.failing_state(silence_ms))
            .unwrap_or_else(|| self.state_from_turn(silence_ms, stuck_after))
    }

    /// Returns the time from which the state is `ended`, if nothing happens but time passing.
    pub fn live_until(&self) -> Time {
        Time(match self {
            Self { finished: true, .. } => i64::MIN,
            Self {
                process: Some(_), ..
            } => i64::MAX,
            _ => self.silent_from.0.saturating_add(ABANDONED_AFTER_MS),
        })
    }

    /// Returns the state if the records or the running harness say that a person must answer.
    fn waiting_state(&self) -> Option<DerivedState> {
        let waiting = |since: Option<Time>, reason| {
            DerivedState::new(State::Waiting, since.unwrap_or(self.written)).with_reason(reason)
        };
        if let Some(blocker) = &self.blocker
            && blocker.kind == BlockerKind::Question
        {
            // A harness that asks after its turn has ended records nothing if it is dismissed.
            return Some(DerivedState {
                inferred: self.turn == Turn::Over && !self.subagent_working,
                ..waiting(blocker.since, blocker.text.clone())
            });
        }
        let process = self.process.as_ref()?;
        let ProcessStatus::Waiting(awaited) = &process.status else {
            return None;
        };
        let reason = match &self.open_call {
            Some(call) => format!("{awaited} for {call}"),
            None => awaited.clone(),
        };
        Some(DerivedState {
            inferred: self.gives_no_sign_of_answer,
            ..waiting(process.since, reason)
        })
    }

    /// Returns the state if the records show a failure that the agent is not getting past.
    fn failing_state(&self, silence_ms: i64) -> Option<DerivedState> {
        let blocker = self.blocker.as_ref()?;
        let reason = match blocker.kind {
            BlockerKind::Question => return None,
            BlockerKind::RepeatedFailure if self.is_turn_over(silence_ms) => return None,
            BlockerKind::RepeatedFailure => format!("Keeps failing: {}", blocker.text),
            BlockerKind::ApiError => blocker.text.clone(),
        };
        let since = blocker.since.unwrap_or(self.written);
        Some(DerivedState::new(State::Stuck, since).with_reason(reason))
    }

    fn is_turn_over(&self, silence_ms: i64) -> bool {
        match self.effective_turn() {
            Turn::Over => true,
            Turn::Replied(idle_after_ms) => silence_ms >= idle_after_ms.into(),
            Turn::Open => false,
        }
    }

    /// Returns the state of a session that nothing blocks, from its turn and its silence.
    fn state_from_turn(&self, silence_ms: i64, stuck_after: Period) -> DerivedState {
        let working = DerivedState::new(State::Working, self.turn_began.unwrap_or(self.written));
        let idle = DerivedState::new(State::Idle, self.written);
        let is_silent_too_long = silence_ms >= stuck_after.0;
        let has_only_a_workflow = self.workflow_pending && self.is_turn_over(silence_ms);
        if has_only_a_workflow || (self.subagent_working && !is_silent_too_long) {
            return working;
        }
        match self.effective_turn() {
            Turn::Over => idle,
            Turn::Replied(idle_after_ms) if silence_ms >= idle_after_ms.into() => idle.inferred(),
            _ if is_silent_too_long => {
                let reason = match &self.open_call {
                    Some(call) => format!("Silent for over {stuck_after}, in {call}"),
                    None => format!("Silent for over {stuck_after}"),
                };
                DerivedState::new(State::Stuck, self.written)
                    .with_reason(reason)
                    .inferred()
            }
            _ => working,
        }
    }

    /// Returns the turn, corrected by the status of the running harness. The records do not always
    /// say whether a turn is over, but a running harness does.
    fn effective_turn(&self) -> Turn {
        let Some(process) = &self.process else {
            return self.turn;
        };
        match process.status {
            ProcessStatus::Busy if matches!(self.turn, Turn::Replied(_)) => Turn::Open,
            // An idle status from before the last entry is out of date.
            ProcessStatus::Idle if process.since > Some(self.written) => Turn::Over,
            _ => self.turn,
        }
    }

    /// Returns when the state will next change if nothing happens but time passing.
    pub fn next_change(&self, now: Time, stuck_after: Period) -> Option<Time> {
        let current = self.derive_state(now, stuck_after);
        let idle_after_ms = match self.turn {
            Turn::Replied(idle_after_ms) => idle_after_ms.into(),
            Turn::Over | Turn::Open => 0,
        };
        [idle_after_ms, stuck_after.0, ABANDONED_AFTER_MS]
            .into_iter()
            .map(|silence_ms| Time(self.silent_from.0.saturating_add(silence_ms)))
            .filter(|then| *then > now && self.derive_state(*then, stuck_after) != current)
            .min()
    }
}

#[cfg(test)]
mod tests {
    use super::{State::*, *};

    const TEN_MINUTES: Period = Period(600_000);

    fn with_turn(turn: Turn) -> Activity {
        Activity {
            turn,
            ..Activity::default()
        }
    }

    #[test]
    fn the_first_rule_that_fits_wins() {
        let with_process = |status, turn| Activity {
            process: Some(Process {
                status,
                since: Some(Time(1)),
            }),
            ..with_turn(turn)
        };
        let blocked = |kind| Activity {
            blocker: Some(Blocker {
                kind,
                text: "x".into(),
                since: None,
            }),
            ..with_turn(Turn::Open)
        };
        let half_a_day = 12 * 3600;
        for (activity, seconds, state, inferred) in [
            (with_turn(Turn::Open), 599, Working, false),
            (with_turn(Turn::Open), 600, Stuck, true),
            (with_turn(Turn::Over), 600, Idle, false),
            (with_turn(Turn::Replied(30_000)), 29, Working, false),
            (with_turn(Turn::Replied(30_000)), 30, Idle, true),
            (with_turn(Turn::Open), half_a_day, Ended, true),
            (
                Activity {
                    finished: true,
                    ..blocked(BlockerKind::Question)
                },
                0,
                Ended,
                false,
            ),
            (
                Activity {
                    subagent_working: true,
                    ..with_turn(Turn::Over)
                },
                60,
                Working,
                false,
            ),
            (blocked(BlockerKind::Question), 600, Waiting, false),
            (blocked(BlockerKind::Question), half_a_day, Ended, true),
            (blocked(BlockerKind::RepeatedFailure), 0, Stuck, false),
            (blocked(BlockerKind::ApiError), 600, Stuck, false),
            (
                with_process(ProcessStatus::Waiting("x".into()), Turn::Open),
                half_a_day,
                Waiting,
                false,
            ),
            (
                with_process(ProcessStatus::Idle, Turn::Open),
                half_a_day,
                Idle,
                false,
            ),
            (
                Activity {
                    written: Time(2),
                    ..with_process(ProcessStatus::Idle, Turn::Open)
                },
                1,
                Working,
                false,
            ),
            (
                with_process(ProcessStatus::Busy, Turn::Replied(30_000)),
                60,
                Working,
                false,
            ),
        ] {
            let derived = activity.derive_state(Time(seconds * 1000), TEN_MINUTES);
            assert_eq!(
                (derived.state, derived.inferred),
                (state, inferred),
                "{activity:?} after {seconds} s"
            );
            assert_eq!(derived.reason.is_some(), matches!(state, Waiting | Stuck));
        }
    }

    #[test]
    fn next_change_gives_only_the_times_at_which_the_state_changes() {
        let change_times = |turn| -> Vec<_> {
            let next = |now: &Time| with_turn(turn).next_change(*now, TEN_MINUTES);
            std::iter::successors(next(&Time(0)), next)
                .map(|time| time.0 / 1000)
                .collect()
        };
        assert_eq!(change_times(Turn::Open), [600, 43_200]);
        assert_eq!(change_times(Turn::Replied(30_000)), [30, 43_200]);
        assert_eq!(change_times(Turn::Over), [43_200]);
    }
}
