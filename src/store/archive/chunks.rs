//! Runs of entries, compressed together, and pages from them.

use std::sync::Arc;

use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    model::{Entry, EntryType, PageBuilder},
    store::db::{Db, Row, Statement},
    support::error::{Code, Result},
};

/// A chunk ends at the first entry past this.
const CHUNK_BYTES: usize = 64 << 10;
const MOST_CHUNKS_AT_ONCE: u64 = 128;

pub(super) struct Chunk {
    pub first: u64,
    pub entries: u64,
    /// Before it was compressed.
    pub bytes: u64,
    pub body: Vec<u8>,
}

pub(super) fn pack(first: u64, lines: Vec<(EntryType, Box<RawValue>)>) -> Vec<Chunk> {
    let (mut chunks, mut text, mut start, end) =
        (Vec::new(), String::new(), first, first + lines.len() as u64);
    for (next, (r#type, json)) in (first + 1..).zip(lines) {
        text.push(char::from(b'0' + r#type as u8));
        text.extend([json.get(), "\n"]);
        if text.len() >= CHUNK_BYTES || next == end {
            let body =
                zstd::bulk::compress(text.as_bytes(), 3).expect("text is compressed in memory");
            chunks.push(Chunk {
                first: start,
                entries: next - start,
                bytes: text.len() as u64,
                body,
            });
            (start, text) = (next, String::new());
        }
    }
    chunks
}

/// The chunks of a feed, or of one edition of a transcript.
pub(super) struct Sequence<'a> {
    pub db: &'a Db,
    pub workspace: &'a str,
    /// A session and its edition's number.
    pub generation: Option<(&'a str, u64)>,
    pub links: &'a [(u64, String)],
}

/// Its first position, and its lines.
pub(super) struct Unpacked(u64, String);

impl Unpacked {
    fn of(row: &Row) -> Result<Self> {
        let text = zstd::decode_all(&row.get::<Vec<u8>>("body")?[..])
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Self(
            row.unsigned("start")?,
            text.ok_or_else(|| Code::Internal.with("Stored entries are corrupt."))?,
        ))
    }

    pub fn entries(&self, from: u64) -> impl Iterator<Item = Result<Entry>> {
        self.1
            .lines()
            .skip(from.saturating_sub(self.0) as usize)
            .map(|line| super::from_json(&line[1..]))
    }
}

impl Sequence<'_> {
    /// From the one at or before `position`, going either way.
    async fn fetch(&self, position: u64, forward: bool, count: u64) -> Result<Vec<Row>> {
        let (column, own) = match self.generation {
            Some(_) => ("first", "workspace = $1 AND session = $4 AND edition = $5"),
            None => ("position", "workspace = $1"),
        };
        let backwards =
            format!("FROM archive_chunks WHERE {own} AND {column} <= $2 ORDER BY {column} DESC");
        let rest = match forward {
            true => format!(
                "FROM archive_chunks WHERE {own} AND {column} >= coalesce((SELECT {column} {backwards} LIMIT 1), $2) ORDER BY {column}"
            ),
            false => backwards,
        };
        let statement =
            Statement::assembled(format!("SELECT {column} AS start, body {rest} LIMIT $3"))
                .bind(self.workspace)
                .bind(position)
                .bind(count);
        self.db
            .rows(
                self.generation
                    .iter()
                    .fold(statement, |statement, (session, generation)| {
                        statement.bind(*session).bind(*generation)
                    }),
            )
            .await
    }

    pub async fn chunks_from(&self, position: u64, count: u64) -> Result<Vec<Unpacked>> {
        self.fetch(position, true, count)
            .await?
            .iter()
            .map(Unpacked::of)
            .collect()
    }

    pub async fn entry(&self, n: u64) -> Result<Option<Entry>> {
        let entry = self
            .chunks_from(n, 1)
            .await?
            .first()
            .and_then(|chunk| chunk.entries(n).next())
            .transpose()?;
        Ok(entry
            .filter(|entry| entry.n == n)
            .map(|entry| self.linked(entry)))
    }

    /// Positions with no chunk were removed, and are passed over.
    pub async fn fill(&self, page: &mut PageBuilder) -> Result<()> {
        let (forward, mut count) = (page.is_forward(), 2);
        while let Some(position) = page.next_position() {
            let rows = self.fetch(position, forward, count).await?;
            let mut bytes = 0;
            for row in &rows {
                let Some(next) = page.next_position() else {
                    return Ok(());
                };
                let Unpacked(start, text) = Unpacked::of(row)?;
                let lines: Vec<_> = text.lines().collect();
                let held = start..start + lines.len() as u64;
                if forward && next < held.start {
                    page.skip_missing(next..held.start);
                } else if !forward && next >= held.end {
                    page.skip_missing(held.end..next + 1);
                }
                while let Some(position) = page
                    .next_position()
                    .filter(|position| held.contains(position))
                {
                    self.offer(page, lines[(position - start) as usize])?;
                }
                bytes += text.len();
            }
            if (rows.len() as u64) < count && page.next_position().is_some() {
                page.skip_missing(0..u64::MAX);
            }
            // What was pushed live lies in many small chunks.
            count = if bytes < CHUNK_BYTES * 4 {
                (count * 4).min(MOST_CHUNKS_AT_ONCE)
            } else {
                4
            };
        }
        Ok(())
    }

    fn offer(&self, page: &mut PageBuilder, line: &str) -> Result<()> {
        let (r#type, json) = (
            EntryType::from_repr(line.as_bytes()[0] - b'0').unwrap_or_default(),
            &line[1..],
        );
        if page.wants(r#type) {
            page.push(
                match r#type == EntryType::ToolCall && !self.links.is_empty() {
                    true => self
                        .linked(super::from_json(json)?)
                        .encode(usize::MAX)
                        .into(),
                    false => Arc::from(super::from_json::<Box<RawValue>>(json)?),
                },
            );
        }
        Ok(())
    }

    fn linked(&self, entry: Entry) -> Entry {
        let call = entry
            .tool
            .as_ref()
            .filter(|_| entry.known_type() == EntryType::ToolCall)
            .map(|tool| xxh3_64(tool.id.as_bytes()));
        let started = self
            .links
            .iter()
            .find(|(key, _)| Some(*key) == call)
            .map(|(_, id)| id.clone());
        Entry {
            subagent: entry.subagent.or(started),
            ..entry
        }
    }
}
