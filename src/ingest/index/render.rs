//! Builds a whole entry by reading its record from the file again, since an index keeps no text.

use std::io;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use super::{IndexTables, RecordParser, tables::Slot};
use crate::{
    ingest::{
        harness::{Detail, Key, Record, RecordedEdits, asked_edits},
        jsonl::{EXCERPT_BYTES, ReadAt},
    },
    model::{Directory, Edit, Entry, EntryType, Kind, Tool},
    support::json::decode_lossy,
};

/// A record takes several times its size in memory while it is parsed. So the whole process reads
/// only one record of this size or more at a time.
const LARGE_RECORD_BYTES: u32 = 8 << 20;
/// The lock is reentrant because a renderer takes it for its next record before it releases it for
/// the previous one.
static LARGE_RECORD_LOCK: ReentrantMutex<()> = ReentrantMutex::new(());

/// Returns whether a renderer on this thread keeps other threads from reading a large record.
pub(crate) fn holds_large_record() -> bool {
    LARGE_RECORD_LOCK.is_owned_by_current_thread()
}

/// Reads entries from one file. `UnexpectedEof` from any method means that the file was rewritten.
///
/// Drop a renderer before waiting for a transcript's index. Whoever has locked that index may be
/// waiting for this renderer to finish with a large record.
pub(crate) struct Renderer<'a, S> {
    file: &'a S,
    parser: RecordParser<'a>,
    tables: &'a IndexTables,
    makes_edits: bool,
    /// Consecutive entries often come from one record, which is then parsed only once.
    last_record: Option<ParsedRecord>,
    /// Held for as long as the last record that was read is a large one.
    large_record_guard: Option<ReentrantMutexGuard<'static, ()>>,
}

struct ParsedRecord {
    offset: u64,
    /// A large part is handed over without being copied, which leaves `None` here.
    parts: Vec<Option<RenderedEntry>>,
}

#[derive(Clone)]
pub(crate) struct RenderedEntry {
    pub entry: Entry,
    /// The name of the side file that holds the tool's whole output, if the record has only part.
    pub output_file: Option<String>,
    /// The inline subagent that the entry belongs to.
    agent: Option<Key>,
}

impl<'a, S: ReadAt> Renderer<'a, S> {
    pub fn new(file: &'a S, parser: RecordParser<'a>, tables: &'a IndexTables) -> Self {
        Self {
            file,
            parser,
            tables,
            makes_edits: true,
            last_record: None,
            large_record_guard: None,
        }
    }

    /// Returns a renderer for a caller that needs only text, which saves making patches.
    pub fn without_edits(self) -> Self {
        Self {
            makes_edits: false,
            ..self
        }
    }

    pub fn entry(&mut self, n: u64) -> io::Result<Entry> {
        Ok(self.entry_and_output_file(n)?.entry)
    }

    pub fn entry_and_output_file(&mut self, n: u64) -> io::Result<RenderedEntry> {
        let slot = self.tables.slots[n as usize];
        let mut rendered = match slot.part_index() {
            Some(index) => self.part(slot, index)?,
            None => RenderedEntry {
                entry: self.damaged_entry(slot)?,
                output_file: None,
                agent: None,
            },
        };
        let entry = &mut rendered.entry;
        entry.n = n;
        entry.session = self.parser.identity.id.to_string();
        entry.agent = rendered
            .agent
            .and_then(|agent| self.tables.inline_subagents.name(agent));
        entry.rewind = self.tables.rewinds.get(&n).copied();
        if let (EntryType::ToolCall, Some(tool)) = (entry.known_type(), &entry.tool) {
            entry.subagent = self.tables.subagents.get(&Key::of(&tool.id)).cloned();
        }
        // A result that was written under another id is shown with the id of its call.
        if let Some(&call) = self.tables.call_by_result.get(&n) {
            entry.tool = self.entry(call)?.tool.map(|call| Tool {
                id: call.id,
                ..Tool::default()
            });
        }
        if self.makes_edits && entry.known_type() == EntryType::ToolResult {
            self.complete_recorded_edits(entry)?;
        }
        Ok(rendered)
    }

    /// Adds to a result's edits what only other records say: the edits themselves, or their paths.
    fn complete_recorded_edits(&mut self, result: &mut Entry) -> io::Result<()> {
        let tables = self.tables;
        let offset = tables.slots[result.n as usize].offset;
        let key = result
            .tool
            .as_ref()
            .and_then(|tool| Key::for_edits_of(&tool.id));
        if result.error {
            result.edits.clear();
        } else if let Some(&slot) = key.and_then(|key| tables.assets.get(&key))
            && slot.offset < offset
        {
            result.edits = self.read_record(slot, |record| make_edits(record.edits))?;
        }
        if result
            .edits
            .iter()
            .any(|edit| !Directory::new(&edit.path).is_absolute())
        {
            let asked = match tables.steps.edit_call_by_result.get(&(result.n as u32)) {
                Some(&call) => self.entry(call.into())?.edits,
                None => Vec::new(),
            };
            RecordedEdits::take_paths_from_call(&mut result.edits, &asked);
        }
        Ok(())
    }

