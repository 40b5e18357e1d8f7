//! Writes a line as a JSON record that the strictest client can parse.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64_with_secret;

use super::Line;
use crate::support::json::{MAX_DEPTH, decode_lossy, limit_depth, repair_surrogates};

/// Appends the line if it is one JSON object, and `{"malformed": "<the line>"}` if it is not.
pub(crate) fn write_record(line: &Line, out: &mut Vec<u8>) {
    let bytes = line.bytes.trim_ascii();
    let cached = CacheSlot::slot_for(bytes);
    if !line.oversized && cached.is_known_strict() {
        return out.extend_from_slice(bytes);
    }
    let text = decode_lossy(line.bytes);
    let record = text.trim_ascii();
    if line.oversized
        || !record.starts_with('{')
        || serde_json::from_str::<IgnoredAny>(record).is_err()
    {
        out.extend_from_slice(b"{\"malformed\":");
        serde_json::to_writer(&mut *out, &text).expect("a string is written to memory");
        return out.push(b'}');
    }
    let repaired = repair_surrogates(record.into());
    let strict = limit_depth(&repaired, MAX_DEPTH);
    if strict.as_bytes() == bytes {
        cached.mark_strict();
    }
    out.extend_from_slice(strict.as_bytes());
}

/// A line's slot in a process-wide cache of the hashes of lines that were already strict JSON.
///
/// A client that polls asks for mostly the same lines each time, and hashing a line costs a
/// twentieth as much as checking it.
struct CacheSlot {
    slot: &'static AtomicU64,
    hash: u64,
}

impl CacheSlot {
    fn slot_for(line: &[u8]) -> Self {
        const SLOTS: usize = 1 << 16;
        static STRICT: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];
        // The secret is random, so that whoever writes a transcript cannot prepare a collision.
        static SECRET: LazyLock<[u8; 192]> = LazyLock::new(crate::support::random::bytes);
        let hash = xxh3_64_with_secret(line, &*SECRET);
        Self {
            slot: &STRICT[hash as usize % STRICT.len()],
            hash,
        }
    }

    fn is_known_strict(&self) -> bool {
        self.slot.load(Ordering::Relaxed) == self.hash
    }

    fn mark_strict(&self) {
        self.slot.store(self.hash, Ordering::Relaxed);
    }
}
