//! A sum of prices, which also knows whether some tokens had no price.

use serde::{Deserialize, Serialize};

/// Prices are whole billionths of a dollar, so that a sum does not depend on its order.
pub(super) const UNITS_PER_USD: f64 = 1e9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PriceTotal {
    /// This is `None` until some tokens have had a price.
    sum: Option<u64>,
    pub has_unpriced: bool,
}

impl PriceTotal {
    /// Applies the change in one response's price, from `before` to `after`.
    pub fn add(&mut self, before: Option<u64>, after: Option<u64>) {
        let Some(after) = after else {
            self.has_unpriced = true;
            return;
        };
        let others = self.sum.unwrap_or(0).saturating_sub(before.unwrap_or(0));
        self.sum = Some(others.saturating_add(after));
    }

    pub fn merge(&mut self, other: Self) {
        self.has_unpriced |= other.has_unpriced;
        if other.sum.is_some() {
            self.add(None, other.sum);
        }
    }

    pub fn usd(self) -> Option<f64> {
        self.sum.map(|sum| sum as f64 / UNITS_PER_USD)
    }

    /// Returns whether there is a sum, and it leaves some tokens out.
    pub fn is_partial(self) -> bool {
        self.has_unpriced && self.sum.is_some()
    }
}
