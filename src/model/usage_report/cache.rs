//! Keeps each transcript's sums, so that a report reads only the transcripts that have changed.
//!
//! A response that two transcripts hold cannot be part of a sum. So the cache also remembers which
//! transcript each response was first seen in.

use std::{
    ptr,
    sync::Arc,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use tokio::sync::Mutex;

use super::{ResponseUsage, UsageSource, UsageStore, sums::TranscriptSums};
use crate::support::error::Result;

/// The cache starts again after this long, which forgets the transcripts that were deleted.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const TRANSCRIPTS_PER_READ: usize = 32;
/// Stands for the holder of a response that several transcripts have.
const SEVERAL: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct UsageCache(Mutex<Option<Cached>>);

struct Cached {
    created: Instant,
    numbers: HashMap<Arc<str>, u32>,
    /// Each transcript's sums by its number, with the version that they were made from.
    sums: Vec<Option<(u64, Arc<TranscriptSums>)>>,
    /// The number of the transcript that holds each response, by the low half of its key. Two
    /// responses with the same half only take the slower way, in which whole keys are compared.
    holders: HashMap<u32, u32>,
}

impl UsageCache {
    /// Returns the sums of each source, in order. No two of them have a response in their sums that
    /// the other holds.
    pub(super) async fn sums_of(
        &self,
        sources: &[(UsageSource, &dyn UsageStore)],
    ) -> Result<Vec<Arc<TranscriptSums>>> {
        let mut cached = self.0.lock().await;
        cached.take_if(|cached| cached.created.elapsed() > LIFETIME);
        let cached = cached.get_or_insert_with(Cached::new);
        let numbers: Vec<_> = sources
            .iter()
            .map(|(source, _)| cached.number_of(&source.id))
            .collect();
        let mut all = vec![Arc::default(); sources.len()];
        // Reading one transcript can show that another's sums hold a copy. That one is read again.
        loop {
            let mut is_settled = true;
            let mut outdated = Vec::new();
            for (index, (source, _)) in sources.iter().enumerate() {
                match &cached.sums[numbers[index] as usize] {
                    Some((version, sums)) if *version == source.version => {
                        all[index] = sums.clone()
                    }
                    _ => outdated.push(index),
                }
            }
            let is_same_store = |a: &usize, b: &usize| ptr::addr_eq(sources[*a].1, sources[*b].1);
            let by_store: Vec<_> = outdated.chunk_by(is_same_store).collect();
            let batches: Vec<_> = by_store
                .iter()
                .flat_map(|own| own.chunks(TRANSCRIPTS_PER_READ))
                .collect();
            for batch in batches {
                let ids: Vec<_> = batch.iter().map(|index| &*sources[*index].0.id).collect();
                let read = sources[batch[0]].1.responses(&ids).await?;
                for (&index, responses) in batch.iter().zip(read) {
                    let (number, version) = (numbers[index], sources[index].0.version);
                    all[index] = responses.map_or_else(Arc::default, |responses| {
                        is_settled &= cached.note_holder(number, &responses);
                        cached.replace_sums(number, version, &responses)
                    });
                }
            }
            if is_settled {
                return Ok(all);
            }
        }
    }
}

impl Cached {
    fn new() -> Self {
        Self {
            created: Instant::now(),
            numbers: HashMap::default(),
            sums: Vec::new(),
            holders: HashMap::default(),
        }
    }

    fn number_of(&mut self, id: &Arc<str>) -> u32 {
        *self.numbers.entry(id.clone()).or_insert_with(|| {
            self.sums.push(None);
            self.sums.len() as u32 - 1
        })
    }

    /// Returns false if another transcript's sums had to be dropped, because they hold a copy.
    fn note_holder(&mut self, number: u32, responses: &[ResponseUsage]) -> bool {
        let mut has_kept_all = true;
        for response in responses {
            let holder = self.holders.entry(response.key as u32).or_insert(number);
            if ![number, SEVERAL].contains(holder) {
                let other = std::mem::replace(holder, SEVERAL);
                has_kept_all &= self.sums[other as usize].take().is_none();
            }
        }
        has_kept_all
    }

    fn replace_sums(
        &mut self,
        number: u32,
        version: u64,
        responses: &[ResponseUsage],
    ) -> Arc<TranscriptSums> {
        let is_shared = |key: u64| self.holders.get(&(key as u32)) == Some(&SEVERAL);
        let sums = Arc::new(TranscriptSums::of(responses, is_shared));
        self.sums[number as usize] = Some((version, sums.clone()));
        sums
    }
}
