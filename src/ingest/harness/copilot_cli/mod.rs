//! Copilot CLI: where its files are.

mod events;

use std::path::PathBuf;

use events::Event;

use super::{
    Detail, Harness, Identity, Labels, Record, TitleRank, configured_folder,
    features::{Features, LabelFiles},
    json::object,
};
use crate::ingest::roots::{Layout, Location, SessionId};

static LAYOUT: Layout = Layout {
    runtime: "copilot-cli",
    transcripts: &["*/events.jsonl"],
    side_files: &["*/workspace.yaml"],
};

pub(super) struct CopilotCli;

impl Harness for CopilotCli {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        1
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("COPILOT_HOME", ".copilot")?.join("session-state"))
    }

    fn identify(&self, file: &Location, _: &dyn Fn() -> Option<String>) -> Option<Identity> {
        file.names()[0].parse().ok().map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("{id}/events.jsonl")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        object(text).map(|event| events::read(event, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        object::<Event>(text).is_some_and(|event| {
            event.r#type.has_text() && (!could_be_nested || event.timestamp.has_text())
        })
    }

    fn features(&self) -> Features {
        Features {
            label_files: Some(&Self),
            ..Features::default()
        }
    }
}

impl LabelFiles for CopilotCli {
    fn label_files(&self, file: &Location) -> Vec<Location> {
        Vec::from_iter(file.root().locate(&[file.names()[0], "workspace.yaml"]))
    }

    /// Only a value on one line is taken. A longer name is the first prompt, which is the title anyway.
    fn parse_labels(&self, text: &str, _: &Location) -> Option<Labels> {
        let field = |name: &str| {
            let value = text
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))?
                .trim();
            match value.chars().next()? {
                '"' => serde_json::from_str(value).ok(),
                '\'' => Some(value[1..].strip_suffix('\'')?.replace("''", "'")),
                '|' | '>' => None,
                _ => Some(value.to_owned()),
            }
        };
        let is_chosen = field("user_named").is_some_and(|named| named == "true");
        let rank = if is_chosen {
            TitleRank::Chosen
        } else {
            TitleRank::Generated
        };
        Some(Labels {
            cwd: field("cwd"),
            title: field("name").map(|name| (rank, name)),
        })
    }
}
