//! Fills pages with a transcript's entries, from the cache of encoded entries where it can.

use std::{io, ops::Range, sync::Arc};

use serde_json::value::RawValue;

use super::{
    Catalog, Transcript,
    read::open_output_file,
    transcript::{IndexGuard, IndexState, Need},
};
use crate::{
    ingest::{
        index::{IndexHeader, IndexTables, RenderedEntry, Renderer},
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::{MAX_ENTRY_BYTES, PageBuilder, PageQuery},
    support::error::Result,
};

/// The most new entries that are encoded before followers are woken.
const MAX_ENCODED_AHEAD: u64 = 32;

/// Maps consecutive positions to consecutive entries of one transcript. In the transcript's own
/// pages a position equals the entry's `n`. In a feed, which mixes transcripts, the two differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::node) struct Span {
    /// The transcript's epoch, under which the entries have these numbers.
    pub epoch: Arc<str>,
    pub positions: Range<u64>,
    /// The `n` of the entry at the first position.
    pub first: u64,
}

impl Span {
    /// Returns the range of `n` that the span covers.
    pub fn entries(&self) -> Range<u64> {
        self.first..self.first + (self.positions.end - self.positions.start)
    }

    /// Returns the `n` of the entry that the page wants next, if that is within this span.
    fn next_entry_for(&self, page: &PageBuilder) -> Option<u64> {
        page.next_position()
            .filter(|position| self.positions.contains(position))
            .map(|position| position - self.positions.start + self.first)
    }

    /// Returns the span of all entries. The index must have been locked with its positions.
    fn whole(state: &IndexState) -> Self {
        let total = state.header.as_ref().map_or(0, |header| header.facts.total);
        let epoch = state.epoch.committed_name(total);
        Self {
            epoch: epoch
                .expect("the index was locked with its positions")
                .into(),
            positions: 0..total,
            first: 0,
        }
    }
}

/// The span of all of a transcript's entries.
pub(in crate::node) struct WholeSpan {
    pub span: Span,
    /// How many of them were handed out under an earlier epoch, before an upgrade renumbered them.
    pub renumbered: u64,
}

struct CacheMiss;

impl Catalog {
    /// Returns the span of all of a transcript's entries, after committing its epoch.
    pub async fn whole_span(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<WholeSpan> {
        let state = self.lock_index(transcript, Need::Positions).await?;
        Ok(WholeSpan {
            span: Span::whole(&state),
            renumbered: state.epoch.renumbered(),
        })
    }

    /// Builds a page of one transcript. It starts again if the epoch changes meanwhile.
    pub async fn page(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        page_query: &PageQuery,
    ) -> Result<PageBuilder> {
        transcript.mark_used();
        for _ in 0..MAX_READ_ATTEMPTS {
            let span = self.whole_span(transcript).await?.span;
            let mut page = PageBuilder::new(page_query, &span.epoch, span.positions.end, 0);
            if self.fill(transcript, &span, &mut page).await? {
                return Ok(page);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Adds the span's entries to the page, until the page is full or has moved past the span.
    /// Returns false if the transcript no longer has those entries.
    pub async fn fill(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        span: &Span,
        page: &mut PageBuilder,
    ) -> Result<bool> {
        for _ in 0..MAX_READ_ATTEMPTS {
            if span.next_entry_for(page).is_none() {
                return Ok(true);
            }
            transcript.mark_used();
            let state = self.lock_index(transcript, Need::Entries).await?;
            let current = Span::whole(&state);
            if current.epoch != span.epoch || current.positions.end < span.entries().end {
                return Ok(false);
            }
            // The version is read before anything is encoded. If it is invalidated meanwhile, the
            // outdated encodings are cached under a version that nobody asks for again.
            let version = transcript.cache_version.get();
            // Followers usually find every entry in the cache, and need no file or blocking thread.
            let (_, tables) = state.expect_loaded();
            let cached = |n| self.encoded_entries.get(version, n).ok_or(CacheMiss);
            if push_entries(page, span, tables, cached).is_ok() {
                return Ok(true);
            }
            if let Some(filled) = self
                .fill_from_file(transcript, state, version, span, page)
                .await?
            {
                *page = filled;
                return Ok(true);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Returns a filled copy of the page, or `None` if the file was moved or rewritten. What is
    /// read reaches the caller's page and the cache only once the file is known to be unchanged.
    async fn fill_from_file(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        state: IndexGuard,
        version: u64,
        span: &Span,
        page: &PageBuilder,
    ) -> Result<Option<PageBuilder>> {
        let read = {
            let catalog = self.clone();
            let transcript = transcript.clone();
            let span = span.clone();
            let mut page = page.clone();
            move |renderer: &mut Renderer<Records>, tables: &IndexTables| {
                let mut newly_encoded = Vec::new();
                push_entries(&mut page, &span, tables, |n| -> io::Result<_> {
                    if let Some(json) = catalog.encoded_entries.get(version, n) {
                        return Ok(json);
                    }
                    let json = catalog.encode_entry(&transcript, renderer, n)?;
                    newly_encoded.push((n, json.clone()));
                    Ok(json)
                })?;
                Ok((page, newly_encoded))
            }
        };
        let Some((page, newly_encoded)) = self.read_entries(transcript, state, read).await? else {
            return Ok(None);
        };
        for (n, json) in newly_encoded {
            self.encoded_entries.insert(version, n, json);
        }
        Ok(Some(page))
    }

    /// Caches the entries from `first` on, so that followers who wake together share one encoding.
    pub(super) fn encode_ahead(
        &self,
        transcript: &Transcript,
        header: &IndexHeader,
        tables: &IndexTables,
        file: &Records,
        first: u64,
    ) -> io::Result<()> {
        let version = transcript.cache_version.get();
        let mut renderer = Renderer::new(file, transcript.parser(), tables);
        let entries = first..header.facts.total.min(first + MAX_ENCODED_AHEAD);
        let encoded: Vec<_> = entries
            .clone()
            .map(|n| self.encode_entry(transcript, &mut renderer, n))
            .collect::<io::Result<_>>()?;
        // Nothing is cached if the file was rewritten while the entries were read.
        if header.fingerprint.edges.matches_file(file)? {
            for (n, json) in entries.zip(encoded) {
                self.encoded_entries.insert(version, n, json);
            }
        }
        Ok(())
    }

    /// Encodes an entry as a page shows it. Output in a side file is left out, and `cut` gives
    /// that file's size.
    fn encode_entry(
        &self,
        transcript: &Transcript,
        renderer: &mut Renderer<Records>,
        n: u64,
    ) -> io::Result<Arc<RawValue>> {
        let RenderedEntry {
            mut entry,
            output_file,
            ..
        } = renderer.entry_and_output_file(n)?;
        if entry.cut.is_none()
            && let Some(name) = output_file
        {
            entry.cut = open_output_file(transcript, &name)?.map(|file| file.stat.len);
        }
        self.complete_entry(transcript, &mut entry);
        Ok(entry.encode(MAX_ENTRY_BYTES).into())
    }
}

/// Pushes each entry of the span that the page wants, with its JSON from `encode`. After an error
/// the page keeps what was pushed, and a later call goes on from the entry that failed.
fn push_entries<E>(
    page: &mut PageBuilder,
    span: &Span,
    tables: &IndexTables,
    mut encode: impl FnMut(u64) -> Result<Arc<RawValue>, E>,
) -> Result<(), E> {
    while let Some(n) = span.next_entry_for(page) {
        // The page moves past an entry that it does not want.
        if page.wants(tables.type_of(n)) {
            page.push(encode(n)?);
        }
    }
    Ok(())
}
