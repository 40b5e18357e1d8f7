//! Counts the tokens of each model response once, however often the harness writes the response.

use std::{collections::BTreeMap, ops::RangeInclusive};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::LINE_CHARACTERS;
use crate::{
    ingest::harness::Key,
    model::{ResponseUsage, Usage, one_line},
    support::time::Time,
};

/// A response names its model in one byte. Any further models are recorded as unknown.
const MAX_MODELS: usize = 255;
const UNKNOWN_MODEL: u8 = 0;

/// The token counts of every response in one transcript.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UsageLedger {
    responses: HashMap<Key, Response>,
    models: Vec<String>,
    has_exact_usage: bool,
}

/// One response. The fields are narrow because a transcript can have very many responses.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Response {
    /// The input, output, cache read and cache write tokens, in that order.
    tokens: [u32; 4],
    /// Seconds since 1970, which is precise enough to tell the response's day.
    time: u32,
    /// How many entries the transcript had when the response was last written.
    position: u32,
    /// One more than an index into `UsageLedger::models`, or `UNKNOWN_MODEL`.
    model: u8,
    /// Whether the response's key is unique only within this transcript.
    has_local_key: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accuracy {
    Exact,
    /// The count is ignored once the transcript has given an exact count for any response, or any
    /// count for this one.
    Rough,
}

/// When and where in the transcript a response was recorded, and which model gave it.
#[derive(Clone, Copy)]
pub(super) struct ResponseContext<'a> {
    pub time: Option<Time>,
    pub position: u64,
    pub model: Option<&'a str>,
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
            model: context
                .model
                .map_or(UNKNOWN_MODEL, |name| self.intern_model(name)),
            has_local_key: is_rough || key.is_none(),
        };
        let key = key.unwrap_or(Key(self.responses.len() as u64));
        let response = self.responses.entry(key).or_insert(empty);
        let before = response.usage();
        let max = before.combine(usage, u64::max);
        response.tokens = [max.input, max.output, max.cache_read, max.cache_write]
            .map(|count| count.try_into().unwrap_or(u32::MAX));
        response.position = context.position as u32;
        response.usage().minus(before)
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
        for response in self.responses.values_mut() {
            if response.model == UNKNOWN_MODEL {
                response.model = model;
            }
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
                time: Time(i64::from(response.time) * 1000),
                model: response
                    .model
                    .checked_sub(1)
                    .map(|index| one_line(&self.models[usize::from(index)], LINE_CHARACTERS)),
                usage: response.usage(),
            })
    }
}

impl Response {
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
