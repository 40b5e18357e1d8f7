//! Remembers each transcript's line count, so that only appended bytes have to be counted.

use std::{collections::HashMap, io, sync::Arc};

use parking_lot::Mutex;

use crate::ingest::{
    jsonl::{EdgeHash, Limits, LineCount, text_start},
    roots::{FileStat, Location},
    source::Records,
};

#[derive(Clone, Copy, Default)]
pub(super) struct CountedLines {
    stat: FileStat,
    /// A hash of the bytes that were counted, which shows whether they were rewritten since.
    pub edges: EdgeHash,
    /// The offset of the first line. The count covers the bytes from here to `edges.len`.
    pub start: u64,
    pub lines: LineCount,
}

#[derive(Default)]
pub(super) struct LineCounts(Mutex<HashMap<FileAndSession, Arc<Mutex<CountedLines>>>>);

/// One database holds many sessions.
type FileAndSession = (Location, String);

impl LineCounts {
    /// Counts the file's lines. It fails with `UnexpectedEof` if the file is rewritten meanwhile.
    pub fn count(
        &self,
        location: &Location,
        session: &str,
        file: &Records,
        limits: Limits,
    ) -> io::Result<CountedLines> {
        let stat = &file.stat;
        let slot = self
            .0
            .lock()
            .entry((location.clone(), session.into()))
            .or_default()
            .clone();
        // Hold the lock while counting, so that concurrent requests reuse the result.
        let mut previous = slot.lock();
        // Compare the stats both ways, because a request that opened the file later may already
        // have counted further.
        let only_appended =
            stat.could_be_append_of(&previous.stat) || previous.stat.could_be_append_of(stat);
        let can_resume = only_appended && previous.edges.matches_file(file)?;
        if can_resume && previous.edges.len >= stat.len {
            return Ok(*previous);
        }
        let start = text_start(file, stat.len)?;
        let (count_from, earlier_lines) = if can_resume && start == previous.start {
            (previous.edges.len, previous.lines)
        } else {
            (start, LineCount::default())
        };
        let edges = EdgeHash::of(file, stat.len)?;
        let lines = earlier_lines.followed_by(LineCount::of(file, count_from..stat.len, limits)?);
        if !edges.matches_file(file)? || (can_resume && !previous.edges.matches_file(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        *previous = CountedLines {
            stat: *stat,
            edges,
            start,
            lines,
        };
        Ok(*previous)
    }
}
