//! Remembers how far each file's lines were counted, so that an append costs its own size.

use std::{collections::HashMap, io, sync::Arc};

use parking_lot::Mutex;

use crate::ingest::{
    jsonl::{EdgeHash, Limits, LineCount, text_start},
    roots::{FileStat, Location},
    source::Records,
};

#[derive(Clone, Copy, Default)]
pub(super) struct Counted {
    stat: FileStat,
    pub edges: EdgeHash,
    /// The lines are those from here to `edges.len`.
    pub start: u64,
    pub lines: LineCount,
}

#[derive(Default)]
pub(super) struct LineCounts(Mutex<HashMap<Location, Arc<Mutex<Counted>>>>);

impl LineCounts {
    pub fn count(
        &self,
        location: &Location,
        file: &Records,
        limits: Limits,
    ) -> io::Result<Counted> {
        let stat = &file.stat;
        let slot = self.0.lock().entry(location.clone()).or_default().clone();
        // Held while counting: requests that arrive meanwhile use the result.
        let mut known = slot.lock();
        // A request that opened the file later may already have counted further.
        let related = stat.follows(&known.stat) || known.stat.follows(stat);
        let holds = related && known.edges.matches_file(file)?;
        if holds && known.edges.len >= stat.len {
            return Ok(*known);
        }
        let start = text_start(file, stat.len)?;
        let (from, before) = match holds && start == known.start {
            true => (known.edges.len, known.lines),
            false => (start, LineCount::default()),
        };
        let edges = EdgeHash::of(file, stat.len)?;
        let lines = before.then(LineCount::of(file, from..stat.len, limits)?);
        if !edges.matches_file(file)? || (holds && !known.edges.matches_file(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        *known = Counted {
            stat: *stat,
            edges,
            start,
            lines,
        };
        Ok(*known)
    }
}
