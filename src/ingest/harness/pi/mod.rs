//! pi: where its files are.
//!
//! A session is `<folder for its directory>/<time>_<id>.jsonl`. The file holds a header and then a
//! tree of messages, none of them repeated. `records` interprets the fields in `schema`.
//!
//! If the user moves the sessions elsewhere, they lie directly in that folder. The pi-subagents
//! extension writes each subagent below a folder that is named after its parent's file.

mod edits;
mod hooks;
mod records;
mod schema;

use std::path::{Path, PathBuf};

use hooks::{HOME_VARIABLE, PiHooks, agent_folder};
use schema::{Details, Line, Settings};

use super::{
    Detail, Harness, Identity, Record, expand_home,
    features::{Features, OtherRoots},
    json::{Field, Shape, parse_object},
    tool_names,
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const SESSIONS_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";

const RUNTIME: &str = "pi";
static LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "*/*.jsonl",
        "*/*_*/*/run-*/*.jsonl",
        "*/*_*/*/run-*/*/*/run-*/*.jsonl",
        "*_*.jsonl",
        "*_*/*/run-*/*.jsonl",
    ],
    side_files: &[],
};
/// A folder that the user chose may hold anything, so only pi's own file names are read there.
static CHOSEN_FOLDER_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "2*Z_*.jsonl",
        "2*Z_*/*/run-*/*.jsonl",
        "2*Z_*/*/run-*/*/*/run-*/*.jsonl",
    ],
    side_files: &[],
};
/// The folder above the root holds the settings, one of which can move the sessions.
static SETTINGS_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["settings.json"],
};

pub(super) struct Pi;

impl Harness for Pi {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        2
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, SESSIONS_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(agent_folder()?.join("sessions"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let names = file.names();
        let first_run = names
            .iter()
            .skip(2)
            .position(|name| name.starts_with("run-"));
        let Some(parent_name) = first_run.map(|index| names[index]) else {
            return id_in_name(file.name().strip_suffix(".jsonl")?).map(Identity::top_level);
        };
        let top = id_in_name(parent_name)?;
        let header = first_record()?;
        let id: SessionId = parse_object::<Line>(&header)?
            .id
            .str_or_empty()
            .parse()
            .ok()?;
        (id != top).then(|| Identity::subagent(top, id))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        // Only its header gives a subagent's id, so every subagent's file is a candidate.
        let subagents = ["*/*_*/*/run-*", "*_*/*/run-*"].map(String::from);
        [
            [format!("*/*{id}.jsonl"), format!("*_{id}.jsonl")],
            subagents,
        ]
        .concat()
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, detail, records::tool_kind))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }

    fn features(&self) -> Features {
        Features {
            other_roots: Some(&Self),
            hooks: Some(&PiHooks),
            setup: Some(&PiHooks),
            resume: Some(&["pi", "--session", "{id}"]),
            ..Features::default()
        }
    }
}

/// Interprets a record of OpenClaw, which has tools of its own. The result of a failed command is
/// no error there, and only its details have the exit code.
pub(super) fn parse_for_openclaw(text: &str, detail: Detail) -> Option<Record<'_>> {
    let line: Line = parse_object(text)?;
    let exit_code = match &line.message {
        Shape::Object(message) => message.details.object::<Details>().exit_code,
        _ => Field::default(),
    };
    let mut record = records::interpret(line, detail, tool_names::tool_kind);
    for part in &mut record.parts {
        part.error |= exit_code.is_nonzero();
    }
    Some(record)
}

/// Takes the id from `<time>_<id>`.
fn id_in_name(name: &str) -> Option<SessionId> {
    name.split_once('_')
        .map_or(name, |(_time, id)| id)
        .parse()
        .ok()
}

impl OtherRoots for Pi {
    fn other_roots(&self, default: &Root, read: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
        let settings = default
            .parent(&SETTINGS_LAYOUT)
            .locate(&["settings.json"])
            .and_then(|file| read(&file));
        let from_settings = settings.and_then(|text| {
            parse_object::<Settings>(&text)?
                .session_dir
                .non_empty_string()
        });
        [std::env::var(SESSIONS_VARIABLE).ok(), from_settings]
            .into_iter()
            .filter_map(|folder| expand_home(Path::new(&folder?)))
            .map(|folder| Root::new(folder, &CHOSEN_FOLDER_LAYOUT))
            .collect()
    }
}
