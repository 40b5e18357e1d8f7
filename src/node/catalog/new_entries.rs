//! Reads the entries of a transcript that an archive does not have yet.
//!
//! An archive may hold several generations of a transcript, because a rewritten file starts a new
//! one. The new entries continue the longest generation that the file still begins with.

use std::{io, sync::Arc};

use serde_json::value::RawValue;

use super::{Catalog, Transcript, transcript::Need};
use crate::{
    ingest::{
        harness::Key,
        index::{Fingerprint, IndexHeader, IndexTables, Renderer},
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::ResponseUsage,
    store::archive::MAX_STORED_ENTRY_BYTES,
    support::error::Result,
};

/// The size that is allowed for one response's usage as JSON.
const BYTES_PER_RESPONSE: usize = 250;

/// A generation's number of entries, and the fingerprint of the bytes that they came from.
type StoredGeneration = (u64, Option<Fingerprint>);

pub(in crate::node) struct NewEntries {
    /// The index of the stored generation that the entries continue. With `None` they start at 0.
    pub generation: Option<usize>,
    pub fingerprint: Fingerprint,
    pub entries: Vec<Box<RawValue>>,
    pub responses: Vec<ResponseUsage>,
    /// Each subagent's id, after the hash of the id of the call that started it.
    pub links: Vec<(u64, String)>,
    /// An upper estimate of the size of the entries and responses as JSON.
    pub bytes: usize,
}

impl Catalog {
    /// Returns the entries that come after those in `stored`. It stops after the entry that
    /// brings their size to `max_bytes`.
    pub async fn new_entries(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        stored: Vec<StoredGeneration>,
        max_bytes: usize,
    ) -> Result<NewEntries> {
        let mut new_entries = match empty_if_up_to_date(transcript, &stored) {
            Some(empty) => empty,
            None => self.read_new_entries(transcript, stored, max_bytes).await?,
        };
        // These links come from subagents' side files, so they can appear without any new entry.
        let known = self.known.read();
        for (child, call) in known.children(transcript.id().as_str()) {
            if let Some(call) = call {
                new_entries.links.push((Key::of(call).0, child.to_string()));
            }
        }
        new_entries.links.sort_unstable();
        Ok(new_entries)
    }

    /// Locks the index and reads the entries. It retries if the file is moved or rewritten.
    async fn read_new_entries(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        stored: Vec<StoredGeneration>,
        max_bytes: usize,
    ) -> Result<NewEntries> {
        for _ in 0..MAX_READ_ATTEMPTS {
            transcript.mark_used();
            let read = {
                let catalog = self.clone();
                let transcript = transcript.clone();
                let stored = stored.clone();
                move |file: &Records, header: &IndexHeader, tables: &IndexTables| {
                    catalog.render_new_entries(
                        &transcript,
                        file,
                        header,
                        tables,
                        &stored,
                        max_bytes,
                    )
                }
            };
            let state = self.lock_index(transcript, Need::Tables).await?;
            if let Some(new_entries) = self.read_file(transcript, state, read).await? {
                return Ok(new_entries);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    fn render_new_entries(
        &self,
        transcript: &Transcript,
        file: &Records,
        header: &IndexHeader,
        tables: &IndexTables,
        stored: &[StoredGeneration],
        max_bytes: usize,
    ) -> io::Result<NewEntries> {
        let (generation, first) = match longest_matching_generation(stored, header, file) {
            Some((index, total)) => (Some(index), total),
            None => (None, 0),
        };
        let mut renderer = Renderer::new(file, transcript.parser(), tables);
        let mut entries = Vec::new();
        let mut bytes = 0;
        for n in first..header.facts.total {
            let entry = self.render_full_entry(transcript, &mut renderer, n)?;
            let json = entry.encode(MAX_STORED_ENTRY_BYTES);
            // The extra byte is for the comma between entries.
            bytes += json.get().len() + 1;
            entries.push(json);
            if bytes >= max_bytes {
                break;
            }
        }
        let responses: Vec<_> = tables
            .ledger
            .responses(
                transcript.id().as_str(),
                first..=first + entries.len() as u64,
            )
            .collect();
        bytes += responses.len() * BYTES_PER_RESPONSE;
        Ok(NewEntries {
            generation,
            fingerprint: header.fingerprint,
            entries,
            responses,
            links: tables.subagent_links().collect(),
            bytes,
        })
    }
}

/// Returns an empty result if the last generation matches the snapshot, so no tables are loaded.
fn empty_if_up_to_date(transcript: &Transcript, stored: &[StoredGeneration]) -> Option<NewEntries> {
    let snapshot = transcript.snapshot()?;
    let header = &snapshot.header;
    let is_up_to_date = *stored.last()? == (header.facts.total, Some(header.fingerprint));
    is_up_to_date.then(|| NewEntries {
        generation: Some(stored.len() - 1),
        fingerprint: header.fingerprint,
        entries: Vec::new(),
        responses: Vec::new(),
        links: Vec::new(),
        bytes: 0,
    })
}

/// Returns the index and the number of entries of the longest generation that the file begins
/// with. Taking the longest means that nothing which is already stored is sent again.
fn longest_matching_generation(
    stored: &[StoredGeneration],
    header: &IndexHeader,
    file: &Records,
) -> Option<(usize, u64)> {
    // A generation that cannot be compared with the file counts as different.
    let is_prefix = |fingerprint: Fingerprint| {
        fingerprint
            .is_prefix_of(&header.fingerprint, file)
            .unwrap_or(false)
    };
    stored
        .iter()
        .enumerate()
        .filter(|(_, (total, fingerprint))| {
            *total <= header.facts.total && fingerprint.is_some_and(is_prefix)
        })
        .map(|(index, (total, _))| (index, *total))
        .max_by_key(|(_, total)| *total)
}
