//! Gemini CLI: where its files are.

mod document;
mod edits;

use std::path::PathBuf;

use edits::Line;

use super::{
    Detail, Encoding, Harness, Identity, Labels, Record, Segment, Side, configured_folder,
    json::{head, object},
};
use crate::ingest::roots::{Layout, Location, SessionId};

const RUNTIME: &str = "gemini-cli";
static LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "*/chats/session-*.jsonl",
        "*/chats/session-*.json",
        "*/chats/*/*.jsonl",
    ],
    side_files: &["*/.project_root", "*/tool-outputs/session-*/*.txt"],
};
static PROJECTS: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["projects.json"],
};

pub(super) struct GeminiCli;

impl Harness for GeminiCli {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder("GEMINI_CLI_HOME", "")?.join(".gemini/tmp"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let stem = file.name().rsplit_once('.')?.0;
        if let [_, _, parent, _] = file.names()[..] {
            return Some(Identity::below(parent.parse().ok()?, stem.parse().ok()?));
        }
        let text = first_record()?;
        let id = object::<Line>(&text).and_then(|header| header.session_id.str().parse().ok());
        id.or_else(|| stem.parse().ok()).map(Identity::top_level)
    }

    fn places_for(&self, id: &SessionId) -> Vec<String> {
        let start = head(id.as_str(), 8);
        vec![
            format!("*/chats/session-*-{start}.json*"),
            format!("*/chats/{id}"),
            format!("*/chats/*/{id}.jsonl"),
        ]
    }

    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let encoding = if file.name().ends_with(".json") {
            Encoding::Document
        } else {
            Encoding::Lines
        };
        Segment {
            encoding,
            ..Segment::default()
        }
    }

    fn document_lines(&self, text: &str) -> Option<String> {
        document::lines(text)
    }

    fn read<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        object(text).map(|line| edits::read(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        object::<Line>(text).is_some_and(|line| {
            let is_message = line.r#type.has_text() && (!could_be_nested || line.id.has_text());
            is_message
                || line.project_hash.has_text()
                || text.trim_start_matches(['{', ' ']).starts_with("\"$")
        })
    }

    fn beside(&self, file: &Location, identity: &Identity, side: Side) -> Option<Location> {
        let Side::Output(name) = side else {
            return None;
        };
        file.root().locate(&[
            file.names()[0],
            "tool-outputs",
            &format!("session-{}", identity.top),
            name,
        ])
    }

    fn label_files(&self, file: &Location) -> Vec<Location> {
        let marker = file.root().locate(&[file.names()[0], ".project_root"]);
        marker
            .into_iter()
            .chain(file.root().above(&PROJECTS).locate(&["projects.json"]))
            .collect()
    }

    fn labels(&self, text: &str, file: &Location) -> Option<Labels> {
        let cwd = match serde_json::from_str::<serde_json::Value>(text) {
            Ok(all) => all["projects"]
                .as_object()?
                .iter()
                .find(|(_, slug)| *slug == file.names()[0])?
                .0
                .clone(),
            Err(_) => text
                .lines()
                .next()
                .filter(|line| !line.is_empty() && !line.starts_with('{'))?
                .into(),
        };
        Some(Labels {
            cwd: Some(cwd),
            title: None,
        })
    }
}
