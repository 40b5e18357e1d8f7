//! Makes an entry by reading its record again.

use std::io;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::{IndexTables, RecordParser, tables::Slot};
use crate::{
    ingest::{
        harness::{Detail, Key, Record},
        jsonl::{EXCERPT_BYTES, ReadAt},
    },
    model::{Entry, EntryType, Kind, Tool},
    support::json::decode_lossy,
};

/// A record takes several times its size while it is read, so those this large are read one at a time.
const LARGE: u32 = 8 << 20;
static LARGE_READS: ReentrantMutex<()> = ReentrantMutex::new(());

pub(crate) struct Renderer<'a, S> {
    file: &'a S,
    format: RecordParser<'a>,
    tables: &'a IndexTables,
    /// The last record read, by its offset.
    held: Option<(u64, Vec<Rendered>)>,
    /// Set while that is a large one.
    turn: Option<ReentrantMutexGuard<'static, ()>>,
}

/// An entry, and the name of the side file that holds all its output.
type Rendered = (Entry, Option<String>);

impl<'a, S: ReadAt> Renderer<'a, S> {
    pub fn new(file: &'a S, format: RecordParser<'a>, tables: &'a IndexTables) -> Self {
        Self {
            file,
            format,
            tables,
            held: None,
            turn: None,
        }
    }

    pub fn entry(&mut self, n: u64) -> io::Result<Entry> {
        Ok(self.entry_and_output_file(n)?.0)
    }

    pub fn entry_and_output_file(&mut self, n: u64) -> io::Result<Rendered> {
        let slot = self.tables.slots[n as usize];
        let (mut entry, output_file) = match slot.part() {
            Some(part) => self
                .parts(slot)?
                .get(part)
                .cloned()
                .ok_or(io::ErrorKind::UnexpectedEof)?,
            None => (self.damage(slot)?, None),
        };
        entry.n = n;
        entry.session = self.format.identity.id.to_string();
        entry.rewind = self.tables.rewinds.get(&n).copied();
        if let (EntryType::ToolCall, Some(tool)) = (entry.known_type(), &entry.tool) {
            entry.subagent = self.tables.subagents.get(&Key::of(&tool.id)).cloned();
        }
        if let Some(&call) = self.tables.answers.get(&n) {
            entry.tool = self.entry(call)?.tool.map(|call| Tool {
                id: call.id,
                ..Tool::default()
            });
        }
        Ok((entry, output_file))
    }

    /// Its media type, and its base64.
    pub fn image(&mut self, n: u64, index: u64) -> io::Result<Option<(String, String)>> {
        let slot = self.tables.slots[n as usize];
        let Some(part) = slot.part() else {
            return Ok(None);
        };
        self.read(slot, |record| {
            record.parts.get(part)?.images.get(index as usize)?.text()
        })
    }

    fn parts(&mut self, slot: Slot) -> io::Result<&[Rendered]> {
        let held = match self
            .held
            .take()
            .filter(|(offset, _)| *offset == slot.offset)
        {
            Some(held) => held,
            None => self.read(
                slot,
                |Record {
                     parts,
                     time,
                     sidechain,
                     ..
                 }| {
                    let parts = parts.into_iter().map(|part| {
                        (
                            Entry {
                                r#type: part.r#type.into(),
                                kind: part.kind.map(Into::into),
                                content: part.content,
                                time: part.time.or(time),
                                tool: part.tool,
                                error: part.error,
                                images: part.images.len() as u32,
                                sidechain,
                                cut: part.cut,
                                ..Entry::default()
                            },
                            part.output_file,
                        )
                    });
                    (slot.offset, parts.collect())
                },
            )?,
        };
        Ok(&self.held.insert(held).1)
    }

    /// A record that no longer parses is a sign that the file was rewritten.
    fn read<T>(&mut self, slot: Slot, take: impl FnOnce(Record) -> T) -> io::Result<T> {
        self.turn = (slot.len >= LARGE).then(|| LARGE_READS.lock());
        let mut bytes = vec![0; slot.len as usize];
        self.file.fill(&mut bytes, slot.offset)?;
        Ok(self
            .format
            .read(&bytes, Detail::Full, take)
            .ok_or(io::ErrorKind::UnexpectedEof)?)
    }

    fn damage(&self, slot: Slot) -> io::Result<Entry> {
        let mut bytes = vec![0; (slot.len as usize).min(EXCERPT_BYTES)];
        self.file.fill(&mut bytes, slot.offset)?;
        let content = match bytes.iter().all(|&byte| byte == 0) {
            true => format!("{} unreadable bytes, starting with zeros", slot.len),
            false => decode_lossy(&bytes).into_owned(),
        };
        Ok(Entry {
            kind: Some(Kind::Damaged.into()),
            content,
            ..Entry::default()
        })
    }
}
