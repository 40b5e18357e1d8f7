//! Remembers how far each file's lines were counted, so that an append costs its own size.

use std::{collections::HashMap, io, sync::Arc};

use parking_lot::Mutex;

use crate::{
    ingest::{
        jsonl::{Edges, Limits, LineCount, text_start},
        roots::{Location, Stamp},
    },
    node::content::Content,
};

#[derive(Clone, Copy, Default)]
pub(super) struct Counted {
    stamp: Stamp,
    pub edges: Edges,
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
        file: &Content,
        limits: Limits,
    ) -> io::Result<Counted> {
        let stamp = &file.stamp;
        let slot = self.0.lock().entry(location.clone()).or_default().clone();
        // Held while counting: requests that arrive meanwhile use the result.
        let mut known = slot.lock();
        // A request that opened the file later may already have counted further.
        let related = stamp.follows(&known.stamp) || known.stamp.follows(stamp);
        let holds = related && known.edges.hold_in(file)?;
        if holds && known.edges.len >= stamp.len {
            return Ok(*known);
        }
        let start = text_start(file, stamp.len)?;
        let (from, before) = match holds && start == known.start {
            true => (known.edges.len, known.lines),
            false => (start, LineCount::default()),
        };
        let edges = Edges::of(file, stamp.len)?;
        let lines = before.then(LineCount::of(file, from..stamp.len, limits)?);
        if !edges.hold_in(file)? || (holds && !known.edges.hold_in(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        *known = Counted {
            stamp: *stamp,
            edges,
            start,
            lines,
        };
        Ok(*known)
    }
}
