//! What a session is doing, worked out when it is read.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    error::{Code, Error},
    time::Time,
};

const ABANDONED_AFTER_MS: i64 = 12 * 60 * 60 * 1000;
const REPLY_IS_FINAL_AFTER_MS: i64 = 30 * 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Ended,
    Waiting,
    Stuck,
    Working,
    Idle,
}

impl State {
    const ALL: [Self; 5] = [Self::Ended, Self::Waiting, Self::Stuck, Self::Working, Self::Idle];

    pub fn name(self) -> &'static str {
        ["ended", "waiting", "stuck", "working", "idle"][self as usize]
    }
}

impl FromStr for State {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|state| state.name() == text);
        known.ok_or_else(|| {
            Code::BadRequest.with(format!("Give one of {}.", Self::ALL.map(Self::name).join(", ")))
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
    Replied,
}

/// All that a state rests on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub turn: Turn,
    /// When the last entry was seen to be appended, else its record's time.
    pub last_entry: Time,
    /// Since the last entry, its registration was closed.
    pub finished: bool,
    pub subagent_working: bool,
}

impl Activity {
    /// The state, and whether it rests on silence alone.
    pub fn state(&self, now: Time) -> (State, bool) {
        let silence = now.0.saturating_sub(self.last_entry.0);
        match self.turn {
            _ if self.finished => (State::Ended, false),
            _ if self.subagent_working => (State::Working, false),
            _ if silence >= ABANDONED_AFTER_MS => (State::Ended, true),
            Turn::Replied if silence >= REPLY_IS_FINAL_AFTER_MS => (State::Idle, true),
            Turn::Open | Turn::Replied => (State::Working, false),
            Turn::Over => (State::Idle, false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_fits_wins() {
        let at = |turn| Activity { turn, ..Activity::default() };
        for (activity, seconds, expected) in [
            (at(Turn::Open), 60, (State::Working, false)),
            (at(Turn::Over), 60, (State::Idle, false)),
            (at(Turn::Replied), 29, (State::Working, false)),
            (at(Turn::Replied), 30, (State::Idle, true)),
            (at(Turn::Open), 12 * 3600, (State::Ended, true)),
            (Activity { finished: true, ..at(Turn::Open) }, 0, (State::Ended, false)),
            (Activity { subagent_working: true, ..at(Turn::Over) }, 60, (State::Working, false)),
        ] {
            assert_eq!(
                activity.state(Time(seconds * 1000)),
                expected,
                "{activity:?} after {seconds} s"
            );
        }
    }
}
