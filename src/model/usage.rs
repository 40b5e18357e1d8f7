//! Counts of the tokens that a model read and wrote.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Counts of tokens. Each token is counted in exactly one of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    /// Input tokens that were neither read from the cache nor written to it.
    pub input: u64,
    /// Tokens that the model generated.
    pub output: u64,
    /// Input tokens that were read from the cache.
    pub cache_read: u64,
    /// Input tokens that were written to the cache.
    pub cache_write: u64,
}

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// Corrects counts whose `input` includes the cached tokens.
    pub fn with_cache_taken_from_input(self) -> Self {
        let cached = self.cache_read.saturating_add(self.cache_write);
        Self {
            input: self.input.saturating_sub(cached),
            ..self
        }
    }

    pub fn total(self) -> u64 {
        let kinds = [self.input, self.output, self.cache_read, self.cache_write];
        kinds.into_iter().fold(0, u64::saturating_add)
    }

    /// Subtracts each field, stopping at 0.
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    /// Applies `combine` to each field of `self` and the same field of `other`.
    pub fn combine(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Self::plus)
    }
}
