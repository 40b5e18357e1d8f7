//! Writes a raw tail's JSON document one piece at a time, so that a large file is never in memory.

use std::{collections::VecDeque, io, ops::Range};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::{counts::LineCounts, head::TailHead, limits::TailLimits, pieces};
use crate::{
    ingest::{
        jsonl::{EXCERPT_BYTES, EdgeHash, Limits, Line, Lines, start_of_last_lines, write_record},
        roots::Location,
        source::Records,
    },
    model::StreamedBody,
    support::memory_budget::{reserve_for_record, retry_while_busy},
};

/// A piece ends with the record that takes it past the size of this many read buffers.
const READS_PER_PIECE: usize = 8;

/// The document's JSON after its last record.
const CLOSING: &[u8] = b"]}";

/// One piece of a document, with the means to write the pieces after it.
pub(super) struct RawTail {
    pub first: Bytes,
    /// `None` if `first` ends the document. That is always so when `TailLimits::bytes` is set.
    pub rest: Option<RemainingRecords>,
}

impl RawTail {
    /// Counts the file's lines, finds where the tail starts, and writes the first piece.
    pub fn read(
        mut head: TailHead,
        location: &Location,
        records: Records,
        counts: &LineCounts,
        limits: TailLimits,
        read_limits: Limits,
    ) -> io::Result<Self> {
        let counted = counts.count(location, &head.harness_session_id, &records, read_limits)?;
        head.total_lines = counted.lines.total();
        head.truncated = limits.records != 0 && limits.records < head.total_lines;
        let mut range = counted.start..counted.edges.len;
        if head.truncated || limits.bytes.is_some() {
            let max_bytes = limits.bytes.map_or(u64::MAX, |bytes| bytes as u64);
            range.start = start_of_last_lines(
                &records,
                range.clone(),
                limits.records,
                max_bytes,
                read_limits,
            )?;
        }

        let piece_bytes = read_limits.buffer * READS_PER_PIECE;
        let capacity = (range.end - range.start).min(piece_bytes as u64) as usize;
        // A longer line is set aside, to be read once there is memory for it.
        let inline_bytes = piece_bytes
            .max(EXCERPT_BYTES)
            .max(limits.bytes.map_or(0, |bytes| bytes * 2));
        let inline_limits = Limits {
            record: read_limits.record.min(inline_bytes),
            ..read_limits
        };
        let remaining = RemainingRecords {
            file: records,
            edges: counted.edges,
            lines: Lines::new(range, inline_limits),
            read_limits,
            long_line: None,
            piece_bytes,
            needs_comma: false,
        };
        if let Some(max_bytes) = limits.bytes {
            return remaining.into_bounded_document(head, max_bytes);
        }
        let opening = head.opening();
        let mut first = pieces::take_buffer(opening.len() + capacity + CLOSING.len());
        first.extend_from_slice(&opening);
        remaining.write_piece(first)
    }
}

impl From<RawTail> for StreamedBody {
    fn from(tail: RawTail) -> Self {
        Self {
            first: tail.first,
            rest: tail.rest.map(|rest| rest.into_stream().boxed()),
        }
    }
}

/// The records that are still to be sent.
pub(super) struct RemainingRecords {
    file: Records,
    /// The hash that was taken when the file's lines were counted.
    edges: EdgeHash,
    lines: Lines,
    read_limits: Limits,
    /// The extent of a line that was too long for `lines`, and that is the whole of the next piece.
    long_line: Option<Range<u64>>,
    piece_bytes: usize,
    needs_comma: bool,
}

impl RemainingRecords {
    /// Appends records to `piece` until it is full or the document ends.
    pub fn write_piece(mut self, mut piece: Vec<u8>) -> io::Result<RawTail> {
        let finished = loop {
            if let Some(extent) = self.long_line.take() {
                piece.reserve_exact((extent.end - extent.start) as usize);
                let mut lines = Lines::new(extent, self.read_limits);
                let line = lines
                    .next(&self.file)?
                    .ok_or(io::ErrorKind::UnexpectedEof)?;
                write_record(&line, &mut piece);
                break false;
            }
            let Some(line) = self.lines.next(&self.file)? else {
                break true;
            };
            if self.needs_comma {
                piece.push(b',');
            }
            self.needs_comma = true;
            if is_long_record(&line, self.read_limits) {
                self.long_line = Some(line.extent);
                break false;
            }
            write_record(&line, &mut piece);
            if piece.len() >= self.piece_bytes {
                break false;
            }
        };
        self.check_not_rewritten()?;
        if finished {
            piece.extend_from_slice(CLOSING);
        }
        Ok(RawTail {
            first: pieces::into_bytes(piece),
            rest: (!finished).then_some(self),
        })
    }

    /// Writes the whole document as one piece, with the newest records that fit in `max_bytes`.
    fn into_bounded_document(
        mut self,
        mut head: TailHead,
        max_bytes: usize,
    ) -> io::Result<RawTail> {
        // Measure the head with `false`, which takes one byte more than `true`.
        head.truncated = false;
        let max_record_bytes = max_bytes.saturating_sub(head.opening().len() + CLOSING.len());
        let mut records = VecDeque::new();
        // This counts one comma for each record.
        let mut record_bytes = 0;
        while let Some(line) = self.lines.next(&self.file)? {
            // Such a record cannot fit, and the document has no gaps.
            if is_long_record(&line, self.read_limits) {
                records.clear();
                record_bytes = 0;
                continue;
            }
            let mut record = Vec::new();
            write_record(&line, &mut record);
            record_bytes += record.len() + 1;
            records.push_back(record);
            while record_bytes > max_record_bytes {
                record_bytes -= records.pop_front().map_or(0, |oldest| oldest.len() + 1);
            }
        }
        self.check_not_rewritten()?;
        head.truncated = (records.len() as u64) < head.total_lines;
        let entries = records.make_contiguous().join(&b',');
        let document = [&head.opening(), &entries, CLOSING].concat();
        Ok(RawTail {
            first: document.into(),
            rest: None,
        })
    }

    /// Fails if the file no longer holds the bytes whose lines were counted.
    fn check_not_rewritten(&self) -> io::Result<()> {
        if self.edges.matches_file(&self.file)? {
            Ok(())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    /// Streams the remaining pieces. The stream ends with an error if the file is truncated or
    /// rewritten, so that a document never mixes two versions of a file.
    fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> {
        stream::try_unfold(Some(self), |rest| async {
            let Some(rest) = rest else { return Ok(None) };
            let long_bytes = rest
                .long_line
                .as_ref()
                .map_or(0, |line| line.end - line.start);
            let reservation = retry_while_busy(|| reserve_for_record(long_bytes as usize)).await;
            let reservation = reservation.map_err(io::Error::other)?;
            let write = move || {
                let piece = pieces::take_buffer(rest.piece_bytes);
                let tail = rest.write_piece(piece)?;
                Ok(Some((reservation.attach_to(tail.first), tail.rest)))
            };
            tokio::task::spawn_blocking(write).await?
        })
    }
}

/// Returns whether a line was skipped for its length, although it is within the limit on a record.
fn is_long_record(line: &Line, limits: Limits) -> bool {
    let bytes = line.extent.end - line.extent.start - u64::from(line.terminated);
    line.oversized && bytes <= limits.record as u64
}
