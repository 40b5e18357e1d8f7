//! Counts the tokens of each model response once, however often the harness writes the response.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::LINE_CHARACTERS;
use crate::{
    ingest::harness::Key,
    model::{BilledTokens, PriceTotal, Prices, ResponseUsage, Usage, one_line},
    support::time::Time,
};

/// A response names its model in one byte. Any further models are recorded as unknown.
const MAX_MODELS: usize = 255;
const UNKNOWN_MODEL: u8 = 0;

/// The token counts of every response in one transcript.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UsageLedger {
    /// This map stores new responses side by side, which is faster once there are very many.
    responses: IndexMap<Key, Response, RandomState>,
    models: Vec<String>,
    has_exact_usage: bool,
    /// The price of the transcript's own responses, without the `pending` changes.
    price: PriceTotal,
    /// The changes that have not been priced yet, in order. A ledger that has any is not saved.
    #[serde(skip)]
    pending: Vec<PriceChange>,
    /// The responses up to this position are copies. It is `None` if there are no copies.
    copied_until: Option<u32>,
}

/// One response. The fields are narrow because a transcript can have very many responses.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Response {
    /// The input, output, cache read and cache write tokens, in that order.
    tokens: [u32; 4],
    long_cache_write: u32,
    /// Seconds since 1970, which is precise enough to tell the response's day.
    time: u32,
    /// How many entries the transcript had when the response was last written.
    position: u32,
    /// One more than an index into `UsageLedger::models`, or `UNKNOWN_MODEL`.
    model: u8,
    /// Whether the response's key is unique only within this transcript.
    has_local_key: bool,
    is_total: bool,
}

#[derive(Clone, Copy)]
struct PriceChange {
    /// This is `None` if the response had no tokens.
    before: Option<Response>,
    after: Response,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accuracy {
    Exact,
    /// The count is ignored once the transcript has given an exact count for any response, or any
    /// count for this one.
    Rough,
}

/// When and where in the transcript a response was recorded, and which model gave it.
#[derive(Clone, Copy, Default)]
pub(super) struct ResponseContext<'a> {
    pub time: Option<Time>,
    pub position: u64,
    pub model: Option<&'a str>,
    /// [`BilledTokens`] describes this field and the next.
    pub long_cache_write: u64,
    pub is_total: bool,
    /// Whether the count may be lower than before. Otherwise each kind of token keeps its highest.
    pub replaces: bool,
}

impl UsageLedger {
    /// Records a response's tokens so far, and returns those that were not counted before.
    /// Usage without a key counts as a response of its own.
    pub(super) fn add(
        &mut self,
        key: Option<Key>,
        usage: Usage,
        accuracy: Accuracy,
        context: ResponseContext,
    ) -> Usage {
        let is_rough = accuracy == Accuracy::Rough;
        let is_known = || key.is_some_and(|key| self.responses.contains_key(&key));
        if is_rough && (self.has_exact_usage || is_known()) {
            return Usage::default();
        }
        self.has_exact_usage |= !is_rough && key.is_some();
        let empty = Response {
            tokens: [0; 4],
            time: context
                .time
                .map_or(0, |time| (time.0 / 1000).clamp(0, u32::MAX.into()) as u32),
            position: 0,
            long_cache_write: 0,
            is_total: context.is_total,
            model: context
                .model
                .map_or(UNKNOWN_MODEL, |name| self.intern_model(name)),
            has_local_key: is_rough || key.is_none(),
        };
        let key = key.unwrap_or(Key(self.responses.len() as u64));
        let response = self.responses.entry(key).or_insert(empty);
        let before = *response;
        let now = if context.replaces {
            usage
        } else {
            before.usage().combine(usage, u64::max)
        };
        response.tokens = [now.input, now.output, now.cache_read, now.cache_write]
            .map(|count| count.try_into().unwrap_or(u32::MAX));
        response.position = context.position as u32;
        let long_cache_write = context.long_cache_write.try_into().unwrap_or(u32::MAX);
        response.long_cache_write = response.long_cache_write.max(long_cache_write);
        let after = *response;
        if after.billed_tokens() != before.billed_tokens() {
            let before = (before.tokens != [0; 4]).then_some(before);
            self.pending.push(PriceChange { before, after });
        }
        after.usage().minus(before.usage())
    }

