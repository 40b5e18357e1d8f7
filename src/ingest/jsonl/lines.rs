//! Reads lines forwards, using a bounded amount of memory however long a line is.

use std::{io, ops::Range};

use super::{EXCERPT_BYTES, Limits, ReadAt, is_blank};

/// A non-blank line.
#[derive(Debug)]
pub(crate) struct Line<'a> {
    /// The line without its ending, or the first bytes of an oversized one.
    pub bytes: &'a [u8],
    /// Whether the line is longer than [`Limits::record`].
    pub oversized: bool,
    /// The line's offsets in the source, including its newline if it has one.
    pub extent: Range<u64>,
    /// Whether the line ends in a newline. If not, it may still be being written.
    pub terminated: bool,
}

/// Reads the non-blank lines in a range of a source.
pub(crate) struct Lines {
    /// The buffer grows to hold one line, but never past `limits.record` plus one read.
    buffer: Vec<u8>,
    /// The part of `buffer` that was read and not yet returned. It begins at the start of a line.
    pending: Range<usize>,
    /// The part of the source that follows `pending`.
    unread: Range<u64>,
    /// The first bytes of the latest oversized line.
    excerpt: Vec<u8>,
    limits: Limits,
}

/// What was found while skipping an oversized line.
struct SkippedLine {
    has_text: bool,
    terminated: bool,
}

impl Lines {
    pub fn new(range: Range<u64>, limits: Limits) -> Self {
        let capacity = (range.end - range.start).min(limits.buffer as u64 * 2) as usize;
        Self {
            buffer: Vec::with_capacity(capacity),
            pending: 0..0,
            unread: range,
            excerpt: Vec::new(),
            limits,
        }
    }

    pub fn next(&mut self, source: &impl ReadAt) -> io::Result<Option<Line<'_>>> {
        while !(self.pending.is_empty() && self.unread.is_empty()) {
            let start = self.position();
            let len = self.buffer_next_line(source)?;
            let line = self.pending.start..self.pending.start + len;
            if len > self.limits.record {
                self.excerpt =
                    self.buffer[line.start..][..self.limits.record.min(EXCERPT_BYTES)].to_vec();
                let SkippedLine {
                    has_text,
                    terminated,
                } = self.skip_line(source)?;
                if has_text {
                    let extent = start..self.position();
                    return Ok(Some(Line {
                        bytes: &self.excerpt,
                        oversized: true,
                        extent,
                        terminated,
                    }));
                }
                continue;
            }
            let terminated = line.end < self.pending.end;
            self.pending.start = line.end + usize::from(terminated);
            if !is_blank(&self.buffer[line.clone()]) {
                let bytes = &self.buffer[line];
                let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
                return Ok(Some(Line {
                    bytes,
                    oversized: false,
                    extent: start..self.position(),
                    terminated,
                }));
            }
        }
        Ok(None)
    }

    /// Returns the offset in the source of the first byte that has not been returned.
    fn position(&self) -> u64 {
        self.unread.start - self.pending.len() as u64
    }

    /// Reads until the next line is complete or is over the limit, and returns its length so far.
    fn buffer_next_line(&mut self, source: &impl ReadAt) -> io::Result<usize> {
        let mut searched = 0;
        loop {
            let unsearched = &self.buffer[self.pending.start + searched..self.pending.end];
            if let Some(newline) = memchr::memchr(b'\n', unsearched) {
                return Ok(searched + newline);
            }
            searched = self.pending.len();
            if searched > self.limits.record || !self.read_more(source)? {
                return Ok(searched);
            }
        }
    }

    /// Discards the current line, reading on to its end.
    fn skip_line(&mut self, source: &impl ReadAt) -> io::Result<SkippedLine> {
        let mut has_text = false;
        loop {
            let bytes = &self.buffer[self.pending.clone()];
            let newline = memchr::memchr(b'\n', bytes);
            has_text = has_text || !is_blank(&bytes[..newline.unwrap_or(bytes.len())]);
            self.pending.start += newline.map_or(bytes.len(), |at| at + 1);
            if newline.is_some() || !self.read_more(source)? {
                return Ok(SkippedLine {
                    has_text,
                    terminated: newline.is_some(),
                });
            }
        }
    }

    /// Moves the pending bytes to the front of the buffer, and reads more after them.
    /// Returns `false` if there was nothing left to read.
    fn read_more(&mut self, source: &impl ReadAt) -> io::Result<bool> {
        let len = (self.unread.end - self.unread.start).min(self.limits.buffer as u64) as usize;
        if self.pending.start > 0 {
            self.buffer.copy_within(self.pending.clone(), 0);
            self.pending = 0..self.pending.len();
        }
        let end = self.pending.end + len;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        source.fill(&mut self.buffer[self.pending.end..end], self.unread.start)?;
        self.pending.end = end;
        self.unread.start += len as u64;
        Ok(len > 0)
    }
}

/// Returns the offset after the first newline in `range`, or the end of `range` if it has none.
pub(crate) fn next_line_start(source: &impl ReadAt, range: Range<u64>) -> io::Result<u64> {
    const READ_BYTES: usize = 8192;
    let mut buffer = [0; READ_BYTES];
    for offset in range.clone().step_by(buffer.len()) {
        let len = (range.end - offset).min(buffer.len() as u64) as usize;
        source.fill(&mut buffer[..len], offset)?;
        if let Some(newline) = memchr::memchr(b'\n', &buffer[..len]) {
            return Ok(offset + newline as u64 + 1);
        }
    }
    Ok(range.end)
}
