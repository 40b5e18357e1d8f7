//! A transcript as a document, written a page at a time from any reader.

mod atif;
mod html;
mod markdown;
mod pairing;
mod showing;

use std::{io, str::FromStr, sync::Arc};

use futures_util::{StreamExt, stream};
use pairing::{Item, Pairing};

use super::{
    Anchor, Entry, Image, PageQuery, Reader, StreamedBody, Summary, Target, sanitized_json,
};
use crate::support::error::{Code, Error, Result};

/// Of one entry.
const IMAGES_SHOWN: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq, utoipa::ToSchema)]
#[schema(rename_all = "snake_case")]
pub(crate) enum ExportFormat {
    Markdown,
    Html,
    Jsonl,
    Atif,
}

impl ExportFormat {
    const ALL: [Self; 4] = [Self::Markdown, Self::Html, Self::Jsonl, Self::Atif];

    pub fn name(self) -> &'static str {
        ["markdown", "html", "jsonl", "atif"][self as usize]
    }

    pub fn extension(self) -> &'static str {
        ["md", "html", "jsonl", "atif.json"][self as usize]
    }

    pub fn media_type(self) -> &'static str {
        [
            "text/markdown; charset=utf-8",
            "text/html; charset=utf-8",
            "application/x-ndjson",
            "application/json",
        ][self as usize]
    }
}

impl FromStr for ExportFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|format| format.name() == text);
        known.ok_or_else(|| Code::BadRequest.with("Give markdown, html, jsonl or atif."))
    }
}

/// It holds the entries that there are now, uncut. It fails if the file is rewritten meanwhile.
pub(crate) async fn export(
    reader: Arc<dyn Reader>,
    id: &str,
    format: ExportFormat,
) -> Result<StreamedBody> {
    let summary = reader.summary(id).await?;
    let end = reader
        .page(&Target::Transcript(id.into()), &PageQuery::at(Anchor::End))
        .await?;
    let first = match format {
        ExportFormat::Markdown => markdown::opening(&summary),
        ExportFormat::Html => html::opening(&summary),
        ExportFormat::Jsonl => String::new(),
        ExportFormat::Atif => atif::opening(&summary),
    };
    let (entries, pairing, steps) = Default::default();
    let export = Export {
        reader,
        summary,
        format,
        epoch: end.epoch,
        unread: 0..end.total,
        entries,
        pairing,
        steps,
    };
    let rest = stream::try_unfold(Some(export), |export| async {
        let Some(mut export) = export else {
            return Ok(None);
        };
        let mut piece = String::new();
        while piece.len() < 64 << 10 {
            if !export
                .write_next(&mut piece)
                .await
                .map_err(io::Error::other)?
            {
                return Ok(Some((piece.into(), None)));
            }
        }
        Ok(Some((piece.into(), Some(export))))
    });
    Ok(StreamedBody {
        first: first.into(),
        rest: Some(rest.boxed()),
    })
}

struct Export {
    reader: Arc<dyn Reader>,
    summary: Summary,
    format: ExportFormat,
    epoch: String,
    unread: std::ops::Range<u64>,
    entries: std::vec::IntoIter<super::EncodedEntry>,
    pairing: Pairing,
    steps: atif::Steps,
}

impl Export {
    /// False once the document is complete.
    async fn write_next(&mut self, out: &mut String) -> Result<bool> {
        let is_over = self.unread.is_empty() && self.entries.len() == 0;
        if let Some(item) = self.pairing.take(is_over) {
            match self.format {
                ExportFormat::Html => html::item(
                    &item,
                    &self
                        .images(item.result.as_ref().unwrap_or(&item.entry))
                        .await,
                    out,
                ),
                ExportFormat::Atif => self.steps.add(item, out),
                _ => markdown::item(&item, out),
            }
        } else if is_over {
            match self.format {
                ExportFormat::Html => *out += html::CLOSING,
                ExportFormat::Atif => self.steps.close(&self.summary, out),
                _ => {}
            }
            return Ok(false);
        } else if let Some(entry) = self.next_entry().await? {
            match self.format {
                ExportFormat::Jsonl => out.extend([&sanitized_json(&entry), "\n"]),
                _ => self.pairing.add(entry),
            }
        }
        Ok(true)
    }

    async fn next_entry(&mut self) -> Result<Option<Entry>> {
        let (id, changed) = (&self.summary.id, || {
            Code::Unavailable.with("The transcript changed while it was exported.")
        });
        let Some(line) = self.entries.next() else {
            let limit = Some(self.unread.end - self.unread.start);
            let page_query = PageQuery {
                limit,
                epoch: Some(self.epoch.clone()),
                ..PageQuery::at(Anchor::Since(self.unread.start))
            };
            let page = self
                .reader
                .page(&Target::Transcript(id.clone()), &page_query)
                .await?;
            if page.reset || page.cursor <= self.unread.start {
                return Err(changed());
            }
            (self.unread.start, self.entries) = (page.cursor, page.lines.into_iter());
            return Ok(None);
        };
        let entry: Entry = serde_json::from_str(line.json.get()).map_err(|_| changed())?;
        // One that is too large to be had whole goes on saying that it was cut.
        Ok(Some(if entry.cut.is_some() {
            self.reader.entry(id, entry.n).await.unwrap_or(entry)
        } else {
            entry
        }))
    }

    async fn images(&self, entry: &Entry) -> Vec<Image> {
        let mut images = Vec::new();
        for index in 0..entry.images.min(IMAGES_SHOWN) {
            images.extend(
                self.reader
                    .image(&self.summary.id, entry.n, index.into())
                    .await,
            );
        }
        images
    }
}
