//! Compares the conversations in two files that claim to hold the same transcript.

use std::io;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{IndexHeader, IndexTables, RecordParser, Renderer};
use crate::{
    ingest::{jsonl::Limits, source::Records},
    model::{EntryType, Kind},
};

/// A hash of each entry that is not a `system` entry. It does not depend on the file's format.
///
/// Commands that the agent never answered, such as `/exit`, are no conversation by themselves.
#[derive(PartialEq, Eq)]
pub(crate) struct Conversation(Vec<u64>);

impl Conversation {
    pub fn read(file: &Records, parser: RecordParser) -> io::Result<Self> {
        let mut header = IndexHeader::default();
        let mut tables = IndexTables::default();
        header.extend(&mut tables, file, file.stat, parser, Limits::default())?;
        let mut renderer = Renderer::new(file, parser, &tables).without_edits();
        let mut hashes = Vec::new();
        let mut has_only_commands = true;
        for n in 0..header.facts.total {
            let r#type = tables.type_of(n);
            if r#type != EntryType::System {
                let entry = renderer.entry(n)?;
                has_only_commands &= entry.kind == Some(Kind::Command.into());
                hashes.push(xxh3_64_with_seed(entry.content.as_bytes(), r#type as u64));
            }
        }
        if has_only_commands {
            hashes.clear();
        }
        Ok(Self(hashes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}
