//! Reads entries through an index, for a page.

use std::{io, ops::Range, sync::Arc};

use serde_json::value::RawValue;

use super::{
    Catalog, Transcript,
    refresh::{IndexGuard, Need},
    transcript::IndexState,
    whole::open_output,
};
use crate::{
    ingest::{
        index::{IndexHeader, IndexTables, Renderer},
        roots::OpenError,
        source::{FileError, MAX_READ_ATTEMPTS, Records, was_rewritten},
    },
    model::{ENTRY_LIMIT, Entry, EntryType, PageBuilder, PageQuery, ResponseUsage},
    support::error::Result,
};

/// The most new entries that are encoded before followers are woken.
const ENCODED_AHEAD: u64 = 32;

/// A run of one transcript's entries, at a run of a page's positions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::node) struct Span {
    pub epoch: Arc<str>,
    pub positions: Range<u64>,
    /// The `n` at the first position.
    pub first: u64,
}

impl Span {
    pub fn entries(&self) -> Range<u64> {
        self.first..self.first + (self.positions.end - self.positions.start)
    }

    /// The `n` to offer next, while that is within this span.
    fn next_in(&self, page: &PageBuilder) -> Option<u64> {
        page.next_position()
            .filter(|position| self.positions.contains(position))
            .map(|position| position - self.positions.start + self.first)
    }
}

impl IndexState {
    fn whole_span(&self) -> Span {
        let total = self.header.as_ref().map_or(0, |header| header.facts.total);
        Span {
            epoch: self
                .epoch
                .name(total)
                .expect("positions were needed")
                .into(),
            positions: 0..total,
            first: 0,
        }
    }

    pub(super) fn index(&self) -> (&IndexHeader, &IndexTables) {
        self.header
            .as_ref()
            .zip(self.tables.as_ref())
            .expect("entries were needed")
    }
}

