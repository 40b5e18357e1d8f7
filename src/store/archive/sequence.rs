//! Loads entries by position from the chunks of a transcript or of a workspace's feed.

use std::sync::Arc;

use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    chunks::{CHUNK_BYTES, UnpackedChunk, line_json, line_type},
    json::from_json,
    transcript::ArchivedTranscript,
};
use crate::{
    ingest::harness::asked_edits,
    model::{Entry, EntryType, PageBuilder},
    store::db::{Db, Row, Statement},
    support::error::Result,
};

const CHUNKS_IN_FIRST_READ: u64 = 2;
/// How many chunks a later read takes, if the chunks so far were of full size.
const FULL_CHUNKS_PER_READ: u64 = 4;
/// How much larger each read is than the one before, while the chunks are small.
const READ_GROWTH_FACTOR: u64 = 4;
const MAX_CHUNKS_PER_READ: u64 = 128;

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

/// The ordered entries of a workspace's feed, or of a transcript's current generation.
pub(super) struct Sequence<'a> {
    pub db: &'a Db,
    pub workspace: &'a str,
    /// The transcript to read, or `None` to read the feed.
    pub transcript: Option<&'a ArchivedTranscript>,
}

impl Sequence<'_> {
    /// Returns up to `count` chunks in order, starting with the one that holds `position`.
    pub async fn chunks_from(&self, position: u64, count: u64) -> Result<Vec<UnpackedChunk>> {
        let rows = self.read_rows(position, Direction::Forward, count).await?;
        rows.iter().map(unpack).collect()
    }

    /// Returns entry `n` of the transcript, if it is stored.
    pub async fn entry(&self, n: u64) -> Result<Option<Entry>> {
        let Some(chunk) = self.chunks_from(n, 1).await?.pop() else {
            return Ok(None);
        };
        let entry = chunk.entries_from(n).next().transpose()?;
        Ok(entry
            .filter(|entry| entry.n == n)
            .map(|entry| self.complete(entry)))
    }

    /// Adds entries until the page is complete. Positions whose entries were removed are skipped.
    pub async fn fill(&self, page: &mut PageBuilder) -> Result<()> {
        let direction = if page.is_forward() {
            Direction::Forward
        } else {
            Direction::Backward
        };
        let mut count = CHUNKS_IN_FIRST_READ;
        while let Some(position) = page.next_position() {
            let rows = self.read_rows(position, direction, count).await?;
            let mut bytes = 0;
            for row in &rows {
                let Some(next) = page.next_position() else {
                    return Ok(());
                };
                let chunk = unpack(row)?;
                self.add_chunk(page, &chunk, next, direction)?;
                bytes += chunk.text.len();
            }
            let has_no_more_chunks = (rows.len() as u64) < count;
            if has_no_more_chunks && page.next_position().is_some() {
                page.skip_missing(0..u64::MAX);
            }
            // Entries that were pushed as they happened lie in many small chunks.
            count = if bytes < CHUNK_BYTES * FULL_CHUNKS_PER_READ as usize {
                (count * READ_GROWTH_FACTOR).min(MAX_CHUNKS_PER_READ)
            } else {
                FULL_CHUNKS_PER_READ
            };
        }
        Ok(())
    }

    /// Reads up to `count` chunks, beginning with the last one that starts at or before `position`.
    async fn read_rows(&self, position: u64, direction: Direction, count: u64) -> Result<Vec<Row>> {
        // The `edition` column holds the generation's number.
        let (column, filter) = match self.transcript {
            Some(_) => ("first", "workspace = $1 AND session = $4 AND edition = $5"),
            None => ("position", "workspace = $1"),
        };
        let backward =
            format!("FROM archive_chunks WHERE {filter} AND {column} <= $2 ORDER BY {column} DESC");
        let clauses = match direction {
            Direction::Forward => format!(
                "FROM archive_chunks WHERE {filter}
                 AND {column} >= coalesce((SELECT {column} {backward} LIMIT 1), $2)
                 ORDER BY {column}"
            ),
            Direction::Backward => backward,
        };
        let text = format!("SELECT {column} AS start, body {clauses} LIMIT $3");
        let mut select = Statement::assembled(text)
            .bind(self.workspace)
            .bind(position)
            .bind(count);
        if let Some(transcript) = self.transcript {
            select = select
                .bind(transcript.id())
                .bind(transcript.generation.number);
        }
        self.db.rows(select).await
    }

    /// Adds a chunk's entries to the page, after skipping any gap between `next` and the chunk.
    fn add_chunk(
        &self,
        page: &mut PageBuilder,
        chunk: &UnpackedChunk,
        next: u64,
        direction: Direction,
    ) -> Result<()> {
        let lines: Vec<_> = chunk.text.lines().collect();
        let held = chunk.start..chunk.start + lines.len() as u64;
        match direction {
            Direction::Forward if next < held.start => page.skip_missing(next..held.start),
            Direction::Backward if next >= held.end => page.skip_missing(held.end..next + 1),
            _ => {}
        }
        while let Some(position) = page.next_position()
            && held.contains(&position)
        {
            self.add_line(page, lines[(position - chunk.start) as usize])?;
        }
        Ok(())
    }

    /// Adds one entry if the page wants its type. The stored JSON is used as it is, unless the
    /// entry is a tool call that may need completing.
    pub fn add_line(&self, page: &mut PageBuilder, line: &str) -> Result<()> {
        let r#type = line_type(line);
        if !page.wants(r#type) {
            return Ok(());
        }
        let lacks_edits = || line.contains(r#""kind":"edit""#) && !line.contains(r#""added":"#);
        let may_be_incomplete =
            r#type == EntryType::ToolCall && (!self.call_links().is_empty() || lacks_edits());
        let json: Box<RawValue> = if may_be_incomplete {
            self.complete(from_json(line_json(line))?)
                .encode(usize::MAX)
        } else {
            from_json(line_json(line))?
        };
        page.push(Arc::from(json));
        Ok(())
    }

    fn call_links(&self) -> &[(u64, String)] {
        self.transcript
            .map_or(&[], |transcript| &transcript.metadata.links)
    }

    /// Fills in the subagent that a tool call started, if that was learnt after it was stored, and
    /// the call's edits, if release 0.1.0 stored it.
    pub fn complete(&self, mut entry: Entry) -> Entry {
        if entry.edits.is_empty() {
            entry.edits = asked_edits(&entry);
            entry.resolve_paths(
                self.transcript
                    .and_then(|transcript| transcript.metadata.summary.cwd.as_deref()),
            );
        }
        if entry.subagent.is_none()
            && entry.known_type() == EntryType::ToolCall
            && let Some(tool) = &entry.tool
        {
            let call_hash = xxh3_64(tool.id.as_bytes());
            let link = self
                .call_links()
                .iter()
                .find(|(hash, _)| *hash == call_hash);
            entry.subagent = link.map(|(_, subagent)| subagent.clone());
        }
        entry
    }
}

fn unpack(row: &Row) -> Result<UnpackedChunk> {
    UnpackedChunk::new(row.unsigned("start")?, &row.get::<Vec<u8>>("body")?)
}
