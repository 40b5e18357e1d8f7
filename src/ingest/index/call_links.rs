//! Pairs up the records of a tool call that a harness wrote under several ids.
//!
//! Such a harness first *announces* a call. It may later *report* the same call under another id,
//! the alias, with its result. It may also write a result for a whole group of calls. Each call
//! must appear once, with one result, so recent announcements are kept here to match against.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::ingest::harness::Key;

/// A report that comes more than this many calls after its announcement is shown as a new call.
const MAX_ANNOUNCED_CALLS: usize = 64;

/// The most recently announced calls, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct AnnouncedCalls(VecDeque<AnnouncedCall>);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct AnnouncedCall {
    pub n: u64,
    pub id: Key,
    /// The id under which the call may be reported. It is `None` once no report is expected.
    alias: Option<Key>,
    group: Key,
    answered: bool,
}

/// How a part relates to the announced calls.
pub(super) enum CallMatch {
    /// The part belongs to no announced call, and is kept as it is.
    Unmatched,
    /// The part is the first result of this call.
    Answers(AnnouncedCall),
    /// The part repeats a call or a result that is already an entry, and is dropped.
    Duplicate,
}

impl AnnouncedCalls {
    pub fn add(&mut self, n: u64, id: Key, alias: Key, group: Key) {
        if self.0.len() == MAX_ANNOUNCED_CALLS {
            self.0.pop_front();
        }
        self.0.push_back(AnnouncedCall {
            n,
            id,
            alias: Some(alias),
            group,
            answered: false,
        });
    }

    /// Matches a report to the call that has this alias. Each call is reported at most once.
    pub fn match_alias(&mut self, alias: Key) -> CallMatch {
        let Some(call) = self.find(|call| call.alias == Some(alias)) else {
            return CallMatch::Unmatched;
        };
        call.alias = None;
        call.answer()
    }

    /// Matches a result to the first call in the group that has no result yet.
    pub fn match_group(&mut self, group: Key) -> CallMatch {
        self.find(|call| call.group == group)
            .map_or(CallMatch::Unmatched, AnnouncedCall::answer)
    }

    pub fn expect_no_more_reports(&mut self, group: Key) {
        for call in self.0.iter_mut().filter(|call| call.group == group) {
            call.alias = None;
        }
    }

    /// Returns the oldest matching call that has no result, or else the oldest matching call.
    fn find(&mut self, matches: impl Fn(&AnnouncedCall) -> bool) -> Option<&mut AnnouncedCall> {
        self.0
            .iter_mut()
            .filter(|call| matches(call))
            .min_by_key(|call| call.answered)
    }
}

impl AnnouncedCall {
    fn answer(&mut self) -> CallMatch {
        if self.answered {
            return CallMatch::Duplicate;
        }
        self.answered = true;
        CallMatch::Answers(*self)
    }
}
