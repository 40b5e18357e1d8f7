//! What a session is doing, worked out when it is read.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

use crate::support::{
    error::{Code, Error},
    time::{Period, Time},
};

const ABANDONED_AFTER_MS: i64 = 12 * 60 * 60 * 1000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum State {
    Ended,
    Waiting,
    Stuck,
    Working,
    Idle,
}

impl FromStr for State {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::iter()
            .find(|state| state.to_string() == text)
            .ok_or_else(|| {
                let names: Vec<_> = Self::iter().map(|state| state.to_string()).collect();
                Code::BadRequest.with(format!("Give one of {}.", names.join(", ")))
            })
    }
}

/// Where the records leave the latest turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Turn {
    #[default]
    Over,
    Open,
    /// The model replied, with no open call, and did not say whether it had finished.
    /// This many milliseconds of silence say that it had.
    Replied(u32),
}

/// What the records say is in the agent's way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blocker {
    pub kind: BlockerKind,
    /// One line of the question, the call or the error.
    pub text: String,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BlockerKind {
    Question,
    RepeatedFailure,
    ApiError,
}

/// What a harness that is running says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub status: ProcessStatus,
    pub since: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ProcessStatus {
    Idle,
    Busy,
    /// With what for.
    Waiting(String),
    Other,
}

/// All that a state rests on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Activity {
    pub turn: Turn,
    pub turn_began: Option<Time>,
    /// When its last entry was written.
    pub written: Time,
    /// When an entry of its own or a subagent's was last seen to be appended, else that record's time.
    pub silent_from: Time,
    /// Since the last entry, its process has gone or its registration was closed.
    pub finished: bool,
    pub process: Option<Process>,
    pub blocker: Option<Blocker>,
    /// The latest call with no result, its own or a subagent's.
    pub open_call: Option<String>,
    pub subagent_working: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DerivedState {
    pub state: State,
    pub reason: Option<String>,
    pub since: Time,
    /// It rests on silence alone.
    pub inferred: bool,
}

impl Activity {
    pub fn derive_state(&self, now: Time, stuck_after: Period) -> DerivedState {
        let plain = |state| DerivedState {
            state,
            reason: None,
            since: self.written,
            inferred: false,
        };
        let inferred = |derive_state| DerivedState {
            inferred: true,
            ..derive_state
        };
        let because = |state, reason, since: Option<Time>| DerivedState {
            reason: Some(reason),
            since: since.unwrap_or(self.written),
            ..plain(state)
        };
        let working = DerivedState {
            since: self.turn_began.unwrap_or(self.written),
            ..plain(State::Working)
        };
        let silence = now.0.saturating_sub(self.silent_from.0);
        match (&self.blocker, &self.process) {
            _ if self.finished => plain(State::Ended),
            (_, None) if silence >= ABANDONED_AFTER_MS => inferred(plain(State::Ended)),
            (
                Some(Blocker {
                    kind: BlockerKind::Question,
                    text,
                    since,
                }),
                _,
            ) => because(State::Waiting, text.clone(), *since),
            (
                _,
                Some(Process {
                    status: ProcessStatus::Waiting(what),
                    since,
                }),
            ) => {
                let call = self.open_call.iter().map(|call| format!(" for {call}"));
                because(
                    State::Waiting,
                    [what.clone()].into_iter().chain(call).collect(),
                    *since,
                )
            }
            (
                Some(Blocker {
                    kind: BlockerKind::RepeatedFailure,
                    text,
                    since,
                }),
                _,
            ) => because(State::Stuck, format!("Keeps failing: {text}"), *since),
            (Some(Blocker { text, since, .. }), _) => because(State::Stuck, text.clone(), *since),
            _ if self.subagent_working && silence < stuck_after.0 => working,
            _ => match self.believed_turn() {
                Turn::Over => plain(State::Idle),
                Turn::Replied(final_after) if silence >= final_after.into() => {
                    inferred(plain(State::Idle))
                }
                _ if silence >= stuck_after.0 => {
                    let call = self.open_call.as_ref().map(|call| format!(", in {call}"));
                    let reason =
                        format!("Silent for over {stuck_after}{}", call.unwrap_or_default());
                    inferred(because(State::Stuck, reason, None))
                }
                _ => working,
            },
        }
    }

