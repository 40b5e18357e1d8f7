//! Counts a file's non-blank lines, using every core if the file is large.

use std::{io, num::NonZero, ops::Range, thread};

use super::{Limits, ReadAt, is_blank};

/// A thread is started only if it has at least this many reads to do.
const MIN_READS_PER_THREAD: u64 = 16;

/// The number of non-blank lines in a range of bytes. The counts of adjacent ranges can be
/// combined, even if the boundary between them falls inside a line.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LineCount {
    /// Whether there is text before the first newline. `None` if there is no newline.
    first_has_text: Option<bool>,
    /// The number of non-blank lines that have a newline on both sides.
    inner: u64,
    /// Whether there is text after the last newline.
    last_has_text: bool,
}

impl LineCount {
    pub fn of(source: &impl ReadAt, range: Range<u64>, limits: Limits) -> io::Result<Self> {
        let len = range.end - range.start;
        let useful_threads = len / (limits.buffer as u64 * MIN_READS_PER_THREAD);
        if useful_threads < 2 {
            return Self::on_this_thread(source, range, limits);
        }
        // These threads are not from rayon's pool, so that a count never queues behind indexing.
        let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
        let bytes_per_thread = len.div_ceil(useful_threads.min(cores));
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for start in range.clone().step_by(bytes_per_thread as usize) {
                let part = start..range.end.min(start + bytes_per_thread);
                threads.push(scope.spawn(move || Self::on_this_thread(source, part, limits)));
            }
            let mut sum = Self::default();
            for thread in threads {
                sum = sum.followed_by(thread.join().expect("counting does not panic")?);
            }
            Ok(sum)
        })
    }

    fn on_this_thread(source: &impl ReadAt, range: Range<u64>, limits: Limits) -> io::Result<Self> {
        let mut buffer = vec![0; (range.end - range.start).min(limits.buffer as u64) as usize];
        let mut sum = Self::default();
        for offset in range.clone().step_by(limits.buffer) {
            let bytes = &mut buffer[..(range.end - offset).min(limits.buffer as u64) as usize];
            source.fill(bytes, offset)?;
            sum = sum.followed_by(Self::of_bytes(bytes));
        }
        Ok(sum)
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let mut count = Self::default();
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', bytes) {
            let has_text = !is_blank(&bytes[start..newline]);
            match count.first_has_text {
                None => count.first_has_text = Some(has_text),
                Some(_) => count.inner += u64::from(has_text),
            }
            start = newline + 1;
        }
        count.last_has_text = !is_blank(&bytes[start..]);
        count
    }

    /// Combines this count with that of the bytes which directly follow.
    pub fn followed_by(self, next: Self) -> Self {
        match (self.first_has_text, next.first_has_text) {
            (_, None) => Self {
                last_has_text: self.last_has_text || next.last_has_text,
                ..self
            },
            (None, Some(has_text)) => Self {
                first_has_text: Some(self.last_has_text || has_text),
                ..next
            },
            (Some(_), Some(has_text)) => Self {
                first_has_text: self.first_has_text,
                inner: self.inner + u64::from(self.last_has_text || has_text) + next.inner,
                last_has_text: next.last_has_text,
            },
        }
    }

    pub fn total(self) -> u64 {
        u64::from(self.first_has_text == Some(true)) + self.inner + u64::from(self.last_has_text)
    }
}
