//! Assembles append-only records from a store that changes in place.
//!
//! A record is known by the hash of its text. Each read of the store appends the records that are
//! new to a temporary file, so they lie in the order in which loggia first saw them. That order is
//! saved, and the same file can then be made again from the store at any time. If the store no
//! longer gives one of the records, the file starts afresh, and so the transcript gets a new epoch.
//! For a record before the cursor, that is noticed only when the whole session is next read.

use std::{fs::File, io, ops::Range, path::Path, sync::Arc};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    line_writer::LineWriter,
    record_order::{OrderFile, UnsavedKeys},
    records::Records,
};
use crate::{
    ingest::{
        harness::{Cursor, Labels, RecordSink},
        jsonl::ReadAt,
        roots::{Assembled, FileStat},
    },
    support::random,
};

/// Reads a session from a cursor on.
pub(super) type ReadStore<'a> = dyn Fn(&Cursor, &mut dyn RecordSink) -> io::Result<Labels> + 'a;

pub(super) struct Assembly {
    file: Arc<File>,
    /// Bytes beyond this length are left over from a read that failed.
    len: u64,
    keys: HashSet<u64>,
    unsaved: UnsavedKeys,
    version: Assembled,
    cursor: Cursor,
    /// The records that a read from `cursor` must give again.
    tail: Vec<u64>,
    labels: Labels,
}

impl Assembly {
    /// Reads the whole session into a new file in `folder`.
    pub fn build(folder: &Path, order: &OrderFile, read: &ReadStore) -> io::Result<Self> {
        let mut assembly = Self {
            file: tempfile::tempfile_in(folder)?.into(),
            len: 0,
            keys: HashSet::default(),
            unsaved: UnsavedKeys::after(0),
            version: Assembled {
                hash: 0,
                build: u64::from_le_bytes(random::bytes()),
            },
            cursor: Cursor::default(),
            tail: Vec::new(),
            labels: Labels::default(),
        };
        let mut pass = assembly.run_pass(read)?;
        let mut saved = order.load();
        if !saved.iter().all(|key| pass.seen.contains(key)) {
            order.remove();
            saved.clear();
        }
        if !pass
            .added
            .iter()
            .map(|(key, _)| key)
            .take(saved.len())
            .eq(&saved)
        {
            let reordered = tempfile::tempfile_in(folder)?.into();
            pass.added = reorder(&assembly.file, pass.added, &saved, &reordered)?;
            assembly.file = reordered;
        }
        assembly.unsaved = UnsavedKeys::after(saved.len());
        let new_keys = pass.added.iter().skip(saved.len()).map(|(key, _)| *key);
        order.append(&mut assembly.unsaved, new_keys);
        assembly.accept(pass);
        Ok(assembly)
    }

    /// Appends what is new since the last read. Returns false, and changes nothing, if the session
    /// must be built again.
    pub fn extend(&mut self, order: &OrderFile, read: &ReadStore) -> io::Result<bool> {
        let pass = self.run_pass(read)?;
        if pass.must_start_over || !self.tail.iter().all(|key| pass.seen.contains(key)) {
            return Ok(false);
        }
        order.append(&mut self.unsaved, pass.added.iter().map(|(key, _)| *key));
        self.accept(pass);
        Ok(true)
    }

    /// Saves whatever part of the order could not be saved earlier.
    pub fn save_order(&mut self, order: &OrderFile) {
        order.append(&mut self.unsaved, std::iter::empty());
    }

    /// `store` is the stat that the store had before it was last read.
    pub fn records(&self, store: FileStat) -> Records {
        let mut records = Records::new(
            self.file.clone(),
            store.with_assembled(self.len, self.version),
        );
        records.labels = Some(self.labels.clone());
        records
    }

    fn run_pass(&self, read: &ReadStore) -> io::Result<Pass> {
        let mut sink = Sink {
            known: &self.keys,
            writer: LineWriter::new(self.file.clone(), self.len),
            pass: Pass {
                cursor: self.cursor.clone(),
                ..Pass::default()
            },
        };
        sink.pass.labels = read(&self.cursor, &mut sink)?;
        sink.writer.finish()?;
        Ok(sink.pass)
    }

    fn accept(&mut self, pass: Pass) {
        self.keys.reserve(pass.added.len());
        for (key, extent) in pass.added {
            self.keys.insert(key);
            self.version.hash = xxh3_64_with_seed(&key.to_le_bytes(), self.version.hash);
            self.len = extent.end;
        }
        (self.cursor, self.tail, self.labels) = (pass.cursor, pass.tail, pass.labels);
    }
}

/// Records, each with its key and its place in a file.
type Extents = Vec<(u64, Range<u64>)>;

/// What one read of the store gave.
#[derive(Default)]
struct Pass {
    seen: HashSet<u64>,
    added: Extents,
    cursor: Cursor,
    tail: Vec<u64>,
    must_start_over: bool,
    labels: Labels,
}

struct Sink<'a> {
    known: &'a HashSet<u64>,
    writer: LineWriter,
    pass: Pass,
}

impl RecordSink for Sink<'_> {
    fn push(&mut self, record: &str) {
        let key = xxh3_64(record.as_bytes());
        self.pass.tail.push(key);
        if self.pass.seen.insert(key) && !self.known.contains(&key) {
            self.pass
                .added
                .push((key, self.writer.add_line(record.as_bytes())));
        }
    }

    fn resume_here(&mut self, cursor: Cursor) {
        self.pass.cursor = cursor;
        self.pass.tail.clear();
    }

    fn start_over(&mut self) {
        self.pass.must_start_over = true;
    }
}

/// Copies the records to `to`: first those with the keys in `first`, and then the others.
fn reorder(from: &File, records: Extents, first: &[u64], to: &Arc<File>) -> io::Result<Extents> {
    let mut remaining: HashMap<_, _> = records.iter().cloned().collect();
    let mut writer = LineWriter::new(to.clone(), 0);
    let mut reordered = Vec::new();
    let mut line = Vec::new();
    for key in first.iter().chain(records.iter().map(|(key, _)| key)) {
        if let Some(extent) = remaining.remove(key) {
            line.resize((extent.end - extent.start) as usize - "\n".len(), 0);
            from.fill(&mut line, extent.start)?;
            reordered.push((*key, writer.add_line(&line)));
        }
    }
    writer.finish().map(|()| reordered)
}
