//! One entry uncut, or one of its images.

use std::{io, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Catalog, Transcript, refresh::Need};
use crate::{
    ingest::{
        index::Renderer,
        jsonl::Limits,
        roots::OpenFile,
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::{Entry, Image, ReadError},
    support::error::{Code, Result},
};

impl Catalog {
    /// One entry uncut, with its side file's output.
    pub async fn entry(self: &Arc<Self>, transcript: &Arc<Transcript>, n: u64) -> Result<Entry> {
        let (catalog, subject) = (self.clone(), transcript.clone());
        self.read_one(transcript, n, move |renderer| {
            catalog.whole_entry(&subject, renderer, n)
        })
        .await
    }

    pub(super) fn whole_entry(
        &self,
        transcript: &Transcript,
        renderer: &mut Renderer<Records>,
        n: u64,
    ) -> io::Result<Entry> {
        let (mut entry, output_file) = renderer.entry_and_output_file(n)?;
        self.link_subagent(transcript, &mut entry);
        if let Some(opened) = open_output(transcript, output_file) {
            let limit = Limits::default().record as u64;
            entry.content = opened.text(limit)?;
            entry.cut = Some(opened.stat.len).filter(|len| *len > limit);
        }
        Ok(entry)
    }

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
        self.read_one(transcript, n, read).await?.ok_or_else(|| {
            Code::NotFound.with(
                "The entry has no PNG, JPEG, GIF or WebP image at that index; they count from 0.",
            )
        })
    }

    async fn read_one<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        n: u64,
        read: impl Fn(&mut Renderer<Records>) -> io::Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        for _ in 0..MAX_READ_ATTEMPTS {
            let (index_state, read) = (self.hold(transcript, Need::Entries).await?, read.clone());
            let total = index_state.index().0.facts.total;
            if n >= total {
                return Err(ReadError::NoSuchEntry { n, total }.into());
            }
            if let Some(found) = self
                .read(transcript, index_state, move |renderer, _| read(renderer))
                .await?
            {
                return Ok(found);
            }
        }
        Err(FileError::BeingRewritten.into())
    }
}

pub(super) fn open_output(transcript: &Transcript, name: Option<String>) -> Option<OpenFile> {
    transcript
        .harness
        .features()
        .output_files?
        .output_file(&transcript.location(), &transcript.identity, &name?)?
        .open()
        .ok()
}
