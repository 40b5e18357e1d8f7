//! pi: where its files are.
//!
//! A session is `<folder for its directory>/<time>_<id>.jsonl`. The file holds a header and then a
//! tree of messages, none of them repeated. `records` interprets the fields in `schema`.

mod records;
mod schema;

use std::path::PathBuf;

use schema::Line;

use super::{Detail, Harness, Identity, Record, configured_folder, json::parse_object};
use crate::ingest::roots::{Layout, Location, SessionId};

static LAYOUT: Layout = Layout {
    runtime: "pi",
    transcripts: &["*/*.jsonl"],
    side_files: &[],
};

pub(super) struct Pi;

impl Harness for Pi {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        1
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("PI_CODING_AGENT_DIR", ".pi/agent")?.join("sessions"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        let stem = file.name().strip_suffix(".jsonl")?;
        let id = stem.split_once('_').map_or(stem, |(_time, id)| id);
        id.parse().ok().map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("*/*{id}.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }
}
