//! Caches a few finished documents, because most polls ask about a file that has not changed.

use bytes::Bytes;
use quick_cache::sync::Cache;

use super::limits::TailLimits;
use crate::ingest::roots::FileStat;

const MAX_DOCUMENTS: usize = 16;

/// Everything that determines a document, apart from the file's content.
///
/// The file's stat is stored in the value instead, so that the document for a changed file replaces
/// the outdated one.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct DocumentKey {
    pub limits: TailLimits,
    /// The serialized `TailHead`, which names the file and the session.
    pub opening: Vec<u8>,
}

#[derive(Clone)]
struct CachedDocument {
    stat: FileStat,
    json: Bytes,
}

pub(super) struct RecentDocuments(Cache<DocumentKey, CachedDocument>);

impl Default for RecentDocuments {
    fn default() -> Self {
        Self(Cache::new(MAX_DOCUMENTS))
    }
}

impl RecentDocuments {
    /// Returns the cached document, if it was made when the file had this same stat.
    pub fn get(&self, key: &DocumentKey, stat: FileStat) -> Option<Bytes> {
        let cached = self.0.get(key)?;
        (cached.stat == stat).then_some(cached.json)
    }

    pub fn insert(&self, key: DocumentKey, stat: FileStat, json: Bytes) {
        self.0.insert(key, CachedDocument { stat, json });
    }
}
