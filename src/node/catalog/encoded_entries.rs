//! A cache of entries as JSON, so that readers at the same position share one encoding.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use quick_cache::{OptionsBuilder, Weighter, sync::Cache};
use serde_json::value::RawValue;

const CAPACITY_BYTES: u64 = 16 << 20;
/// An estimate of the memory that a cached entry takes besides its JSON.
const ENTRY_OVERHEAD_BYTES: u64 = 64;

/// quick_cache divides its capacity among shards, and silently refuses an item that outweighs one
/// shard's hot share. By default it makes more shards the more cores there are, so a large machine
/// would never cache a 256 KiB entry. One shard is enough, because lookups share a read lock.
const SHARDS: usize = 1;

/// The share of the capacity for "hot" entries. Once that is full, new entries wait in a queue in
/// the rest, and are evicted at its end unless they have been read. The default of 0.97 leaves
/// room for only one large entry, so a burst would be evicted before any follower had read it.
const HOT_SHARE: f64 = 0.5;

/// The part of a cache key that stands for a transcript. No two transcripts ever have the same
/// number, and a transcript gets a new one whenever its existing entries may encode differently.
pub(super) struct CacheVersion(AtomicU64);

impl CacheVersion {
    pub fn new() -> Self {
        Self(AtomicU64::new(unused_version()))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    /// Makes the transcript's cached entries unreachable. The cache evicts them when it needs to.
    pub fn invalidate(&self) {
        self.0.store(unused_version(), Ordering::SeqCst);
    }
}

fn unused_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EntryKey {
    version: u64,
    n: u64,
}

#[derive(Clone)]
struct ByteWeighter;

impl Weighter<EntryKey, Arc<RawValue>> for ByteWeighter {
    fn weight(&self, _: &EntryKey, json: &Arc<RawValue>) -> u64 {
        json.get().len() as u64 + ENTRY_OVERHEAD_BYTES
    }
}

/// Encoded entries, by their transcript's [`CacheVersion`] and their `n`.
pub(super) struct EncodedEntries(Cache<EntryKey, Arc<RawValue>, ByteWeighter>);

impl EncodedEntries {
    pub fn new() -> Self {
        let options = OptionsBuilder::new()
            .weight_capacity(CAPACITY_BYTES)
            .shards(SHARDS)
            .hot_allocation(HOT_SHARE)
            .build()
            .expect("the options are valid constants");
        Self(Cache::with_options(
            options,
            ByteWeighter,
            Default::default(),
            Default::default(),
        ))
    }

    pub fn get(&self, version: u64, n: u64) -> Option<Arc<RawValue>> {
        self.0.get(&EntryKey { version, n })
    }

    pub fn insert(&self, version: u64, n: u64, json: Arc<RawValue>) {
        self.0.insert(EntryKey { version, n }, json);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MAX_ENTRY_BYTES;

    #[test]
    fn a_full_cache_keeps_a_burst_of_the_largest_entries() {
        let text = "x".repeat(MAX_ENTRY_BYTES - 2);
        let json: Arc<RawValue> = serde_json::value::to_raw_value(&text).unwrap().into();
        let cache = EncodedEntries::new();
        for n in 0..200 {
            cache.insert(0, n, json.clone());
            cache.get(0, n);
        }
        let burst = 0..30;
        for n in burst.clone() {
            cache.insert(1, n, json.clone());
        }
        for n in burst {
            assert!(cache.get(1, n).is_some(), "entry {n} was evicted");
        }
        assert!(cache.0.weight() <= CAPACITY_BYTES);
    }
}
