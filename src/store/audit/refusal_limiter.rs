//! Keeps unauthenticated callers from filling the disk with audit events for their refusals.

use std::collections::BTreeMap;

use super::{Actor, Event, REQUEST, Subject};
use crate::support::time::Time;

const MAX_RECORDED_PER_SECOND: u32 = 10;

#[derive(Default)]
pub(super) struct RefusalLimiter {
    /// The second, counted from 1970, to which `recorded` applies.
    second: i64,
    recorded: u32,
    /// The number of refusals that were not recorded, for each HTTP status.
    counted: BTreeMap<Option<i64>, i64>,
}

impl RefusalLimiter {
    /// Returns whether this refusal gets an event of its own. If not, it is counted.
    pub fn admit(&mut self, event: &Event, now: Time) -> bool {
        // The event's own time is when its request began, which a slow caller chooses.
        let second = now.0 / 1000;
        if second != self.second {
            self.second = second;
            self.recorded = 0;
        }
        if self.recorded == MAX_RECORDED_PER_SECOND {
            *self.counted.entry(event.status).or_default() += 1;
            return false;
        }
        self.recorded += 1;
        true
    }

    /// Returns one event for each status that was counted, and resets the counts.
    pub fn take_summaries(&mut self) -> Vec<Event> {
        let summarize = |(status, count)| Event {
            method: Some("*".into()),
            path: Some("*".into()),
            status,
            count: Some(count),
            ..Event::new(REQUEST, Actor::named(Actor::ANONYMOUS), Subject::default())
        };
        std::mem::take(&mut self.counted)
            .into_iter()
            .map(summarize)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_a_second_are_recorded_and_the_rest_counted() {
        let mut refusal_limiter = RefusalLimiter::default();
        let refusal = |at| Event {
            ts: Time(at * 100),
            status: Some(401),
            ..Event::default()
        };
        let recorded = (1000..3000)
            .step_by(10)
            .filter(|&at| refusal_limiter.admit(&refusal(at), Time(at)))
            .count();
        let summaries = refusal_limiter.take_summaries();
        assert_eq!(recorded, 20);
        assert_eq!(summaries.len(), 1);
        assert_eq!(summaries[0].count, Some(180));
        assert!(refusal_limiter.take_summaries().is_empty());
    }
}