    /// The records do not always say whether a turn is over, but a live harness does.
    fn believed_turn(&self) -> Turn {
        match (self.turn, &self.process) {
            (
                Turn::Replied(_),
                Some(Process {
                    status: ProcessStatus::Busy,
                    ..
                }),
            ) => Turn::Open,
            (
                _,
                Some(Process {
                    status: ProcessStatus::Idle,
                    since,
                }),
            ) if *since > Some(self.written) => Turn::Over,
            (turn, _) => turn,
        }
    }

    /// When time alone will next change the verdict.
    pub fn next_change(&self, now: Time, stuck_after: Period) -> Option<Time> {
        let current = self.derive_state(now, stuck_after);
        let final_after = if let Turn::Replied(final_after) = self.turn {
            final_after
        } else {
            0
        };
        let silences = [final_after.into(), stuck_after.0, ABANDONED_AFTER_MS];
        let moments = silences.map(|silence| Time(self.silent_from.0.saturating_add(silence)));
        moments
            .into_iter()
            .filter(|then| *then > now && self.derive_state(*then, stuck_after) != current)
            .min()
    }
}

#[cfg(test)]
mod tests {
    use super::{State::*, *};

    const TEN_MINUTES: Period = Period(600_000);

    fn at(turn: Turn) -> Activity {
        Activity {
            turn,
            ..Activity::default()
        }
    }

    #[test]
    fn the_first_rule_that_fits_wins() {
        let live = |status, turn| Activity {
            process: Some(Process {
                status,
                since: Some(Time(1)),
            }),
            ..at(turn)
        };
        let blocked = |kind| Activity {
            blocker: Some(Blocker {
                kind,
                text: "x".into(),
                since: None,
            }),
            ..at(Turn::Open)
        };
        let half_a_day = 12 * 3600;
        for (activity, seconds, state, inferred) in [
            (at(Turn::Open), 599, Working, false),
            (at(Turn::Open), 600, Stuck, true),
            (at(Turn::Over), 600, Idle, false),
            (at(Turn::Replied(30_000)), 29, Working, false),
            (at(Turn::Replied(30_000)), 30, Idle, true),
            (at(Turn::Open), half_a_day, Ended, true),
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
                    ..at(Turn::Over)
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
                live(ProcessStatus::Waiting("x".into()), Turn::Open),
                half_a_day,
                Waiting,
                false,
            ),
            (
                live(ProcessStatus::Idle, Turn::Open),
                half_a_day,
                Idle,
                false,
            ),
            (
                Activity {
                    written: Time(2),
                    ..live(ProcessStatus::Idle, Turn::Open)
                },
                1,
                Working,
                false,
            ),
            (
                live(ProcessStatus::Busy, Turn::Replied(30_000)),
                60,
                Working,
                false,
            ),
        ] {
            let derive_state = activity.derive_state(Time(seconds * 1000), TEN_MINUTES);
            assert_eq!(
                (derive_state.state, derive_state.inferred),
                (state, inferred),
                "{activity:?} after {seconds} s"
            );
            assert_eq!(
                derive_state.reason.is_some(),
                matches!(state, Waiting | Stuck)
            );
        }
    }

    #[test]
    fn only_moments_that_change_the_verdict_are_awaited() {
        let moments = |turn| -> Vec<_> {
            let next = |now: &Time| at(turn).next_change(*now, TEN_MINUTES);
            std::iter::successors(next(&Time(0)), next)
                .map(|time| time.0 / 1000)
                .collect()
        };
        assert_eq!(moments(Turn::Open), [600, 43_200]);
        assert_eq!(moments(Turn::Replied(30_000)), [30, 43_200]);
        assert_eq!(moments(Turn::Over), [43_200]);
    }
}
