//! Reads a transcript a page at a time, and streams it as a document.

use std::{cmp::Reverse, collections::HashSet, io, ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::{
    ExportFormat, atif, html, markdown,
    pairing::{Item, Pairing},
};
use crate::{
    model::{
        Anchor, EncodedEntry, Entry, Image, ListQuery, PageQuery, Reader, StreamedBody, Summary,
        Target, sanitized_json,
    },
    support::{
        error::{Code, Failure, Result},
        memory_budget::{Reservation, retry_while_busy},
    },
};

const SUBAGENTS_PER_READ: usize = 1000;
const MAX_IMAGES_PER_ENTRY: u32 = 20;
/// A chunk of the document is sent once it has reached this size.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("The transcript changed while it was exported.")]
struct TranscriptChanged;

impl Failure for TranscriptChanged {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ExportOptions {
    pub format: ExportFormat,
    /// Whether the transcripts of its subagents, at any depth, follow the transcript's own entries.
    pub with_subagents: bool,
}

/// Returns a document with the entries that the transcript has now, at their full length. The
/// stream fails if the file is rewritten before the document is complete.
pub(crate) async fn export(
    reader: Arc<dyn Reader>,
    id: &str,
    options: ExportOptions,
) -> Result<StreamedBody> {
    let format = options.format;
    if options.with_subagents && format == ExportFormat::Atif {
        let message = "An ATIF document has one transcript; export each subagent by its id.";
        return Err(Code::BadRequest.with(message).for_field("subagents"));
    }
    let summary = reader.summary(id).await?;
    let end = reader
        .page(&Target::Transcript(id.into()), &PageQuery::at(Anchor::End))
        .await?;
    tracing::debug!(
        transcript = id,
        format = format.name(),
        entries = end.total,
        "exporting"
    );
    let header = match format {
        ExportFormat::Markdown => markdown::header(&summary),
        ExportFormat::Html => html::header(&summary),
        ExportFormat::Jsonl => String::new(),
        ExportFormat::Atif => atif::header(&summary),
    };
    let mut subagents = Vec::new();
    if options.with_subagents {
        subagents = list_subagents(&*reader, id).await?;
    }
    let exporter = Exporter {
        reader,
        subagents: subagents.into_iter(),
        anchor_prefix: String::new(),
        summary,
        format,
        epoch: end.epoch,
        unread: 0..end.total,
        page_entries: Vec::new().into_iter(),
        pairing: Pairing::default(),
        atif_steps: atif::StepWriter::default(),
        is_complete: false,
        reservation: Reservation::default(),
    };
    let chunks = stream::try_unfold(exporter, |mut exporter| async move {
        let chunk = exporter.next_chunk().await.map_err(io::Error::other)?;
        io::Result::Ok(chunk.map(|chunk| (chunk, exporter)))
    });
    Ok(StreamedBody {
        first: header.into(),
        rest: Some(chunks.boxed()),
    })
}

/// Lists the subagents at any depth, each after its parent and after its older siblings' own.
async fn list_subagents(reader: &dyn Reader, id: &str) -> Result<Vec<Summary>> {
    let mut listed = Vec::new();
    // Files can name each other as parents, so each is listed only once.
    let mut seen = HashSet::from([id.to_owned()]);
    let mut pending = list_children(reader, id).await?;
    while let Some(subagent) = pending.pop() {
        if !seen.insert(subagent.id.clone()) {
            continue;
        }
        if !subagent.subagents.is_empty() {
            pending.extend(list_children(reader, &subagent.id).await?);
        }
        listed.push(subagent);
    }
    Ok(listed)
}

/// Lists a transcript's own subagents, with the one that started last first.
async fn list_children(reader: &dyn Reader, id: &str) -> Result<Vec<Summary>> {
    let mut query = ListQuery {
        parent: Some(id.into()),
        limit: SUBAGENTS_PER_READ,
        ..ListQuery::default()
    };
    let mut children = Vec::new();
    loop {
        let listing = reader.list(&query).await?;
        if listing.indexing {
            return Err(Code::Unavailable.with("Not every subagent may have been found yet, because the files are still being indexed; try again."));
        }
        children.extend(listing.transcripts);
        let Some(next) = listing.next else {
            children.sort_by_key(|child| Reverse(child.started));
            return Ok(children);
        };
        query.after = Some(next.parse()?);
    }
}

struct Exporter {
    reader: Arc<dyn Reader>,
    /// The subagents that are still to be written.
    subagents: std::vec::IntoIter<Summary>,
    /// This goes before an entry's number in its HTML id. It is empty for the first transcript.
    anchor_prefix: String,
    /// The transcript that is being written.
    summary: Summary,
    format: ExportFormat,
    /// The transcript's epoch when the export began.
    epoch: String,
    /// The positions that have not been requested from the reader yet.
    unread: Range<u64>,
    /// The entries that are left of the page that was read last.
    page_entries: std::vec::IntoIter<EncodedEntry>,
    pairing: Pairing,
    atif_steps: atif::StepWriter,
    is_complete: bool,
    /// The memory for the large record that was read last. It goes with the next chunk.
    reservation: Reservation,
}

impl Exporter {
    /// Returns the next part of the document, or `None` after the last.
    async fn next_chunk(&mut self) -> Result<Option<Bytes>> {
        if self.is_complete {
            return Ok(None);
        }
        let mut chunk = String::new();
        while (chunk.len() < CHUNK_BYTES || self.pairing.is_full()) && !self.is_complete {
            self.advance(&mut chunk).await?;
        }
        Ok(Some(std::mem::take(&mut self.reservation).attach_to(chunk)))
    }

    /// Does one piece of work: it writes an item, takes an entry, reads a page, or ends the
    /// document.
    async fn advance(&mut self, out: &mut String) -> Result<()> {
        if let Some(item) = self.pairing.pop_ready() {
            self.write_item(item, out).await?;
        } else if let Some(encoded) = self.page_entries.next() {
            let entry = self.full_entry(&encoded).await?;
            match self.format {
                ExportFormat::Jsonl => append_line(out, entry),
                _ => self.pairing.add(entry),
            }
        } else if !self.unread.is_empty() {
            self.read_page().await?;
        } else if let Some(item) = self.pairing.pop_oldest() {
            // Every entry has been read, so a call that still has no result will not get one.
            self.write_item(item, out).await?;
        } else if let Some(subagent) = self.subagents.next() {
            self.begin_subagent(subagent, out).await?;
        } else {
            self.write_footer(out);
            self.is_complete = true;
        }
        Ok(())
    }

    async fn begin_subagent(&mut self, subagent: Summary, out: &mut String) -> Result<()> {
        let target = Target::Transcript(subagent.id.clone());
        let end = self
            .reader
            .page(&target, &PageQuery::at(Anchor::End))
            .await?;
        match self.format {
            ExportFormat::Markdown => *out += &markdown::subagent_header(&subagent),
            ExportFormat::Html => *out += &html::subagent_header(&subagent),
            // Each line of JSONL names its own transcript.
            ExportFormat::Jsonl | ExportFormat::Atif => {}
        }
        self.anchor_prefix = format!("{}-", subagent.id);
        self.summary = subagent;
        self.epoch = end.epoch;
        self.unread = 0..end.total;
        Ok(())
    }

    async fn write_item(&mut self, item: Item, out: &mut String) -> Result<()> {
        match self.format {
            ExportFormat::Markdown => markdown::write_item(&item, out),
            ExportFormat::Html => {
                let images = self
                    .images(item.result.as_ref().unwrap_or(&item.entry))
                    .await?;
                html::write_item(&item, &images, &self.anchor_prefix, out);
            }
            ExportFormat::Atif => self.atif_steps.add(item, out),
            // JSONL entries are written as they are read, and never become items.
            ExportFormat::Jsonl => {}
        }
        Ok(())
    }

    fn write_footer(&mut self, out: &mut String) {
        match self.format {
            ExportFormat::Html => *out += html::FOOTER,
            ExportFormat::Atif => self.atif_steps.finish(&self.summary, out),
            ExportFormat::Markdown | ExportFormat::Jsonl => {}
        }
    }

    async fn read_page(&mut self) -> Result<()> {
        let query = PageQuery {
            limit: Some(self.unread.end - self.unread.start),
            epoch: Some(self.epoch.clone()),
            ..PageQuery::at(Anchor::Since(self.unread.start))
        };
        let target = Target::Transcript(self.summary.id.clone());
        let page = self.reader.page(&target, &query).await?;
        if page.reset || page.cursor <= self.unread.start {
            return Err(TranscriptChanged.into());
        }
        self.unread.start = page.cursor;
        self.page_entries = page.lines.into_iter();
        Ok(())
    }

    /// Decodes an entry of a page, and requests all of it if the page had it shortened.
    async fn full_entry(&mut self, encoded: &EncodedEntry) -> Result<Entry> {
        let entry: Entry =
            serde_json::from_str(encoded.json.get()).map_err(|_| TranscriptChanged)?;
        if entry.cut.is_none() {
            return Ok(entry);
        }
        self.reservation = Reservation::default();
        match retry_while_busy(|| self.reader.entry(&self.summary.id, entry.n)).await {
            Ok(full) => {
                self.reservation = full.reservation;
                Ok(full.value)
            }
            // If the entry is too large to get in full, the shortened one is used, which says so.
            Err(error) if error.code == Code::BadGateway => Ok(entry),
            Err(error) => Err(error),
        }
    }

    async fn images(&mut self, entry: &Entry) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        for index in 0..entry.images.min(MAX_IMAGES_PER_ENTRY) {
            self.reservation = Reservation::default();
            match retry_while_busy(|| self.reader.image(&self.summary.id, entry.n, index.into()))
                .await
            {
                Ok(image) => {
                    self.reservation = image.reservation;
                    images.push(image.value);
                }
                Err(error) if matches!(error.code, Code::Unavailable | Code::Internal) => {
                    return Err(error);
                }
                // An image that is never served is left out. The item's notes still count it.
                Err(_) => {}
            }
        }
        Ok(images)
    }
}

/// Appends an entry as a line of JSON. A large one is never in memory more than twice.
fn append_line(out: &mut String, entry: Entry) {
    let mut line = sanitized_json(&entry);
    drop(entry);
    line.push('\n');
    if line.len() > out.len() {
        line.insert_str(0, out);
        *out = line;
    } else {
        *out += &line;
    }
}
