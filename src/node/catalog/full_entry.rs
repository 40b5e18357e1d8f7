//! Reads one entry without the size limit of a page, or one of an entry's images.

use std::{io, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Catalog, Transcript, read::open_output_file, transcript::Need};
use crate::{
    ingest::{
        index::{RenderedEntry, Renderer},
        jsonl::Limits,
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::{Entry, Image, ReadError},
    support::error::{Code, Result},
};

impl Catalog {
    /// Returns one entry uncut, including any output that the harness moved to a side file.
    pub async fn entry(self: &Arc<Self>, transcript: &Arc<Transcript>, n: u64) -> Result<Entry> {
        let catalog = self.clone();
        let owned_transcript = transcript.clone();
        self.read_one_entry(transcript, n, move |renderer| {
            catalog.render_full_entry(&owned_transcript, renderer, n)
        })
        .await
    }

    /// Does the blocking work of [`entry`](Self::entry). Output from a side file is cut only at
    /// the size limit of a record.
    pub(super) fn render_full_entry(
        &self,
        transcript: &Transcript,
        renderer: &mut Renderer<Records>,
        n: u64,
    ) -> io::Result<Entry> {
        let RenderedEntry {
            mut entry,
            output_file,
            ..
        } = renderer.entry_and_output_file(n)?;
        self.fill_in_subagent(transcript, &mut entry);
        if let Some(name) = output_file
            && let Some(file) = open_output_file(transcript, &name)?
        {
            let limit = Limits::default().record as u64;
            entry.content = file.read_text(limit)?;
            entry.cut = (file.stat.len > limit).then_some(file.stat.len);
        }
        Ok(entry)
    }

    /// Returns one of an entry's images. An image that has a type which is not served, or invalid
    /// base64, counts as missing.
    pub async fn image(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        index: u64,
    ) -> Result<Image> {
        let read = move |renderer: &mut Renderer<Records>| {
            Ok(renderer.image(n, index)?.and_then(|(media_type, base64)| {
                Some(Image {
                    media_type: Image::served_type(&media_type)?,
                    bytes: BASE64_STANDARD.decode(base64).ok()?.into(),
                })
            }))
        };
        self.read_one_entry(transcript, n, read)
            .await?
            .ok_or_else(|| {
                Code::NotFound.with(
                "The entry has no PNG, JPEG, GIF or WebP image at that index; they count from 0.",
            )
            })
    }

    /// Checks that entry `n` exists and runs `read`. It retries if the file is moved or rewritten.
    async fn read_one_entry<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        read: impl Fn(&mut Renderer<Records>) -> io::Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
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
                return Ok(value);
            }
        }
        Err(FileError::BeingRewritten.into())
    }
}
