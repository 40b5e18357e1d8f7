//! The states that a session can be in. `activity.rs` has the rules that choose one.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};
use utoipa::ToSchema;

use crate::support::{
    error::{Code, Error},
    json::MaybeKnown,
};

/// What a session is doing.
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

/// One or more states, separated by commas.
#[derive(Clone, Debug, ToSchema)]
#[schema(value_type = String, pattern = "^((ended|waiting|stuck|working|idle)(,(ended|waiting|stuck|working|idle))*)?$")]
pub(crate) struct States(pub Vec<State>);

impl States {
    /// Returns the states in which a session needs a person.
    pub fn needing_attention() -> Self {
        Self(vec![State::Waiting, State::Stuck])
    }

    pub fn includes(&self, state: &MaybeKnown<State>) -> bool {
        state.known().is_some_and(|state| self.0.contains(&state))
    }
}

impl FromStr for States {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let states = list.split(',').map(|name| name.trim().parse());
        states.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for States {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(State::to_string).collect();
        out.write_str(&names.join(","))
    }
}
