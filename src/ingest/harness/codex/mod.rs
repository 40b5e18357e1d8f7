//! Codex CLI: where its files are.

mod calls;
mod outputs;
mod records;
mod schema;
mod script;

use std::path::PathBuf;

use schema::{Line, TitleLine};

use super::{
    Detail, FileFormat, Harness, Identity, Record, Segment, configured_folder,
    features::{ArchiveFolder, Features, Segments, TitleIndex},
    json::object,
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const RUNTIME: &str = "codex";
/// The archive has no folders of dates.
static LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "rollout-*.jsonl",
        "rollout-*.jsonl.zst",
        "*/*/*/rollout-*.jsonl",
        "*/*/*/rollout-*.jsonl.zst",
    ],
    side_files: &[],
};
static TITLES: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["session_index.jsonl"],
};

pub(super) struct Codex;

impl Harness for Codex {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        1
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("CODEX_HOME", ".codex")?.join("sessions"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let text = first_record()?;
        let meta = object::<Line>(&text)
            .filter(|line| line.r#type.str() == "session_meta")
            .unwrap_or_default()
            .payload
            .or_empty();
        let by_name = || {
            let name = self.segment(file).name;
            name.get("rollout-2026-01-31T23-59-59-".len()..)
                .unwrap_or(name)
                .split('_')
                .next()?
                .parse()
                .ok()
        };
        let id: SessionId = meta.id.str().parse().ok().or_else(by_name)?;
        let other = |text: &str| text.parse::<SessionId>().ok().filter(|other| *other != id);
        let source = meta.source.tree().unwrap_or_default();
        let spawner = source
            .pointer("/subagent/thread_spawn/parent_thread_id")
            .and_then(|parent| parent.as_str());
        let Some(parent) = other(&meta.parent_thread_id.str()).or_else(|| other(spawner?)) else {
            return Some(Identity::top_level(id));
        };
        Some(Identity {
            top: other(&meta.session_id.str()).unwrap_or(parent.clone()),
            parent: Some(parent),
            history_start: meta.subagent_history_start_ordinal.count(),
            id,
        })
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("*/*/*/rollout-*{id}*"), format!("rollout-*{id}*")]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        object(text).map(|line| records::read(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }

    fn features(&self) -> Features {
        Features {
            segments: Some(&Self),
            archive_folder: Some(&Self),
            title_index: Some(&Self),
            ..Features::default()
        }
    }
}

impl Segments for Codex {
    /// A rewind goes on in another file, whose name has a later time.
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let format = if file.name().ends_with(".zst") {
            FileFormat::CompressedLog
        } else {
            FileFormat::Log
        };
        Segment {
            name: file
                .name()
                .trim_end_matches(".zst")
                .trim_end_matches(".jsonl"),
            format,
        }
    }
}

impl ArchiveFolder for Codex {
    fn archive_root(&self, root: &Root) -> Root {
        root.sibling("archived_sessions", &LAYOUT)
    }
}

impl TitleIndex for Codex {
    fn titles_file(&self, root: &Root) -> Option<Location> {
        root.above(&TITLES).locate(&["session_index.jsonl"])
    }

    fn parse_title(&self, line: &str) -> Option<(SessionId, String)> {
        let line: TitleLine = object(line)?;
        line.id.str().parse().ok().zip(line.thread_name.string())
    }
}
