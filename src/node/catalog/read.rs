//! Reads from a transcript's index and files, and detects a file that changed under the reader.

use std::{io, ops::Range, sync::Arc};

use tokio::sync::Semaphore;

use super::{
    Catalog, Transcript,
    transcript::{IndexGuard, Need},
};
use crate::{
    ingest::{
        index::{IndexHeader, IndexTables, RenderedEntry, Renderer, UsageLedger},
        roots::{OpenError, OpenFile},
        source::{FileError, Records, was_rewritten},
    },
    model::{Entry, MAX_SEARCHED_OUTPUT_BYTES, ResponseUsage},
    support::error::Result,
};

/// The tables of an index with no more entries than this are quick to load again.
pub(super) const MAX_ENTRIES_OF_SMALL_INDEX: u64 = 5000;
/// A page is charged to the memory budget only once it exists, so this bounds the memory that a
/// burst of requests takes before then.
static CONCURRENT_READS: Semaphore = Semaphore::const_new(48);

impl Catalog {
    /// Copies part of the index, so that a reader of many entries does not block refreshes.
    pub async fn excerpt(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        entries: Range<u64>,
    ) -> Result<(IndexHeader, IndexTables)> {
        let state = self.lock_index(transcript, Need::Tables).await?;
        let (header, tables) = state.expect_loaded();
        Ok((header.clone(), tables.excerpt(entries)))
    }

    /// Like [`excerpt`](Self::excerpt), but blocks, and leaves an unloaded index as it is. Returns
    /// `None` if the index is busy, or is unloaded and large. A large one that is loaded is kept
    /// so, because the caller will be back for more of it.
    pub fn excerpt_of_small_index(
        &self,
        transcript: &Transcript,
        entries: Range<u64>,
    ) -> Option<(IndexHeader, IndexTables)> {
        let state = transcript.index_state.try_read().ok()?;
        let from_snapshot = || Some(transcript.snapshot()?.header.clone());
        let header = state.header.clone().or_else(from_snapshot)?;
        let is_large = header.facts.total > MAX_ENTRIES_OF_SMALL_INDEX;
        let excerpt = match &state.tables {
            Some(tables) => {
                if is_large {
                    transcript.mark_used();
                }
                tables.excerpt(entries)
            }
            None if is_large => return None,
            None => {
                let saved = self
                    .checkpoints
                    .load_tables(transcript.id(), &header.fingerprint);
                saved?.excerpt(entries)
            }
        };
        Some((Arc::unwrap_or_clone(header), excerpt))
    }

    /// Returns the token usage of every model response in the transcript.
    pub async fn responses(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
    ) -> Result<Vec<ResponseUsage>> {
        let id = transcript.id().as_str();
        let all_responses = |ledger: &UsageLedger| ledger.responses(id, 0..=u64::MAX).collect();
        // If the tables are not in memory, it is cheaper to load the checkpoint's ledger alone.
        let is_loaded = transcript.index_state.read().await.tables.is_some();
        let load_ledger = {
            let catalog = self.clone();
            let transcript = transcript.clone();
            move || {
                if is_loaded {
                    return None;
                }
                let fingerprint = transcript.snapshot()?.header.fingerprint;
                catalog
                    .checkpoints
                    .load_ledger(transcript.id(), &fingerprint)
            }
        };
        if let Some(ledger) = tokio::task::spawn_blocking(load_ledger).await? {
            return Ok(all_responses(&ledger));
        }
        let state = self.lock_index(transcript, Need::Tables).await?;
        let (_, tables) = state.expect_loaded();
        Ok(all_responses(&tables.ledger))
    }

    /// Works like [`read_file`](Self::read_file), but gives `read` a renderer for entries.
    pub(super) async fn read_entries<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        state: IndexGuard,
        read: impl FnOnce(&mut Renderer<Records>, &IndexTables) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let owned_transcript = transcript.clone();
        self.read_file(transcript, state, move |file, _, tables| {
            let mut renderer = Renderer::new(file, owned_transcript.parser(), tables);
            read(&mut renderer, tables)
        })
        .await
    }

    /// Opens the transcript and runs `read` on a blocking thread. `state` must have its tables.
    ///
    /// Returns `None` if the file was moved or rewritten. The transcript has then been refreshed,
    /// and the caller should lock the index again and retry.
    pub(super) async fn read_file<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        state: IndexGuard,
        read: impl FnOnce(&Records, &IndexHeader, &IndexTables) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        self.read_indexed(transcript, state, |state| state.expect_loaded(), read)
            .await
    }

    /// Like [`read_file`](Self::read_file), for an index that is either locked or a copy.
    pub(super) async fn read_indexed<I: Send + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        index: I,
        parts_of: fn(&I) -> (&IndexHeader, &IndexTables),
        read: impl FnOnce(&Records, &IndexHeader, &IndexTables) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        // The closure takes the index, so any lock is released before the refresh below.
        let attempt = {
            let catalog = self.clone();
            let transcript = transcript.clone();
            move || {
                let file = match transcript.open(&catalog.converted) {
                    Ok(file) => file,
                    Err(OpenError::Missing) => return Ok(None),
                    Err(OpenError::Unreadable(cause)) => return Err(cause),
                };
                let (header, tables) = parts_of(&index);
                let value = read(&file, header, tables)?;
                // The check comes last, so that it also catches a rewrite during the read.
                Ok(header.matches_file(&file, &file.stat)?.then_some(value))
            }
        };
        let permit = CONCURRENT_READS.acquire().await;
        // The permit goes with the work, which carries on if the caller hangs up.
        let (outcome, permit) = tokio::task::spawn_blocking(move || (attempt(), permit)).await?;
        drop(permit);
        match outcome {
            Ok(Some(value)) => Ok(Some(value)),
            Err(cause) if !was_rewritten(&cause) => {
                Err(FileError::unreadable(&transcript.location(), cause).into())
            }
            Ok(None) | Err(_) => {
                // A database can change an old row with no sign in the session's stat.
                transcript.mark_stale();
                self.refresh(transcript).await?;
                Ok(None)
            }
        }
    }
}

/// Returns entry `n` as it is searched, which is with the start of its side file if it has one.
pub(in crate::node) fn searched_entry(
    transcript: &Transcript,
    renderer: &mut Renderer<Records>,
    n: u64,
) -> io::Result<Entry> {
    let RenderedEntry {
        mut entry,
        output_file,
        ..
    } = renderer.entry_and_output_file(n)?;
    if let Some(name) = output_file
        && let Some(file) = open_output_file(transcript, &name)?
    {
        entry.content = file.read_text(MAX_SEARCHED_OUTPUT_BYTES)?;
    }
    Ok(entry)
}

/// Opens the side file that holds a tool's whole output. Returns `None` if it is not available, and
/// the entry then shows only what its record holds.
pub(super) fn open_output_file(
    transcript: &Transcript,
    name: &str,
) -> io::Result<Option<OpenFile>> {
    let output_files = transcript.harness.features().output_files;
    let file = output_files
        .and_then(|files| files.output_file(&transcript.location(), &transcript.identity, name));
    file.map_or(Ok(None), |file| file.open_if_available())
}
