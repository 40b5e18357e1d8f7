//! Prepares the updates that bring an archive up to date with this node's transcripts.
//!
//! There is no queue of unsent entries. Each update is read from the files when it is needed.

use std::sync::Arc;

use super::{local::LocalReader, scope::Scope};
use crate::{
    ingest::roots::SessionId,
    ingest::source::{FileError, MAX_READ_ATTEMPTS},
    model::{ReadError, SessionGroup, Visibility},
    node::catalog::{IndexSnapshot, Transcript},
    store::archive::{
        Ancestry, KeptFilter, Removal, StoredState, TranscriptMetadata, TranscriptUpdate,
    },
    support::{error::Result, time::Time},
};

impl LocalReader {
    /// Waits for the first pass, and returns the ids in scope, least recently updated first. It
    /// also returns the journal sequence number from which to follow changes.
    pub async fn all_ids(&self) -> (Vec<String>, u64) {
        self.parts.catalog.wait_for_first_pass().await;
        let seen = self.parts.catalog.journal.latest();
        let all = self.parts.catalog.all_with_snapshots().await;
        (self.ids_by_update_time(all), seen)
    }

    /// Returns the ids in scope that changed after the journal sequence number `seen`, least
    /// recently updated first, and the number to pass next time.
    pub fn changed_ids(&self, seen: u64) -> (Vec<String>, u64) {
        let catalog = &self.parts.catalog;
        let (changed, latest) = catalog.journal.changes_since(seen);
        let transcripts = changed
            .iter()
            .filter_map(|id| catalog.get(id.as_str()))
            .collect();
        (self.ids_by_update_time(transcripts), latest)
    }

    /// Waits until any transcript changes after the journal sequence number `seen`.
    pub async fn wait_for_change(&self, seen: u64) {
        self.parts.catalog.journal.wait_for_change(seen).await;
    }

    fn ids_by_update_time(&self, transcripts: Vec<Arc<Transcript>>) -> Vec<String> {
        let mut dated: Vec<_> = self
            .visible(transcripts)
            .map(|(transcript, snapshot)| {
                (snapshot.header.facts.updated, transcript.id().to_string())
            })
            .collect();
        dated.sort_unstable();
        dated.into_iter().map(|(_, id)| id).collect()
    }

    /// Returns the update that continues from what the archive has `stored`, and the size of its
    /// entries, which is limited to about `max_bytes`. Returns `None` if the archive has removed
    /// the transcript and does not want it again.
    pub async fn next_update(
        &self,
        id: &str,
        stored: &StoredState,
        max_bytes: usize,
    ) -> Result<Option<(TranscriptUpdate, usize)>> {
        let catalog = &self.parts.catalog;
        let transcript = self.find(id).await?;
        if stored.removed == Some(Removal::Deleted) {
            return Ok(None);
        }
        let mut new_entries = catalog.new_entries(&transcript, stored, max_bytes).await?;
        if stored.removed.is_some() {
            // The archive dropped this transcript's entries. Send it again only if it has changed,
            // and then from its first entry.
            let is_unchanged = new_entries.generation.is_some() && new_entries.entries.is_empty();
            if is_unchanged {
                return Ok(None);
            }
            new_entries = catalog
                .new_entries(&transcript, &StoredState::default(), max_bytes)
                .await?;
        }
        // Check the scope again, because a rewrite may have moved the file to another workspace.
        let (transcript, snapshot) = self
            .visible([transcript])
            .next()
            .ok_or(ReadError::NoSuchTranscript)?;
        let generation = new_entries
            .generation
            .map(|index| &stored.generations[index]);
        let update = TranscriptUpdate {
            metadata: self.metadata(&transcript, &snapshot, new_entries.links),
            generation: generation.map_or(stored.next_generation(), |generation| generation.number),
            after: generation.map(|generation| (generation.total, generation.fingerprint.clone())),
            fingerprint: new_entries.fingerprint,
            epoch: None,
            is_correction: new_entries.is_correction,
            replaces_usage: new_entries.replaces_usage,
            entries: new_entries.entries,
            responses: new_entries.responses.into_iter().map(Into::into).collect(),
        };
        Ok(Some((update, new_entries.bytes)))
    }

    /// Like [`next_update`](Self::next_update), for the node's own archive. The update also has the
    /// epoch that clients have been given for the file.
    pub async fn next_update_to_keep(
        &self,
        id: &str,
        stored: &StoredState,
        max_bytes: usize,
    ) -> Result<Option<(TranscriptUpdate, usize)>> {
        let catalog = &self.parts.catalog;
        let transcript = self.find(id).await?;
        // An unchanged transcript need not be opened to learn its epoch, as most are at a restart.
        if catalog.is_kept_as_it_is(&transcript, stored).await? {
            return self.next_update(id, stored, max_bytes).await;
        }
        for _ in 0..MAX_READ_ATTEMPTS {
            let epoch = catalog.whole_span(&transcript).await?.span.epoch;
            let Some((mut update, bytes)) = self.next_update(id, stored, max_bytes).await? else {
                return Ok(None);
            };
            if catalog.whole_span(&transcript).await?.span.epoch == epoch {
                update.epoch = Some(epoch.to_string());
                return Ok(Some((update, bytes)));
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Frees what reading an update has loaded, unless the transcript is in use.
    pub async fn unload_if_cold(&self, id: &str) -> Result<()> {
        let catalog = &self.parts.catalog;
        match catalog.get(id) {
            Some(transcript) => catalog.unload_if_cold(transcript).await,
            None => Ok(()),
        }
    }

    fn metadata(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
        links: Vec<(u64, String)>,
    ) -> TranscriptMetadata {
        let summaries = &self.parts.summaries;
        let mut metadata = TranscriptMetadata {
            summary: self.summary_in(None, transcript, snapshot).into(),
            activity: summaries.activity(transcript, snapshot, Time::now()).into(),
            top: transcript.identity.top.to_string(),
            top_cwd: self.parts.catalog.top_cwd(transcript),
            links,
            edited_names: Some(snapshot.header.facts.edited.names),
            first_own_entry: snapshot.header.facts.first_own_entry,
            unknown_fields: Default::default(),
        };
        metadata.limit_subagents();
        metadata
    }
}

impl KeptFilter for LocalReader {
    fn has_file(&self, id: &str) -> bool {
        self.parts.catalog.get(id).is_some()
    }

    fn admits_everything(&self) -> bool {
        matches!(self.scope, Scope::Everything)
    }

    fn visibility(&self, group: &SessionGroup) -> Visibility {
        self.scope.visibility(group)
    }

    fn admits(&self, ancestry: Ancestry) -> bool {
        let top_cwd = || ancestry.top_cwd.map(Into::into);
        self.scope.includes_session(
            &self.parts,
            ancestry.runtime,
            ancestry.id,
            ancestry.top,
            top_cwd,
        )
    }

    fn changed_files(&self, seen: u64) -> (Vec<SessionId>, u64) {
        self.parts.catalog.journal.changes_since(seen)
    }
}
