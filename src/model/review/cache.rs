//! Keeps the digests that were used lately, so that only a transcript's new entries are read again.

use std::sync::Arc;

use quick_cache::{Weighter, sync::Cache};

use super::Digest;

const MAX_BYTES: u64 = 32 << 20;
const EXPECTED_DIGESTS: usize = 64;

#[derive(Clone)]
struct BySize;

impl Weighter<String, Arc<Digest>> for BySize {
    fn weight(&self, _: &String, digest: &Arc<Digest>) -> u64 {
        digest.approximate_bytes() as u64
    }
}

/// A key must name the transcript's epoch, so that a rewritten transcript starts a new digest.
pub(crate) struct DigestCache(Cache<String, Arc<Digest>, BySize>);

impl Default for DigestCache {
    fn default() -> Self {
        Self(Cache::with_weighter(EXPECTED_DIGESTS, MAX_BYTES, BySize))
    }
}

impl DigestCache {
    /// Returns an empty digest if none is kept.
    pub fn get(&self, key: &str) -> Arc<Digest> {
        self.0.get(key).unwrap_or_default()
    }

    /// Removes the digest in order to extend it, so that it need not be copied.
    pub fn take(&self, key: &str) -> Digest {
        let kept = self.0.remove(key).map(|(_, digest)| digest);
        kept.map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    pub fn insert(&self, key: String, digest: Digest) -> Arc<Digest> {
        let digest = Arc::new(digest);
        self.0.insert(key, digest.clone());
        digest
    }
}
