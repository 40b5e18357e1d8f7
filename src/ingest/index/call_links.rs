//! Pairs the records of one call that a harness wrote under several ids.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::ingest::harness::Key;

/// A report that comes later than this many calls is shown as a call of its own.
const KEPT: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Announced(VecDeque<Call>);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Call {
    pub n: u64,
    pub id: Key,
    /// `None` once no report is expected.
    alias: Option<Key>,
    group: Key,
    answered: bool,
}

/// What becomes of a result.
pub(super) enum Match {
    /// It stands as it is.
    Unknown,
    Answers(Call),
    /// Its call has one already.
    Repeats,
}

impl Announced {
    pub fn add(&mut self, n: u64, id: Key, alias: Key, group: Key) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Call {
            n,
            id,
            alias: Some(alias),
            group,
            answered: false,
        });
    }

    pub fn report(&mut self, alias: Key) -> Match {
        let mut call = self
            .0
            .iter_mut()
            .filter(|call| call.alias == Some(alias))
            .min_by_key(|call| call.answered);
        call.iter_mut().for_each(|call| call.alias = None);
        answer(call)
    }

    pub fn answer(&mut self, group: Key, last: bool) -> Match {
        let mut members: Vec<_> = self
            .0
            .iter_mut()
            .filter(|call| call.group == group)
            .collect();
        members
            .iter_mut()
            .filter(|_| last)
            .for_each(|call| call.alias = None);
        answer(members.into_iter().min_by_key(|call| call.answered))
    }
}

fn answer(call: Option<&mut Call>) -> Match {
    match call {
        None => Match::Unknown,
        Some(call) if call.answered => Match::Repeats,
        Some(call) => {
            call.answered = true;
            Match::Answers(*call)
        }
    }
}
