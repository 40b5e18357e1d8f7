//! Reduces a record to what the index needs from it, which leaves out its text.

use std::sync::Arc;

use smallvec::SmallVec;

use super::RecordParser;
use crate::{
    ingest::harness::{CallLink, Condition, Detail, Facts, Key, Lineage},
    model::{EntryType, Kind, ToolKind},
    support::time::Time,
};

/// A record without its text.
///
/// Most outlines own no heap memory. They are made on parsing threads and dropped on the folding
/// thread, where freeing memory would contend for a parsing thread's allocator lock.
pub(super) struct Outline {
    pub key: Option<Key>,
    pub parent: Option<Key>,
    pub ordinal: Option<u64>,
    pub time: Option<Time>,
    pub sidechain: bool,
    pub agent: Option<Key>,
    pub lineage: Option<Lineage>,
    pub long_cache_write: u64,
    pub context: RecordContext,
    pub parts: SmallVec<[PartOutline; 2]>,
    pub facts: Facts,
}

/// The values that nearly every record repeats. Outlines share one copy of each string.
#[derive(Default)]
pub(super) struct RecordContext {
    pub cwd: Option<Arc<str>>,
    pub branch: Option<Arc<str>>,
    pub model: Option<Arc<str>>,
}

/// One part of a record, without its text.
pub(super) struct PartOutline {
    pub key: Option<Key>,
    pub r#type: EntryType,
    pub kind: Option<Kind>,
    /// The id of the tool call that this part makes or answers.
    pub call: Option<Key>,
    pub asks_user: bool,
    pub starts_subagent: bool,
    pub failed: bool,
    /// For a call of an editing tool, or a result that names files, those files.
    pub edited_paths: Option<Box<[String]>>,
    pub condition: Option<Box<Condition>>,
    pub link: Option<CallLink>,
}

impl Outline {
    /// Returns `None` if the bytes are not exactly one record. `latest` holds the strings of
    /// earlier records for reuse, and is updated.
    pub fn parse(bytes: &[u8], parser: RecordParser, latest: &mut RecordContext) -> Option<Self> {
        parser.parse(bytes, Detail::Outline, |record| {
            let context = RecordContext {
                cwd: share(record.cwd.as_deref(), &mut latest.cwd),
                branch: share(record.branch.as_deref(), &mut latest.branch),
                model: share(record.model.as_deref(), &mut latest.model),
            };
            let parts = record.parts.iter_mut().map(|part| {
                let tool = part.tool.as_ref();
                let is_of_kind =
                    |kind: ToolKind| tool.is_some_and(|tool| tool.kind == Some(kind.into()));
                PartOutline {
                    key: part.key,
                    r#type: part.r#type,
                    kind: part.kind,
                    call: tool.map(|tool| Key::of(&tool.id)),
                    link: part.link,
                    asks_user: part.awaits_user || is_of_kind(ToolKind::Ask),
                    starts_subagent: is_of_kind(ToolKind::Agent),
                    condition: part.condition.clone(),
                    failed: part.error,
                    edited_paths: (is_of_kind(ToolKind::Edit) || !part.edited_paths.is_empty())
                        .then(|| std::mem::take(&mut part.edited_paths).into()),
                }
            });
            Self {
                key: record.key,
                parent: record.parent,
                ordinal: record.ordinal,
                time: record.time,
                sidechain: record.sidechain,
                agent: record.agent,
                lineage: record.lineage,
                long_cache_write: record.long_cache_write,
                context,
                parts: parts.collect(),
                facts: std::mem::take(&mut record.facts),
            }
        })
    }
}

/// Returns `text` as a shared string, unless it is empty. It allocates only if `latest` differs.
fn share(text: Option<&str>, latest: &mut Option<Arc<str>>) -> Option<Arc<str>> {
    let text = text.filter(|text| !text.is_empty())?;
    if latest.as_deref() != Some(text) {
        *latest = Some(text.into());
    }
    latest.clone()
}
