//! Reads one entry without the size limit of a page, or one of an entry's images.

use std::{io, sync::Arc, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Catalog, Transcript, read::open_output_file, transcript::Need};
use crate::{
    ingest::{
        index::{RenderedEntry, Renderer},
        jsonl::Limits,
        roots::OpenFile,
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::{Entry, Image, ReadError},
    support::{
        error::{Code, Result},
        memory_budget::{MAX_MEMORY_WAIT, Reserved, reserve_for_record_within},
    },
};

/// An entry whose whole output may still have to be read from a side file.
pub(super) struct FullEntry {
    entry: Entry,
    output_file: Option<OpenFile>,
}

impl FullEntry {
    /// Reads the side file, if there is one. Its text is cut only at the size limit of a record.
    pub fn finish(mut self) -> io::Result<Entry> {
        if let Some(file) = self.output_file {
            let limit = Limits::default().record as u64;
            self.entry.content = file.read_text(limit)?;
            self.entry.cut = (file.stat.len > limit).then_some(file.stat.len);
        }
        Ok(self.entry)
    }
}

impl Catalog {
    /// Returns one entry uncut, including any output that the harness moved to a side file.
    /// It fails if there is no memory for a large one within `memory_wait`.
    pub async fn entry(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        memory_wait: Duration,
    ) -> Result<Reserved<Entry>> {
        let catalog = self.clone();
        let owned_transcript = transcript.clone();
        let read = move |renderer: &mut Renderer<Records>| {
            catalog.render_full_entry(&owned_transcript, renderer, n)
        };
        let Reserved {
            value: full,
            reservation,
        } = self
            .read_one_entry(transcript, n, memory_wait, read)
            .await?;
        let Some(file) = &full.output_file else {
            return Ok(Reserved {
                value: full.entry,
                reservation,
            });
        };
        drop(reservation);
        let reservation = reserve_for_record_within(file.stat.len as usize, memory_wait).await?;
        let read = move || {
            Ok(Reserved {
                value: full.finish()?,
                reservation,
            })
        };
        let outcome = tokio::task::spawn_blocking(read).await?;
        outcome.map_err(|cause| FileError::unreadable(&transcript.location(), cause).into())
    }

    /// Does the blocking work of [`entry`](Self::entry), but for reading the side file.
    pub(super) fn render_full_entry(
        &self,
        transcript: &Transcript,
        renderer: &mut Renderer<Records>,
        n: u64,
    ) -> io::Result<FullEntry> {
        let RenderedEntry {
            mut entry,
            output_file,
            ..
        } = renderer.entry_and_output_file(n)?;
        self.complete_entry(transcript, &mut entry);
        let output_file = match output_file {
            Some(name) => open_output_file(transcript, &name)?,
            None => None,
        };
        Ok(FullEntry { entry, output_file })
    }

    /// Returns one of an entry's images. An image that has a type which is not served, or invalid
    /// base64, counts as missing.
    pub async fn image(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        index: u64,
    ) -> Result<Reserved<Image>> {
        let read = move |renderer: &mut Renderer<Records>| {
            Ok(renderer.image(n, index)?.and_then(|(media_type, base64)| {
                Some(Image {
                    media_type: Image::served_type(&media_type)?,
                    bytes: BASE64_STANDARD.decode(base64).ok()?.into(),
                })
            }))
        };
        let Reserved { value, reservation } = self
            .read_one_entry(transcript, n, MAX_MEMORY_WAIT, read)
            .await?;
        let missing =
            "The entry has no PNG, JPEG, GIF or WebP image at that index; they count from 0.";
        let value = value.ok_or_else(|| Code::NotFound.with(missing))?;
        Ok(Reserved { value, reservation })
    }

    /// Checks that entry `n` exists, waits for the memory to read its record, and runs `read`. It
    /// retries if the file is moved or rewritten.
    async fn read_one_entry<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        memory_wait: Duration,
        read: impl Fn(&mut Renderer<Records>) -> io::Result<T> + Clone + Send + 'static,
    ) -> Result<Reserved<T>> {
        transcript.mark_used();
        let record_bytes = {
            let state = self.lock_index(transcript, Need::Entries).await?;
            state.expect_loaded().1.record_bytes(n)
        };
        // The index is not locked during this wait, which would hold up its refreshes.
        let reservation = reserve_for_record_within(record_bytes, memory_wait).await?;
        for _ in 0..MAX_READ_ATTEMPTS {
            let state = self.lock_index(transcript, Need::Entries).await?;
            let (header, _) = state.expect_loaded();
            let total = header.facts.total;
            if n >= total {
                return Err(ReadError::NoSuchEntry { n, total }.into());
            }
            let read = read.clone();
            let attempt = self.read_entries(transcript, state, move |renderer, _| read(renderer));
            if let Some(value) = attempt.await? {
                return Ok(Reserved { value, reservation });
            }
        }
        Err(FileError::BeingRewritten.into())
    }
}
