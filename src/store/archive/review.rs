//! Gives the outlines and the edits of stored transcripts, by reading their chunks.

use std::sync::Arc;

use async_trait::async_trait;

use super::{ArchiveReader, transcript::ArchivedTranscript};
use crate::{
    model::{Digest, Edit, EditSource, EditStore, IndexView, Outline, Worktree},
    support::error::Result,
};

const CHUNKS_PER_READ: u64 = 16;

pub(super) async fn outline(reader: &ArchiveReader, id: &str) -> Result<Outline> {
    let transcript = reader.require(id).await?;
    let digest = digest_of(reader, &transcript).await?;
    Ok(Outline::of(&digest, &transcript.metadata.links))
}

async fn digest_of(reader: &ArchiveReader, transcript: &ArchivedTranscript) -> Result<Arc<Digest>> {
    let digests = &reader.archive.digests;
    let generation = &transcript.generation;
    let key = format!("{} {} {}", reader.uid, transcript.id(), generation.epoch);
    let cached = digests.get(&key);
    if cached.position >= generation.total {
        return Ok(cached);
    }
    drop(cached);
    let mut digest = digests.take(&key);
    let entries = reader.transcript_entries(transcript);
    while digest.position < generation.total {
        let start = digest.position;
        for chunk in entries.chunks_from(start, CHUNKS_PER_READ).await? {
            for entry in chunk.entries_from(digest.position) {
                let entry = entries.complete(entry?);
                digest.add(&entry);
                digest.position = entry.n + 1;
            }
        }
        // The chunks are missing if the transcript was removed meanwhile.
        if digest.position == start {
            break;
        }
    }
    Ok(digests.insert(key, digest))
}

#[async_trait]
impl EditStore for ArchiveReader {
    async fn known_worktrees(&self) -> Result<Vec<Worktree>> {
        Ok(self.view().await?.worktrees())
    }

    async fn edit_sources(
        &self,
        path: Option<&str>,
        session: Option<&str>,
    ) -> Result<Vec<EditSource>> {
        let mut candidates = self.view().await?.may_have_edited(path);
        candidates.retain(|(stored, _)| {
            stored.may_have_edits
                && session.is_none_or(|id| [&*stored.id, &*stored.top].contains(&id))
        });
        let sources = candidates.into_iter().map(|(stored, group)| EditSource {
            id: stored.id.to_string(),
            title: stored.title.clone(),
            group,
            started: stored.started,
            latest: stored.updated.unwrap_or_default(),
            first_own_entry: stored.first_own_entry,
        });
        Ok(sources.collect())
    }

    async fn digest(&self, id: &str) -> Result<Option<Arc<Digest>>> {
        match self.find(id).await? {
            Some(transcript) => digest_of(self, &transcript).await.map(Some),
            None => Ok(None),
        }
    }

    async fn edits_of_entry(&self, id: &str, n: u64) -> Result<Vec<Edit>> {
        Ok(self
            .find_entry(id, n)
            .await?
            .map(|entry| entry.edits)
            .unwrap_or_default())
    }
}
