//! Gemini CLI: where its files are.

mod document;
mod edits;

use std::path::PathBuf;

use edits::Line;

use super::{
    Detail, DocumentFormat, FileFormat, Harness, Identity, Labels, Record, Segment,
    configured_folder,
    features::{Features, LabelFiles, OutputFiles, Segments},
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

static DOCUMENT: DocumentFormat = DocumentFormat {
    to_lines: document::lines,
};

pub(super) struct GeminiCli;

impl Harness for GeminiCli {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn numbering(&self) -> u32 {
        1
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

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        let start = head(id.as_str(), 8);
        vec![
            format!("*/chats/session-*-{start}.json*"),
            format!("*/chats/{id}"),
            format!("*/chats/*/{id}.jsonl"),
        ]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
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

    fn features(&self) -> Features {
        Features {
            segments: Some(&Self),
            output_files: Some(&Self),
            label_files: Some(&Self),
            ..Features::default()
        }
    }
}

impl Segments for GeminiCli {
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let format = if file.name().ends_with(".json") {
            FileFormat::Document(&DOCUMENT)
        } else {
            FileFormat::Log
        };
        Segment {
            format,
            ..Segment::default()
        }
    }
}

impl OutputFiles for GeminiCli {
    fn output_file(
        &self,
        transcript: &Location,
        identity: &Identity,
        name: &str,
    ) -> Option<Location> {
        let project = transcript.names()[0];
        let session = format!("session-{}", identity.top);
        transcript
            .root()
            .locate(&[project, "tool-outputs", &session, name])
    }
}

impl LabelFiles for GeminiCli {
    fn label_files(&self, file: &Location) -> Vec<Location> {
        let marker = file.root().locate(&[file.names()[0], ".project_root"]);
        marker
            .into_iter()
            .chain(file.root().above(&PROJECTS).locate(&["projects.json"]))
            .collect()
    }

    fn parse_labels(&self, text: &str, file: &Location) -> Option<Labels> {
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
