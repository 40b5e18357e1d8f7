//! The stored form of entries. A chunk is a run of consecutive entries, compressed with Zstandard.
//!
//! Inside a chunk, each entry is one line: a digit for its type, followed by its JSON. The digit
//! lets a page filter entries by type without parsing them.

use serde_json::value::RawValue;

use super::{error::ArchiveError, json::from_json};
use crate::{
    model::{Entry, EntryType},
    support::{error::Result, time::Time},
};

/// A chunk ends with the entry that takes its text to this size.
pub(super) const CHUNK_BYTES: usize = 64 << 10;
const COMPRESSION_LEVEL: i32 = 3;

pub(super) struct ChunkEntry {
    pub r#type: EntryType,
    pub time: Option<Time>,
    pub json: Box<RawValue>,
}

pub(super) struct Chunk {
    /// The number of the chunk's first entry.
    pub first: u64,
    pub entries: u64,
    /// The size of the text before it was compressed.
    pub bytes: u64,
    /// The earliest and the latest time of any entry.
    pub times: Option<(Time, Time)>,
    pub body: Vec<u8>,
}

/// Splits entries, which are numbered from `first`, into chunks.
pub(super) fn pack(first: u64, entries: Vec<ChunkEntry>) -> Vec<Chunk> {
    let end = first + entries.len() as u64;
    let mut chunks = Vec::new();
    let mut text = String::new();
    let mut start = first;
    let mut times: Option<(Time, Time)> = None;
    for (next, entry) in (first + 1..).zip(entries) {
        text.push(char::from(b'0' + entry.r#type as u8));
        text.extend([entry.json.get(), "\n"]);
        if let Some(time) = entry.time {
            let (earliest, latest) = times.unwrap_or((time, time));
            times = Some((earliest.min(time), latest.max(time)));
        }
        if text.len() >= CHUNK_BYTES || next == end {
            let body = zstd::bulk::compress(text.as_bytes(), COMPRESSION_LEVEL)
                .expect("text is compressed in memory");
            chunks.push(Chunk {
                first: start,
                entries: next - start,
                bytes: text.len() as u64,
                times: times.take(),
                body,
            });
            start = next;
            text.clear();
        }
    }
    chunks
}

pub(super) struct UnpackedChunk {
    /// The position of the first entry, in its transcript or in the feed.
    pub start: u64,
    pub text: String,
}

impl UnpackedChunk {
    pub fn new(start: u64, body: &[u8]) -> Result<Self> {
        let bytes = zstd::decode_all(body).map_err(|_| ArchiveError::CorruptChunk)?;
        let text = String::from_utf8(bytes).map_err(|_| ArchiveError::CorruptChunk)?;
        Ok(Self { start, text })
    }

    /// Parses the chunk's entries, leaving out any before `position`.
    pub fn entries_from(&self, position: u64) -> impl Iterator<Item = Result<Entry>> {
        let skipped = position.saturating_sub(self.start) as usize;
        self.text
            .lines()
            .skip(skipped)
            .map(|line| from_json(line_json(line)))
    }
}

pub(super) fn line_type(line: &str) -> EntryType {
    EntryType::from_repr(line.as_bytes()[0] - b'0').unwrap_or_default()
}

pub(super) fn line_json(line: &str) -> &str {
    &line[1..]
}
