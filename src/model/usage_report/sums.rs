//! Adds up one transcript's responses for each quarter of an hour and model.

use std::{ops::RangeInclusive, sync::Arc};

use foldhash::{HashMap, HashSet};

use super::ResponseUsage;
use crate::{
    model::{BilledTokens, PriceTotal, Prices, Usage},
    support::time::Time,
};

/// In every time zone that is in use, a day begins at a multiple of this.
const PERIOD_MS: i64 = 15 * 60_000;

/// The tokens of some responses of one model.
pub(super) struct Sum {
    /// The times of the first and the last of them.
    pub times: RangeInclusive<Time>,
    pub model: Option<Arc<str>>,
    pub usage: Usage,
    pub price: PriceTotal,
}

#[derive(Default)]
pub(super) struct TranscriptSums {
    pub sums: Box<[Sum]>,
    /// The responses that are in no sum, because it depends on the query which copy of each counts.
    pub copied: Box<[ResponseUsage]>,
}

impl TranscriptSums {
    /// `is_shared` says whether another transcript may have the response with this key.
    pub fn of(responses: &[ResponseUsage], is_shared: impl Fn(u64) -> bool) -> Self {
        // An archive stores a response again when it has grown, and not always with the same labels.
        let mut labels = HashMap::default();
        let mut relabelled = HashSet::default();
        for response in responses {
            let own = (response.time, &response.model);
            if *labels.entry(response.key).or_insert(own) != own {
                relabelled.insert(response.key);
            }
        }
        let mut counter = ResponseCounter::default();
        let mut sums = HashMap::default();
        let mut copied = Vec::new();
        for response in responses {
            if is_shared(response.key) || relabelled.contains(&response.key) {
                copied.push(response.clone());
            } else if let Some(counted) = counter.count(response) {
                let time = response.time;
                let key = (time.0.div_euclid(PERIOD_MS), &response.model);
                let sum = sums.entry(key).or_insert_with(|| Sum {
                    times: time..=time,
                    model: response.model.clone(),
                    usage: Usage::default(),
                    price: PriceTotal::default(),
                });
                sum.times = time.min(*sum.times.start())..=time.max(*sum.times.end());
                counted.add_to(&mut sum.usage, &mut sum.price);
            }
        }
        Self {
            sums: sums.into_values().collect(),
            copied: copied.into(),
        }
    }
}

/// Counts each response once, however many copies of it there are.
#[derive(Default)]
pub(super) struct ResponseCounter(HashMap<u64, (Usage, Option<u64>)>);

/// What one copy of a response adds to the earlier ones.
pub(super) struct Counted {
    usage: Usage,
    price_before: Option<u64>,
    price: Option<u64>,
}

impl ResponseCounter {
    /// An earlier copy may have been made before the response was complete, so this counts whatever
    /// the present one has beyond it. Returns `None` if that is nothing.
    pub fn count(&mut self, response: &ResponseUsage) -> Option<Counted> {
        let (counted, counted_price) = self.0.entry(response.key).or_default();
        let usage = response.tokens.usage.minus(*counted);
        if usage == Usage::default() {
            return None;
        }
        *counted = counted.plus(usage);
        let tokens = BilledTokens {
            usage: *counted,
            ..response.tokens
        };
        let price = Prices::current().price(response.model.as_deref(), response.time, tokens);
        Some(Counted {
            usage,
            price_before: std::mem::replace(counted_price, price),
            price,
        })
    }
}

impl Counted {
    pub fn add_to(&self, usage: &mut Usage, price: &mut PriceTotal) {
        *usage = usage.plus(self.usage);
        // The earlier copy's price may be in another sum, so only the difference is added here.
        let before = self.price_before.unwrap_or(0);
        price.add(None, self.price.map(|price| price.saturating_sub(before)));
    }
}
