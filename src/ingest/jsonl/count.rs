//! Counts non-blank lines on every core.

use std::{io, num::NonZero, ops::Range, thread};

use super::{Limits, ReadAt, is_blank};

/// A thread is worth starting for this many reads.
const READS_PER_THREAD: u64 = 16;

/// The lines of a run of bytes. Counts of neighbouring runs add up, wherever the seam falls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LineCount {
    /// Whether there is text before the first newline. `None` if there is no newline.
    first: Option<bool>,
    /// Non-blank lines with a newline on both sides.
    inner: u64,
    /// Whether there is text after the last newline.
    last: bool,
}

impl LineCount {
    pub fn of(source: &impl ReadAt, range: Range<u64>, limits: Limits) -> io::Result<Self> {
        let len = range.end - range.start;
        let worthwhile = len / (limits.buffer as u64 * READS_PER_THREAD);
        if worthwhile < 2 {
            return Self::on_this_thread(source, range, limits);
        }
        // Threads of its own, so that a count never queues behind indexing.
        let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
        let share = len.div_ceil(worthwhile.min(cores));
        thread::scope(|scope| {
            let shares = range.clone().step_by(share as usize).map(|start| {
                let part = start..range.end.min(start + share);
                scope.spawn(move || Self::on_this_thread(source, part, limits))
            });
            shares
                .collect::<Vec<_>>()
                .into_iter()
                .try_fold(Self::default(), |sum, share| {
                    Ok(sum.then(share.join().expect("counting does not panic")?))
                })
        })
    }

    fn on_this_thread(source: &impl ReadAt, range: Range<u64>, limits: Limits) -> io::Result<Self> {
        let mut buffer = vec![0; (range.end - range.start).min(limits.buffer as u64) as usize];
        let mut sum = Self::default();
        for offset in range.clone().step_by(limits.buffer) {
            let bytes = &mut buffer[..(range.end - offset).min(limits.buffer as u64) as usize];
            source.fill(bytes, offset)?;
            sum = sum.then(Self::of_bytes(bytes));
        }
        Ok(sum)
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let mut count = Self::default();
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', bytes) {
            let text = !is_blank(&bytes[start..newline]);
            match count.first {
                None => count.first = Some(text),
                Some(_) => count.inner += u64::from(text),
            }
            start = newline + 1;
        }
        count.last = !is_blank(&bytes[start..]);
        count
    }

    /// The count of these bytes followed by `next`'s.
    pub fn then(self, next: Self) -> Self {
        match (self.first, next.first) {
            (_, None) => Self {
                last: self.last || next.last,
                ..self
            },
            (None, Some(text)) => Self {
                first: Some(self.last || text),
                ..next
            },
            (Some(_), Some(text)) => Self {
                first: self.first,
                inner: self.inner + u64::from(self.last || text) + next.inner,
                last: next.last,
            },
        }
    }

    pub fn total(self) -> u64 {
        u64::from(self.first == Some(true)) + self.inner + u64::from(self.last)
    }
}
