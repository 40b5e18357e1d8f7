//! How long a node waits before it tries its gateway again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Delays that double after each failure, up to a maximum, and never run out.
pub(super) struct RetryDelays {
    policy: ExponentialBuilder,
    backoff: ExponentialBackoff,
}

impl RetryDelays {
    pub fn new(first: Duration, max: Duration) -> Self {
        let policy = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(max)
            .without_max_times();
        Self {
            policy,
            backoff: policy.build(),
        }
    }

    pub fn next_delay(&mut self) -> Duration {
        self.backoff.next().expect("the attempts are not limited")
    }

    /// Starts again from the first delay. Call it after a success.
    pub fn reset(&mut self) {
        self.backoff = self.policy.build();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_maximum_until_they_are_reset() {
        let mut delays = RetryDelays::new(Duration::from_secs(1), Duration::from_secs(5));
        let seconds: Vec<_> = (0..6).map(|_| delays.next_delay().as_secs()).collect();
        assert_eq!(seconds, [1, 2, 4, 5, 5, 5]);
        delays.reset();
        assert_eq!(delays.next_delay().as_secs(), 1);
    }
}
