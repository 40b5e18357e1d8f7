//! Reads lines forwards, in a buffer with a bound.

use std::{io, ops::Range};

use super::{EXCERPT_BYTES, Limits, ReadAt, is_blank};

/// A non-blank line.
#[derive(Debug)]
pub(crate) struct Line<'a> {
    /// The line without its ending, or the first bytes of an oversized one.
    pub bytes: &'a [u8],
    pub oversized: bool,
    /// Where it lies in the source, with its newline if it has one.
    pub extent: Range<u64>,
    pub terminated: bool,
}

pub(crate) struct Lines {
    /// Grows to hold one line, but never past `limits.record` and one read.
    buffer: Vec<u8>,
    /// The part of `buffer` that was read and not yet handed out. It starts a line.
    held: Range<usize>,
    /// The part of the source that follows `held`.
    unread: Range<u64>,
    excerpt: Vec<u8>,
    limits: Limits,
}

impl Lines {
    pub fn new(range: Range<u64>, limits: Limits) -> Self {
        let capacity = (range.end - range.start).min(limits.buffer as u64 * 2) as usize;
        Self {
            buffer: Vec::with_capacity(capacity),
            held: 0..0,
            unread: range,
            excerpt: Vec::new(),
            limits,
        }
    }

    pub fn next(&mut self, source: &impl ReadAt) -> io::Result<Option<Line<'_>>> {
        while !(self.held.is_empty() && self.unread.is_empty()) {
            let start = self.position();
            let len = self.hold_a_line(source)?;
            let line = self.held.start..self.held.start + len;
            if len > self.limits.record {
                self.excerpt =
                    self.buffer[line.start..][..self.limits.record.min(EXCERPT_BYTES)].to_vec();
                let (has_text, terminated) = self.skip_line(source)?;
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
            let terminated = line.end < self.held.end;
            self.held.start = line.end + usize::from(terminated);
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

    fn position(&self) -> u64 {
        self.unread.start - self.held.len() as u64
    }

    /// Reads until the next line is whole or past the limit, and gives its length so far.
    fn hold_a_line(&mut self, source: &impl ReadAt) -> io::Result<usize> {
        let mut searched = 0;
        loop {
            let fresh = &self.buffer[self.held.start + searched..self.held.end];
            if let Some(newline) = memchr::memchr(b'\n', fresh) {
                return Ok(searched + newline);
            }
            searched = self.held.len();
            if searched > self.limits.record || !self.read_more(source)? {
                return Ok(searched);
            }
        }
    }

    /// Passes over the rest of the line, and tells whether it held any text and had a newline.
    fn skip_line(&mut self, source: &impl ReadAt) -> io::Result<(bool, bool)> {
        let mut has_text = false;
        loop {
            let bytes = &self.buffer[self.held.clone()];
            let newline = memchr::memchr(b'\n', bytes);
            has_text = has_text || !is_blank(&bytes[..newline.unwrap_or(bytes.len())]);
            self.held.start += newline.map_or(bytes.len(), |at| at + 1);
            if newline.is_some() || !self.read_more(source)? {
                return Ok((has_text, newline.is_some()));
            }
        }
    }

    fn read_more(&mut self, source: &impl ReadAt) -> io::Result<bool> {
        let len = (self.unread.end - self.unread.start).min(self.limits.buffer as u64) as usize;
        if self.held.start > 0 {
            self.buffer.copy_within(self.held.clone(), 0);
            self.held = 0..self.held.len();
        }
        let end = self.held.end + len;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        source.fill(&mut self.buffer[self.held.end..end], self.unread.start)?;
        self.held.end = end;
        self.unread.start += len as u64;
        Ok(len > 0)
    }
}

/// The position after the first newline in `range`, or its end.
pub(crate) fn next_line_start(source: &impl ReadAt, range: Range<u64>) -> io::Result<u64> {
    let mut buffer = [0; 8192];
    for offset in range.clone().step_by(buffer.len()) {
        let len = (range.end - offset).min(buffer.len() as u64) as usize;
        source.fill(&mut buffer[..len], offset)?;
        if let Some(newline) = memchr::memchr(b'\n', &buffer[..len]) {
            return Ok(offset + newline as u64 + 1);
        }
    }
    Ok(range.end)
}
