//! Copilot CLI: where its files are, and which features it has.
//!
//! A session is a folder named by its id. `events.jsonl` holds its records, with those of its
//! subagents among them, and `records` interprets their fields, which are listed in `schema`.
//! `tools` makes the entries for tool calls and their results.
//! `workspace.yaml` holds the session's directory and title.

mod hooks;
mod records;
mod schema;
mod tools;

use std::{io, path::PathBuf};

use hooks::{CopilotCliHooks, HOME_VARIABLE};
use schema::Line;

use super::{
    Detail, Harness, Identity, Labels, Record, TitleRank, configured_folder,
    features::{Features, LabelFiles, PidFiles},
    json::parse_object,
};
use crate::ingest::roots::{Layout, Location, SessionId};

static LAYOUT: Layout = Layout {
    runtime: "copilot-cli",
    transcripts: &["*/events.jsonl"],
    side_files: &["*/workspace.yaml", "*/inuse.*.lock"],
};

pub(super) struct CopilotCli;

impl Harness for CopilotCli {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        2
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".copilot")?.join("session-state"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        file.names()[0].parse().ok().map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("{id}/events.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            line.r#type.has_text() && (!could_be_nested || line.timestamp.has_text())
        })
    }

    fn features(&self) -> Features {
        Features {
            label_files: Some(&Self),
            pid_files: Some(&Self),
            hooks: Some(&CopilotCliHooks),
            setup: Some(&CopilotCliHooks),
            resume: Some(&["copilot", "--resume={id}"]),
            ..Features::default()
        }
    }
}

impl PidFiles for CopilotCli {
    fn pid_files(&self, transcript: &Location) -> io::Result<Vec<(Location, i32)>> {
        let Some(folder) = transcript.root().locate(&transcript.names()[..1]) else {
            return Ok(Vec::new());
        };
        let with_pid = |file: Location| {
            let pid = file.name().strip_prefix("inuse.")?.strip_suffix(".lock")?;
            pid.parse().ok().map(|pid| (file, pid))
        };
        Ok(folder
            .available_children()?
            .into_iter()
            .filter_map(with_pid)
            .collect())
    }
}

impl LabelFiles for CopilotCli {
    fn label_files(&self, file: &Location) -> Vec<Location> {
        Vec::from_iter(file.root().locate(&[file.names()[0], "workspace.yaml"]))
    }

    fn parse_labels(&self, text: &str, _: &Location) -> Option<Labels> {
        let is_chosen = yaml_value(text, "user_named").is_some_and(|named| named == "true");
        let rank = if is_chosen {
            TitleRank::Chosen
        } else {
            TitleRank::Generated
        };
        Some(Labels {
            cwd: yaml_value(text, "cwd"),
            title: yaml_value(text, "name").map(|name| (rank, name)),
            ..Labels::default()
        })
    }
}

/// Returns the value of a top-level key in a YAML file, if the value is on one line.
///
/// A name of several lines is the session's first prompt, which becomes the title anyway.
fn yaml_value(yaml: &str, key: &str) -> Option<String> {
    let value = yaml
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?
        .trim();
    match value.chars().next()? {
        '"' => serde_json::from_str(value).ok(),
        '\'' => Some(value[1..].strip_suffix('\'')?.replace("''", "'")),
        '|' | '>' => None,
        _ => Some(value.to_owned()),
    }
}