    pub fn has_pending_prices(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Returns the price so far. While the table of prices is loading, the changes stay pending.
    pub(super) fn update_price(&mut self) -> PriceTotal {
        if Prices::is_loading() {
            return self.price;
        }
        for change in std::mem::take(&mut self.pending) {
            let before = change.before.and_then(|before| self.price_of(&before));
            self.price.add(before, self.price_of(&change.after));
        }
        self.price
    }

    pub(super) fn usage_of(&self, key: Key) -> Usage {
        self.responses
            .get(&key)
            .map(Response::usage)
            .unwrap_or_default()
    }

    fn model_of(&self, response: &Response) -> Option<&str> {
        Some(&self.models[usize::from(response.model.checked_sub(1)?)])
    }

    fn price_of(&self, response: &Response) -> Option<u64> {
        Prices::current().price(
            self.model_of(response),
            response.time(),
            response.billed_tokens(),
        )
    }

    /// Takes the responses so far out of the price, because they are copies.
    pub(super) fn restart_price(&mut self, position: u64) {
        self.clear_price();
        self.copied_until = Some(position as u32);
    }

    fn clear_price(&mut self) {
        self.price = PriceTotal::default();
        self.pending.clear();
    }

    pub fn len(&self) -> usize {
        self.responses.len()
    }

    pub(super) fn sums_by_model(&self) -> BTreeMap<Option<String>, Usage> {
        let mut sums = vec![Usage::default(); self.models.len() + 1];
        for response in self.responses.values() {
            let sum = &mut sums[usize::from(response.model)];
            *sum = sum.plus(response.usage());
        }
        let models = self.models.iter().cloned().map(Some);
        [None].into_iter().chain(models).zip(sums).collect()
    }

    /// Gives a model to the responses that were recorded without one.
    pub(super) fn name_unknown_model(&mut self, name: &str) {
        let model = self.intern_model(name);
        let mut is_changed = false;
        for response in self.responses.values_mut() {
            if response.model == UNKNOWN_MODEL {
                response.model = model;
                is_changed = true;
            }
        }
        if is_changed {
            self.clear_price();
            let own = self.responses.values().filter(|response| {
                Some(response.position) > self.copied_until && response.tokens != [0; 4]
            });
            self.pending.extend(own.map(|&after| PriceChange {
                before: None,
                after,
            }));
        }
    }

    /// Returns the number that stands for a model, and adds the model if it is new.
    fn intern_model(&mut self, name: &str) -> u8 {
        if let Some(index) = self.models.iter().position(|known| known == name) {
            return index as u8 + 1;
        }
        if self.models.len() >= MAX_MODELS {
            return UNKNOWN_MODEL;
        }
        self.models.push(name.into());
        self.models.len() as u8
    }

    /// Returns the responses that were last written while the number of entries was in
    /// `positions`. Local keys are hashed with `session`, to make them unique across transcripts.
    pub fn responses(
        &self,
        session: &str,
        positions: RangeInclusive<u64>,
    ) -> impl Iterator<Item = ResponseUsage> {
        let shown = |name: &String| Arc::from(one_line(name, LINE_CHARACTERS));
        let models: Vec<_> = [None]
            .into_iter()
            .chain(self.models.iter().map(shown).map(Some))
            .collect();
        self.responses
            .iter()
            .filter(move |(_, response)| positions.contains(&response.position.into()))
            .filter(|(_, response)| response.tokens != [0; 4])
            .map(move |(key, response)| ResponseUsage {
                key: if response.has_local_key {
                    xxh3_64_with_seed(session.as_bytes(), key.0)
                } else {
                    key.0
                },
                time: response.time(),
                model: models[usize::from(response.model)].clone(),
                tokens: response.billed_tokens(),
            })
    }
}

impl Response {
    fn time(&self) -> Time {
        Time(i64::from(self.time) * 1000)
    }

    fn billed_tokens(&self) -> BilledTokens {
        BilledTokens {
            usage: self.usage(),
            long_cache_write: self.long_cache_write.into(),
            is_total: self.is_total,
        }
    }

    fn usage(&self) -> Usage {
        let [input, output, cache_read, cache_write] = self.tokens.map(u64::from);
        Usage {
            input,
            output,
            cache_read,
            cache_write,
        }
    }
}
