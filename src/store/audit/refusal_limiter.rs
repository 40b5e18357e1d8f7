//! Keeps unknown callers from filling the disk with their refusals.

use std::collections::BTreeMap;

use super::{Actor, Event, REQUEST, Subject};

const RECORDED_PER_SECOND: u32 = 10;

#[derive(Default)]
pub(super) struct RefusalLimiter {
    second: i64,
    recorded: u32,
    /// Refusals that were not recorded, by status.
    counted: BTreeMap<Option<i64>, i64>,
}

impl RefusalLimiter {
    /// Whether this refusal gets an event of its own. If not, it is counted.
    pub fn admit(&mut self, event: &Event) -> bool {
        let second = event.ts.0 / 1000;
        if second != self.second {
            (self.second, self.recorded) = (second, 0);
        }
        if self.recorded == RECORDED_PER_SECOND {
            *self.counted.entry(event.status).or_default() += 1;
            return false;
        }
        self.recorded += 1;
        true
    }

    pub fn take_tallies(&mut self) -> Vec<Event> {
        let tally = |(status, count)| Event {
            method: Some("*".into()),
            path: Some("*".into()),
            status,
            count: Some(count),
            ..Event::new(REQUEST, Actor::named(Actor::ANONYMOUS), Subject::default())
        };
        std::mem::take(&mut self.counted)
            .into_iter()
            .map(tally)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::time::Time;

    #[test]
    fn ten_a_second_are_recorded_and_the_rest_counted() {
        let mut refusal_limiter = RefusalLimiter::default();
        let refusal = |at| Event {
            ts: Time(at),
            status: Some(401),
            ..Event::default()
        };
        let recorded = (1000..3000)
            .step_by(10)
            .filter(|&at| refusal_limiter.admit(&refusal(at)))
            .count();
        let tallies = refusal_limiter.take_tallies();
        assert_eq!(
            (recorded, tallies.len(), tallies[0].count),
            (20, 1, Some(180))
        );
        assert!(refusal_limiter.take_tallies().is_empty());
    }
}
