//! Parses a range of a file into record outlines, using every core if the range is long.

use std::{collections::BTreeMap, io, ops::Range};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    RecordParser,
    outline::{Outline, RecordContext},
};
use crate::ingest::jsonl::{
    DigestingReader, Limits, Line, Lines, Piece, ReadAt, next_line_start, salvage,
};

/// A chunk, which one thread parses, is about this many read buffers long.
const READS_PER_CHUNK: u64 = 4;
/// A range of up to this many chunks is parsed on the caller's thread, so that a small append
/// never queues in the thread pool behind a large file.
const MAX_SERIAL_CHUNKS: u64 = 8;
/// A batch has at most this many chunks. Other work gets a turn in the thread pool between batches.
const CHUNKS_PER_BATCH: usize = 256;
/// A batch ends early once this many parsed chunks are waiting to be emitted, which bounds memory.
const MAX_WAITING_CHUNKS: usize = 48;

/// A chunk may buffer one item for this many of its bytes. An outline is larger than a short line,
/// so a file of tiny lines would otherwise take many times its size in memory.
const BYTES_PER_BUFFERED_ITEM: u64 = 128;
/// The lowest limit on a chunk's buffered items, for when the read buffer is very small.
const MIN_ITEM_LIMIT: u64 = 4;
const INITIAL_ITEM_CAPACITY: usize = 256;

/// Something that a scan found, with its byte range in the file.
#[expect(clippy::large_enum_variant, reason = "nearly every item is a record")]
pub(super) enum Item {
    Record(Range<u64>, Outline),
    /// Bytes that are not a record.
    Damage {
        extent: Range<u64>,
        /// A line can hold several damaged pieces, but counts as one damaged line.
        first_in_line: bool,
    },
}

pub(super) struct Scanned {
    /// Where the next scan starts. It is before the range's end if the last line is unfinished.
    pub end: u64,
    /// The digest of the bytes from the start of the range to `end`.
    pub digest: u64,
}

struct ParsedChunk {
    range: Range<u64>,
    /// If this reached the item limit it may be incomplete, and the chunk is parsed again.
    items: Vec<Item>,
    scanned: Scanned,
}

/// Where a parallel scan's items go, and how far they have got.
struct Output<Emit> {
    emit: Emit,
    /// The start of the first chunk that has not been emitted.
    next_start: u64,
    total: Scanned,
}

/// Passes the items in `range` to `emit`, in file order and one or more at a time.
pub(super) fn scan(
    file: &impl ReadAt,
    range: Range<u64>,
    parser: RecordParser,
    limits: Limits,
    mut emit: impl FnMut(&mut [Item]) + Send,
) -> io::Result<Scanned> {
    let chunk_bytes = limits.buffer as u64 * READS_PER_CHUNK;
    if range.end - range.start <= chunk_bytes * MAX_SERIAL_CHUNKS {
        scan_serially(file, range, parser, limits, |item| emit(&mut [item]))
    } else {
        scan_in_parallel(file, range, chunk_bytes, parser, limits, emit)
    }
}

