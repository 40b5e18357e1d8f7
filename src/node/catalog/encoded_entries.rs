//! Entries that were encoded lately, which readers at the same position share.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use serde_json::value::RawValue;

const BYTES_PER_HALF: usize = 8 << 20;
const OVERHEAD: usize = 64;

/// Names one transcript's entries for as long as their encodings stay the same.
pub(super) struct CacheVersion(AtomicU64);

impl CacheVersion {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed).into())
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    pub fn renew(&self) {
        self.0.store(Self::new().get(), Ordering::SeqCst);
    }
}

/// A tag and an `n`.
type Key = (u64, u64);

/// When the young half is full it becomes the old one, which is dropped.
#[derive(Default)]
struct Halves {
    young: HashMap<Key, Arc<RawValue>>,
    young_bytes: usize,
    old: HashMap<Key, Arc<RawValue>>,
}

#[derive(Default)]
pub(super) struct EncodedEntries(Mutex<Halves>);

impl EncodedEntries {
    pub fn get(&self, key: Key) -> Option<Arc<RawValue>> {
        let halves = self.0.lock();
        halves
            .young
            .get(&key)
            .or_else(|| halves.old.get(&key))
            .cloned()
    }

    pub fn insert(&self, key: Key, json: Arc<RawValue>) {
        let mut halves = self.0.lock();
        if halves.young_bytes > BYTES_PER_HALF {
            (halves.old, halves.young_bytes) = (std::mem::take(&mut halves.young), 0);
        }
        halves.young_bytes += json.get().len() + OVERHEAD;
        halves.young.insert(key, json);
    }
}
