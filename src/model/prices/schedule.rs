//! One model's rates at one time, for every size of request.
//!
//! genai-prices takes microseconds to price a response, which would slow down indexing. It does not
//! give out its rates, so they are found once, by asking it for the prices of made-up responses.

use genai_prices::{PriceCalculation, Usage, UsageKey};

/// No model takes a larger request, so no tier starts above this.
const MAX_INPUT_TOKENS: u64 = 1 << 24;
/// Two rates are the same if they differ by less than this fraction, which rounding can cause.
const TOLERANCE: f64 = 1e-9;

/// Asks genai-prices what a response costs. It gives `None` if the model has no price.
pub(super) type Calculate<'a> = &'a dyn Fn(&Usage) -> Option<PriceCalculation>;

/// Counts or rates for, in this order: uncached input, output, cache reads, cache writes that last
/// five minutes, cache writes that last an hour, and requests.
pub(super) type PerKind = [f64; 6];

/// The tiers in order, each as the smallest input that it applies to, and its dollars per token.
pub(super) struct Schedule(Vec<(u64, PerKind)>);

impl Schedule {
    pub fn discover(calculate: Calculate) -> Option<Self> {
        let largest = rates_at(MAX_INPUT_TOKENS, calculate)?;
        let (mut start, mut rates) = (1, rates_at(1, calculate)?);
        let mut tiers = vec![(0, rates)];
        while !are_same(&rates, &largest) {
            // Bisect for the first size whose rates differ from the current tier's.
            let mut end = MAX_INPUT_TOKENS;
            while end - start > 1 {
                let middle = start.midpoint(end);
                if are_same(&rates, &rates_at(middle, calculate)?) {
                    start = middle;
                } else {
                    end = middle;
                }
            }
            (start, rates) = (end, rates_at(end, calculate)?);
            tiers.push((start, rates));
        }
        Some(Self(tiers))
    }

    /// Returns a value that differs between two times at which the model's rates differ.
    pub fn signature(calculate: Calculate) -> Option<[u64; 2]> {
        let price_at = |input: u64| {
            let input = input as f64;
            let usage = Usage::from([
                (UsageKey::INPUT_TOKENS, input),
                (UsageKey::OUTPUT_TOKENS, input * 0.37),
                (UsageKey::CACHE_READ_TOKENS, input * 0.29),
                (UsageKey::CACHE_WRITE_TOKENS, input * 0.43),
                (UsageKey::CACHE_WRITE_1H_TOKENS, input * 0.17),
            ]);
            Some(calculate(&usage)?.total_price.to_bits())
        };
        Some([price_at(100)?, price_at(MAX_INPUT_TOKENS)?])
    }

    /// Returns the price in dollars, at the rates for a request with this much input in all.
    pub fn price(&self, counts: PerKind, input: u64) -> f64 {
        let tier = self.0.partition_point(|(start, _)| *start <= input) - 1;
        let rates = self.0[tier].1;
        counts
            .iter()
            .zip(rates)
            .map(|(count, rate)| count * rate)
            .sum()
    }
}

/// genai-prices counts cached tokens as part of the input, and long-lived writes as part of all.
fn rates_at(input: u64, calculate: Calculate) -> Option<PerKind> {
    let count = input as f64;
    let price_of = |kinds: &[UsageKey]| {
        let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, count)]);
        for kind in kinds {
            usage.insert(kind.clone(), count);
        }
        calculate(&usage)
    };
    let plain = price_of(&[UsageKey::OUTPUT_TOKENS])?;
    let writes = [
        UsageKey::CACHE_WRITE_TOKENS,
        UsageKey::CACHE_WRITE_1H_TOKENS,
    ];
    let no_tokens = Usage::from([(UsageKey::INPUT_TOKENS, 0.0)]);
    Some([
        plain.input_price / count,
        plain.output_price / count,
        price_of(&[UsageKey::CACHE_READ_TOKENS])?.input_price / count,
        price_of(&writes[..1])?.input_price / count,
        price_of(&writes)?.input_price / count,
        calculate(&no_tokens)?.total_price,
    ])
}

fn are_same(a: &PerKind, b: &PerKind) -> bool {
    a.iter()
        .zip(b)
        .all(|(a, b)| (a - b).abs() <= a.abs() * TOLERANCE)
}