/// Each thread parses a chunk, and then emits the chunks that are next in order, unless another
/// thread is doing so.
fn scan_in_parallel(
    file: &impl ReadAt,
    range: Range<u64>,
    chunk_bytes: u64,
    parser: RecordParser,
    limits: Limits,
    emit: impl FnMut(&mut [Item]) + Send,
) -> io::Result<Scanned> {
    let item_limit = (chunk_bytes / BYTES_PER_BUFFERED_ITEM).max(MIN_ITEM_LIMIT) as usize;
    // The key is where a chunk starts.
    let parsed = Mutex::new(BTreeMap::new());
    let parse_chunk = |range: Range<u64>| {
        let mut items = Vec::with_capacity(INITIAL_ITEM_CAPACITY);
        let scanned = scan_serially(file, range.clone(), parser, limits, |item| {
            if items.len() < item_limit {
                items.push(item)
            }
        })?;
        let start = range.start;
        let chunk = ParsedChunk {
            range,
            items,
            scanned,
        };
        parsed.lock().insert(start, chunk);
        io::Result::Ok(())
    };

    let output = Mutex::new(Output {
        emit,
        next_start: range.start,
        total: Scanned {
            end: range.start,
            digest: 0,
        },
    });
    let take_parsed = |start| parsed.lock().remove(&start);
    let emit_next_chunks = || {
        let Some(mut output) = output.try_lock() else {
            return Ok(());
        };
        while let Some(mut chunk) = take_parsed(output.next_start) {
            output.next_start = chunk.range.end;
            output.total.end = chunk.scanned.end;
            output.total.digest = output.total.digest.wrapping_add(chunk.scanned.digest);
            let emit = &mut output.emit;
            if chunk.items.len() < item_limit {
                emit(&mut chunk.items);
            } else {
                scan_serially(file, chunk.range, parser, limits, |item| emit(&mut [item]))?;
            }
        }
        io::Result::Ok(())
    };

    let mut remaining = range;
    while !remaining.is_empty() {
        let next_chunk = || {
            let has_room = parsed.lock().len() < MAX_WAITING_CHUNKS;
            (has_room && !remaining.is_empty())
                .then(|| split_off_chunk(file, &mut remaining, chunk_bytes))
        };
        std::iter::from_fn(next_chunk)
            .take(CHUNKS_PER_BATCH)
            .par_bridge()
            .try_for_each(|chunk| parse_chunk(chunk?).and_then(|()| emit_next_chunks()))?;
        // The last chunks may have been parsed just as the emitting thread was giving up.
        emit_next_chunks()?;
    }
    Ok(output.into_inner().total)
}

/// Takes one chunk from the start of `remaining`. No line is split between chunks.
fn split_off_chunk(
    file: &impl ReadAt,
    remaining: &mut Range<u64>,
    chunk_bytes: u64,
) -> io::Result<Range<u64>> {
    let earliest_end = (remaining.start + chunk_bytes).min(remaining.end);
    let end = next_line_start(file, earliest_end..remaining.end)?;
    Ok(std::mem::replace(&mut remaining.start, end)..end)
}

fn scan_serially(
    file: &impl ReadAt,
    range: Range<u64>,
    parser: RecordParser,
    limits: Limits,
    mut emit: impl FnMut(Item),
) -> io::Result<Scanned> {
    let mut lines = Lines::new(range.clone(), limits);
    let file = DigestingReader::new(file, range.start);
    let mut end = range.end;
    let mut latest_context = RecordContext::default();
    while let Some(line) = lines.next(&file)? {
        if !line.oversized
            && let Some(outline) = Outline::parse(line.bytes, parser, &mut latest_context)
        {
            let start = line.extent.start;
            emit(Item::Record(
                start..start + line.bytes.len() as u64,
                outline,
            ));
            continue;
        }
        // The harness may still be writing this line, so it is left for the next scan.
        if !line.terminated && has_damage(&line, parser) {
            end = line.extent.start;
            break;
        }
        salvage_line(&line, parser, &mut emit);
    }
    Ok(Scanned {
        end,
        digest: file.finish(end)?,
    })
}

fn has_damage(line: &Line, parser: RecordParser) -> bool {
    let mut found = false;
    salvage_line(line, parser, |item| {
        found |= matches!(item, Item::Damage { .. })
    });
    found
}

/// Splits a line that is not exactly one record into whole records and damaged pieces.
fn salvage_line(line: &Line, parser: RecordParser, mut emit: impl FnMut(Item)) {
    let start = line.extent.start;
    if line.oversized {
        emit(Item::Damage {
            extent: start..start + line.bytes.len() as u64,
            first_in_line: true,
        });
        return;
    }
    let is_record = |bytes: &[u8], could_be_nested| parser.is_record(bytes, could_be_nested);
    let mut first_in_line = true;
    salvage(line.bytes, is_record, |piece| {
        let (outline, in_line) = match piece {
            Piece::Record(in_line) => {
                let bytes = &line.bytes[in_line.clone()];
                (
                    Outline::parse(bytes, parser, &mut RecordContext::default()),
                    in_line,
                )
            }
            Piece::Damage(in_line) => (None, in_line),
        };
        let extent = start + in_line.start as u64..start + in_line.end as u64;
        match outline {
            Some(outline) => emit(Item::Record(extent, outline)),
            None => {
                emit(Item::Damage {
                    extent,
                    first_in_line,
                });
                first_in_line = false;
            }
        }
    });
}