impl Catalog {
    /// All of a transcript, with its epoch committed.
    pub async fn whole_span(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<Span> {
        Ok(self.hold(transcript, Need::Positions).await?.whole_span())
    }

    pub async fn page(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        page_query: &PageQuery,
    ) -> Result<PageBuilder> {
        for _ in 0..MAX_READ_ATTEMPTS {
            let span = self.whole_span(transcript).await?;
            let mut page = PageBuilder::new(page_query, &span.epoch, span.positions.end, 0);
            if self.fill(transcript, &span, &mut page).await? {
                return Ok(page);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// A copy of part of the index, so that reading many entries holds up no append.
    pub async fn excerpt(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        entries: Range<u64>,
    ) -> Result<(IndexHeader, IndexTables)> {
        let index_state = self.hold(transcript, Need::IndexTables).await?;
        let (header, tables) = index_state.index();
        Ok((header.clone(), tables.excerpt(entries)))
    }

    pub async fn responses(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
    ) -> Result<Vec<ResponseUsage>> {
        let (catalog, subject, id) = (self.clone(), transcript.clone(), transcript.id().as_str());
        let unloaded = transcript.index_state.read().await.tables.is_none();
        let saved = move || {
            catalog.checkpoints.ledger(
                subject.id(),
                &subject.snapshot().filter(|_| unloaded)?.header.fingerprint,
            )
        };
        Ok(match tokio::task::spawn_blocking(saved).await? {
            Some(ledger) => ledger.responses(id, 0..=u64::MAX).collect(),
            None => self
                .hold(transcript, Need::IndexTables)
                .await?
                .index()
                .1
                .ledger
                .responses(id, 0..=u64::MAX)
                .collect(),
        })
    }

    /// Offers the span's entries until the page is full or has moved past it. False if they are gone.
    pub async fn fill(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        span: &Span,
        page: &mut PageBuilder,
    ) -> Result<bool> {
        for _ in 0..MAX_READ_ATTEMPTS {
            if span.next_in(page).is_none() {
                return Ok(true);
            }
            let index_state = self.hold(transcript, Need::Entries).await?;
            let now = index_state.whole_span();
            if now.epoch != span.epoch || now.positions.end < span.entries().end {
                return Ok(false);
            }
            let tag = transcript.cache_version.get();
            if offer(page, span, index_state.index().1, |n| {
                self.encoded_entries.get((tag, n)).ok_or(())
            })
            .is_ok()
            {
                return Ok(true);
            }
            let (catalog, subject, span, mut draft) =
                (self.clone(), transcript.clone(), span.clone(), page.clone());
            let read = self.read(transcript, index_state, move |renderer, tables| {
                let mut fresh = Vec::new();
                offer(&mut draft, &span, tables, |n| {
                    match catalog.encoded_entries.get((tag, n)) {
                        Some(json) => Ok(json),
                        None => catalog
                            .encode(&subject, renderer, n)
                            .inspect(|json| fresh.push((n, json.clone()))),
                    }
                })?;
                Ok((draft, fresh))
            });
            if let Some((filled, fresh)) = read.await? {
                fresh
                    .into_iter()
                    .for_each(|(n, json)| self.encoded_entries.insert((tag, n), json));
                *page = filled;
                return Ok(true);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// `None` if the file moved or was rewritten. It has then been looked at again.
    pub(super) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        index_state: IndexGuard,
        read: impl FnOnce(&mut Renderer<Records>, &IndexTables) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let subject = transcript.clone();
        self.read_content(transcript, index_state, move |content, _, tables| {
            read(
                &mut Renderer::new(content, subject.format(), tables),
                tables,
            )
        })
        .await
    }

    pub(super) async fn read_content<T: Send + 'static>(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        index_state: IndexGuard,
        read: impl FnOnce(&Records, &IndexHeader, &IndexTables) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let (catalog, subject) = (self.clone(), transcript.clone());
        let attempt = move || {
            let opened = subject
                .open(&catalog.converted)
                .map_err(|refusal| match refusal {
                    OpenError::Missing => io::ErrorKind::UnexpectedEof.into(),
                    OpenError::Unreadable(cause) => cause,
                })?;
            let (header, tables) = index_state.index();
            let found = read(&opened, header, tables)?;
            Ok(header.matches_file(&opened, &opened.stat)?.then_some(found))
        };
        match tokio::task::spawn_blocking(attempt).await? {
            Ok(Some(found)) => Ok(Some(found)),
            Err(cause) if !was_rewritten(&cause) => {
                Err(FileError::unreadable(&transcript.location(), cause).into())
            }
            _ => self.refresh(transcript).await.map(|()| None),
        }
    }

    /// Encodes the entries from `first` on, so that followers who wake together share one encoding.
    pub(super) fn encode_ahead(
        &self,
        transcript: &Transcript,
        header: &IndexHeader,
        tables: &IndexTables,
        file: &Records,
        first: u64,
    ) -> io::Result<()> {
        let (tag, mut renderer) = (
            transcript.cache_version.get(),
            Renderer::new(file, transcript.format(), tables),
        );
        let entries = first..header.facts.total.min(first + ENCODED_AHEAD);
        let encoded: Vec<_> = entries
            .clone()
            .map(|n| self.encode(transcript, &mut renderer, n))
            .collect::<io::Result<_>>()?;
        if header.fingerprint.edges.matches_file(file)? {
            entries
                .zip(encoded)
                .for_each(|(n, json)| self.encoded_entries.insert((tag, n), json));
        }
        Ok(())
    }

    fn encode(
        &self,
        transcript: &Transcript,
        renderer: &mut Renderer<Records>,
        n: u64,
    ) -> io::Result<Arc<RawValue>> {
        let (mut entry, output_file) = renderer.entry_and_output_file(n)?;
        entry.cut = entry
            .cut
            .or_else(|| Some(open_output(transcript, output_file)?.stat.len));
        self.link_subagent(transcript, &mut entry);
        Ok(entry.encode(ENTRY_LIMIT).into())
    }

    pub(super) fn link_subagent(&self, transcript: &Transcript, entry: &mut Entry) {
        if let (EntryType::ToolCall, Some(tool), None) =
            (entry.known_type(), &entry.tool, &entry.subagent)
        {
            entry.subagent = self.started_by(transcript.id(), &tool.id);
        }
    }
}

fn offer<E>(
    page: &mut PageBuilder,
    span: &Span,
    tables: &IndexTables,
    mut encoded: impl FnMut(u64) -> Result<Arc<RawValue>, E>,
) -> Result<(), E> {
    while let Some(n) = span.next_in(page) {
        if page.wants(tables.type_of(n)) {
            page.push(encoded(n)?);
        }
    }
    Ok(())
}