    /// Returns the media type and the base64 data of one of an entry's images.
    pub fn image(&mut self, n: u64, index: u64) -> io::Result<Option<(String, String)>> {
        let slot = self.tables.slots[n as usize];
        let Some(part) = slot.part_index() else {
            return Ok(None);
        };
        let found = self.read_record(slot, |record| {
            let image = record.parts.get(part)?.images.get(index as usize)?;
            Some((image.media_type_and_base64(), image.asset))
        })?;
        let Some((inline, asset)) = found else {
            return Ok(None);
        };
        match asset.and_then(|key| self.tables.assets.get(&key)) {
            Some(&slot) if inline.is_none() => {
                self.read_record(slot, |record| record.asset?.media_type_and_base64())
            }
            _ => Ok(inline),
        }
    }

    /// Returns one part of the slot's record.
    fn part(&mut self, slot: Slot, index: usize) -> io::Result<RenderedEntry> {
        // A different record is freed here, before the next one is read.
        let cached = self.last_record.take().filter(|record| {
            record.offset == slot.offset && matches!(record.parts.get(index), Some(Some(_)))
        });
        let makes_edits = self.makes_edits;
        let record = match cached {
            Some(record) => record,
            None => ParsedRecord {
                offset: slot.offset,
                parts: self.read_record(slot, |record| render_parts(record, makes_edits))?,
            },
        };
        let part = self.last_record.insert(record).parts.get_mut(index);
        let is_large =
            |part: &mut RenderedEntry| part.entry.text_bytes() >= LARGE_RECORD_BYTES as usize;
        let part = part.and_then(|part| part.take_if(is_large).or_else(|| part.clone()));
        Ok(part.ok_or(io::ErrorKind::UnexpectedEof)?)
    }

    fn read_record<T>(&mut self, slot: Slot, convert: impl FnOnce(Record) -> T) -> io::Result<T> {
        self.large_record_guard =
            (slot.len >= LARGE_RECORD_BYTES).then(|| LARGE_RECORD_LOCK.lock());
        let mut bytes = vec![0; slot.len as usize];
        self.file.fill(&mut bytes, slot.offset)?;
        // These bytes parsed when they were indexed, so a failure means that the file has changed.
        let converted = self.parser.parse(&bytes, Detail::Full, |record| {
            convert(std::mem::take(record))
        });
        Ok(converted.ok_or(io::ErrorKind::UnexpectedEof)?)
    }

    /// Makes an entry that shows the start of bytes which are not a record.
    fn damaged_entry(&self, slot: Slot) -> io::Result<Entry> {
        let mut bytes = vec![0; (slot.len as usize).min(EXCERPT_BYTES)];
        self.file.fill(&mut bytes, slot.offset)?;
        let content = if bytes.iter().all(|&byte| byte == 0) {
            format!("{} unreadable bytes, starting with zeros", slot.len)
        } else {
            decode_lossy(&bytes).into_owned()
        };
        Ok(Entry {
            kind: Some(Kind::Damaged.into()),
            content,
            ..Entry::default()
        })
    }
}

impl IndexTables {
    /// Returns the size of the record that entry `n` comes from, or 0 if there is none to read.
    pub fn record_bytes(&self, n: u64) -> usize {
        let slot = self
            .slots
            .get(n as usize)
            .filter(|slot| slot.part_index().is_some());
        slot.map_or(0, |slot| slot.len as usize)
    }
}

fn make_edits(recorded: Option<RecordedEdits>) -> Vec<Edit> {
    recorded.map(RecordedEdits::make).unwrap_or_default()
}

/// Makes an entry of each part. The fields that depend on other records are left empty.
fn render_parts(record: Record, makes_edits: bool) -> Vec<Option<RenderedEntry>> {
    let parts = record.parts.into_iter().map(|part| {
        let mut entry = Entry {
            r#type: part.r#type.into(),
            kind: part.kind.map(Into::into),
            content: part.content,
            time: part.time.or(record.time),
            tool: part.tool,
            error: part.error,
            images: part.images.len() as u32,
            sidechain: record.sidechain,
            cut: part.cut,
            ..Entry::default()
        };
        if makes_edits {
            entry.edits = asked_edits(&entry);
            entry.resolve_paths(record.cwd.as_deref());
            entry.edits.extend(make_edits(part.edits));
        }
        RenderedEntry {
            entry,
            output_file: part.output_file,
            agent: record.agent,
        }
    });
    parts.map(Some).collect()
}
