//! Reads the entries of a transcript that an archive does not have yet.

use std::{io, sync::Arc};

use serde_json::value::RawValue;

use super::{
    Catalog, Transcript,
    continuation::{self, Step},
    read::MAX_ENTRIES_OF_SMALL_INDEX,
    transcript::Need,
};
use crate::{
    ingest::{
        index::{IndexHeader, IndexTables, Renderer},
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::ResponseUsage,
    store::{
        archive::{MAX_STORED_ENTRY_BYTES, StoredState},
        db::sql,
    },
    support::error::Result,
};

/// The size that is allowed for one response's usage as JSON.
const BYTES_PER_RESPONSE: usize = 300;

#[derive(Default)]
pub(in crate::node) struct NewEntries {
    /// The index of the stored generation that the entries continue. With `None` they start at 0.
    pub generation: Option<usize>,
    /// Identifies the bytes that the entries come from.
    pub fingerprint: String,
    /// Whether an earlier version of loggia has sent these entries, in its own numbering.
    pub is_correction: bool,
    /// Whether `responses` has all of the transcript's, to replace those in the archive.
    pub replaces_usage: bool,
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
        stored: &StoredState,
        max_bytes: usize,
    ) -> Result<NewEntries> {
        let mut new_entries = match empty_if_up_to_date(transcript, stored) {
            Some(empty) => empty,
            None => self.read_new_entries(transcript, stored, max_bytes).await?,
        };
        // These links come from subagents' side files, so they can appear without any new entry.
        new_entries.links.extend(self.side_file_links(transcript));
        new_entries.links.sort_unstable();
        Ok(new_entries)
    }

    /// Returns whether the node's own archive has all of a transcript, under its present epoch.
    pub async fn is_kept_as_it_is(
        &self,
        transcript: &Transcript,
        stored: &StoredState,
    ) -> Result<bool> {
        let (Some(_), Some(generation)) = (
            empty_if_up_to_date(transcript, stored),
            stored.generations.last(),
        ) else {
            return Ok(false);
        };
        let select = sql!(
            "SELECT epoch FROM epochs WHERE session = $1 AND epoch = $2",
            transcript.id().as_str(),
            &generation.epoch
        );
        Ok(self.db.optional_row(select).await?.is_some())
    }

    /// Locks the index and reads the entries. It retries if the file is moved or rewritten.
    async fn read_new_entries(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        stored: &StoredState,
        max_bytes: usize,
    ) -> Result<NewEntries> {
        for _ in 0..MAX_READ_ATTEMPTS {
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
            let is_large = state.expect_loaded().0.facts.total > MAX_ENTRIES_OF_SMALL_INDEX;
            if let Some(new_entries) = self.read_file(transcript, state, read).await? {
                // Only a large one with more to send keeps its tables, or a backlog would load all.
                if is_large && new_entries.bytes >= max_bytes {
                    transcript.mark_used();
                }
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
        stored: &StoredState,
        max_bytes: usize,
    ) -> io::Result<NewEntries> {
        let numbering = transcript.harness.numbering();
        let continuation = continuation::find(stored, numbering, header, tables, file)?;
        let generation = continuation.generation;
        let continued = generation.map(|index| &stored.generations[index]);
        if let Some(continued) = continued
            && continuation.step == Step::LeaveAsItIs
        {
            return Ok(NewEntries {
                generation,
                fingerprint: continued.fingerprint.clone(),
                ..NewEntries::default()
            });
        }
        let first = continued.map_or(0, |continued| continued.total);
        // Corrected entries and new ones go in separate updates, since only new ones join the feed.
        let is_correction = first < continuation.already_sent;
        let end = if is_correction {
            continuation.already_sent
        } else {
            header.facts.total
        };
        let mut renderer = Renderer::new(file, transcript.parser(), tables);
        let mut entries = Vec::new();
        let mut bytes = 0;
        for n in first..end {
            let entry = self
                .render_full_entry(transcript, &mut renderer, n)?
                .finish()?;
            let json = entry.encode(MAX_STORED_ENTRY_BYTES);
            // The extra byte is for the comma between entries.
            bytes += json.get().len() + 1;
            entries.push(json);
            if bytes >= max_bytes {
                break;
            }
        }
        let replaces_usage = continuation.step == Step::SendAndReplaceUsage;
        let last = first + entries.len() as u64;
        let positions = match continuation.already_sent {
            _ if replaces_usage => 0..=u64::MAX,
            0 => first..=last,
            already_sent => first.max(already_sent + 1)..=last,
        };
        let responses: Vec<_> = tables
            .ledger
            .responses(transcript.id().as_str(), positions)
            .collect();
        bytes += responses.len() * BYTES_PER_RESPONSE;
        Ok(NewEntries {
            generation,
            fingerprint: header.archive_fingerprint(numbering),
            is_correction,
            replaces_usage,
            entries,
            responses,
            links: tables.subagent_links().collect(),
            bytes,
        })
    }
}

/// Returns an empty result if the last generation matches the snapshot, so no tables are loaded.
fn empty_if_up_to_date(transcript: &Transcript, stored: &StoredState) -> Option<NewEntries> {
    let snapshot = transcript.snapshot()?;
    let header = &snapshot.header;
    let fingerprint = header.archive_fingerprint(transcript.harness.numbering());
    let last = stored.generations.last()?;
    let is_up_to_date = last.total == header.facts.total && last.fingerprint == fingerprint;
    is_up_to_date.then(|| NewEntries {
        generation: Some(stored.generations.len() - 1),
        fingerprint,
        ..NewEntries::default()
    })
}
