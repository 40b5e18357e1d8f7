//! Brings a transcript's digest up to date, by reading only the entries that its index points to.

use std::sync::Arc;

use super::{Catalog, Transcript, transcript::Need};
use crate::{
    ingest::source::{FileError, MAX_READ_ATTEMPTS},
    model::{Digest, Edit},
    support::error::Result,
};

/// The index is locked while this many entries are read, and its refreshes wait meanwhile.
const ENTRIES_PER_READ: usize = 256;

impl Catalog {
    pub async fn digest(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<Arc<Digest>> {
        let mut key = String::new();
        let mut digest = Digest::default();
        let mut attempts = 0;
        while attempts < MAX_READ_ATTEMPTS {
            let state = self.lock_index(transcript, Need::Tables).await?;
            let total = state.expect_loaded().1.steps().len();
            // The version changes when the file is rewritten, and no two transcripts share one.
            let version = transcript.cache_version.get().to_string();
            if key != version {
                let cached = self.digests.get(&version);
                if cached.position == total as u64 {
                    return Ok(cached);
                }
                drop(cached);
                attempts += usize::from(!key.is_empty());
                digest = self.digests.take(&version);
                key = version;
            }
            let start = digest.position as usize;
            if start >= total {
                return Ok(self.digests.insert(key, digest));
            }
            let (catalog, owned_transcript) = (self.clone(), transcript.clone());
            let read = self.read_entries(transcript, state, move |renderer, tables| {
                for &n in tables.steps()[start..].iter().take(ENTRIES_PER_READ) {
                    let mut entry = renderer.entry(n.into())?;
                    catalog.complete_entry(&owned_transcript, &mut entry);
                    digest.add(&entry);
                    digest.position += 1;
                }
                Ok(digest)
            });
            digest = read.await?.unwrap_or_else(|| {
                attempts += 1;
                Digest::default()
            });
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Returns each subagent of a transcript, after the hash of the call that started it.
    pub async fn subagent_links(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
    ) -> Result<Vec<(u64, String)>> {
        let state = self.lock_index(transcript, Need::Tables).await?;
        let recorded = state.expect_loaded().1.subagent_links();
        Ok(recorded.chain(self.side_file_links(transcript)).collect())
    }

    /// Returns the edits of entry `n`, or none if the file has been rewritten.
    pub async fn edits_of_entry(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
    ) -> Result<Vec<Edit>> {
        let state = self.lock_index(transcript, Need::Tables).await?;
        if n >= state.expect_loaded().0.facts.total {
            return Ok(Vec::new());
        }
        let read = self.read_entries(transcript, state, move |renderer, _| renderer.entry(n));
        let mut entry = read.await?.unwrap_or_default();
        self.complete_entry(transcript, &mut entry);
        Ok(entry.edits)
    }
}
