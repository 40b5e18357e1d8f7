//! Each response's tokens, counted once however often it is written.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    ingest::harness::Key,
    model::{ResponseUsage, Usage, one_line},
    support::time::Time,
};

const MODELS: usize = 255;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct UsageLedger {
    lines: HashMap<Key, Line>,
    models: Vec<String>,
    has_exact_usage: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Line {
    tokens: [u32; 4],
    /// In seconds, which is enough to tell its day.
    time: u32,
    /// How many entries there were when it last grew.
    position: u32,
    /// Counts from 1, and 0 is none.
    model: u8,
    /// Its key means nothing outside this transcript.
    is_local: bool,
}

/// Where and when a response was recorded.
#[derive(Clone, Copy)]
pub(super) struct Occasion<'a> {
    pub time: Option<Time>,
    pub position: u64,
    pub model: Option<&'a str>,
}

impl UsageLedger {
    /// Gives the tokens that were not counted before. Rough counts are ignored once there are exact ones.
    pub(super) fn add(
        &mut self,
        key: Option<Key>,
        usage: Usage,
        is_rough: bool,
        occasion: Occasion,
    ) -> Usage {
        if is_rough && self.has_exact_usage {
            return Usage::default();
        }
        self.has_exact_usage |= !is_rough && key.is_some();
        let model = occasion.model.and_then(|name| {
            let known = self.models.iter().position(|known| known == name);
            known.or_else(|| {
                (self.models.len() < MODELS).then(|| {
                    self.models.push(name.into());
                    self.models.len() - 1
                })
            })
        });
        let fresh = Line {
            tokens: [0; 4],
            time: occasion
                .time
                .map_or(0, |time| (time.0 / 1000).clamp(0, u32::MAX.into()) as u32),
            position: 0,
            model: model.map_or(0, |index| index as u8 + 1),
            is_local: is_rough || key.is_none(),
        };
        let line = self
            .lines
            .entry(key.unwrap_or(Key(self.lines.len() as u64)))
            .or_insert(fresh);
        let before = line.usage();
        let most = before.with(usage, u64::max);
        line.tokens = [most.input, most.output, most.cache_read, most.cache_write]
            .map(|count| count.try_into().unwrap_or(u32::MAX));
        line.position = occasion.position as u32;
        line.usage().with(before, u64::saturating_sub)
    }

    /// Those that last grew while there were this many entries.
    pub fn responses(
        &self,
        session: &str,
        positions: std::ops::RangeInclusive<u64>,
    ) -> impl Iterator<Item = ResponseUsage> {
        self.lines
            .iter()
            .filter(move |(_, line)| positions.contains(&line.position.into()))
            .map(move |(key, line)| ResponseUsage {
                key: if line.is_local {
                    xxh3_64_with_seed(session.as_bytes(), key.0)
                } else {
                    key.0
                },
                time: Time(i64::from(line.time) * 1000),
                model: line
                    .model
                    .checked_sub(1)
                    .map(|index| one_line(&self.models[usize::from(index)], 200)),
                usage: line.usage(),
            })
    }
}

impl Line {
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
