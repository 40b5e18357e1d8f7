//! Gemini CLI: where its files are, and which features it has.
//!
//! A session is `<project>/chats/session-<time>-<start of id>.jsonl`, and a subagent is
//! `<project>/chats/<parent's id>/<id>.jsonl`. `records` interprets the fields in `schema`, with
//! help from `content` and `messages`.
//! Older versions write a `.json` file, which `document` converts to lines.

mod content;
mod document;
mod hooks;
mod messages;
mod records;
mod schema;

use std::path::PathBuf;

use hooks::{GeminiCliHooks, HOME_VARIABLE};
use schema::Line;

use super::{
    Detail, DocumentFormat, FileFormat, Harness, Identity, Labels, Record, Segment,
    configured_folder,
    features::{Features, LabelFiles, OtherRoots, OutputFiles, Segments},
    json::parse_object,
    text::first_bytes,
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const RUNTIME: &str = "gemini-cli";
/// A session's file name holds this many characters of its id.
const ID_PREFIX_LEN: usize = 8;

static LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[
        "*/chats/session-*.jsonl",
        "*/chats/session-*.json",
        "*/chats/*/*.jsonl",
    ],
    side_files: &["*/.project_root", "*/tool-outputs/session-*/*.txt"],
};
/// The folder above the root holds `projects.json`, which maps directories to project folders.
static PROJECTS_LAYOUT: Layout = Layout {
    runtime: RUNTIME,
    transcripts: &[],
    side_files: &["projects.json"],
};

static DOCUMENT: DocumentFormat = DocumentFormat {
    convert: document::convert,
};

pub(super) struct GeminiCli;

impl Harness for GeminiCli {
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
        Some(configured_folder(HOME_VARIABLE, "")?.join(".gemini/tmp"))
    }

    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity> {
        let stem = file.name().rsplit_once('.')?.0;
        if let [_project, _chats, parent, _name] = file.names()[..] {
            return Some(Identity::subagent(parent.parse().ok()?, stem.parse().ok()?));
        }
        let text = first_record()?;
        let id = parse_object::<Line>(&text)
            .and_then(|header| header.session_id.str_or_empty().parse().ok());
        id.or_else(|| stem.parse().ok()).map(Identity::top_level)
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        let start = first_bytes(id.as_str(), ID_PREFIX_LEN);
        vec![
            format!("*/chats/session-*-{start}.json*"),
            format!("*/chats/{id}"),
            format!("*/chats/*/{id}.jsonl"),
        ]
    }

    fn parse<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, identity, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        parse_object::<Line>(text).is_some_and(|line| {
            let is_message = line.r#type.has_text() && (!could_be_nested || line.id.has_text());
            let is_header = line.project_hash.has_text();
            let is_edit = text.trim_start_matches(['{', ' ']).starts_with("\"$");
            is_message || is_header || is_edit
        })
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&Self),
            other_roots: Some(&Self),
            output_files: Some(&Self),
            label_files: Some(&Self),
            hooks: Some(&GeminiCliHooks),
            setup: Some(&GeminiCliHooks),
            resume: Some(&["gemini", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl OtherRoots for GeminiCli {
    /// Gemini CLI keeps its sessions here when it runs in its macOS sandbox.
    fn other_roots(&self, _: &Root, _: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
        let home = configured_folder(HOME_VARIABLE, "");
        let root = home.and_then(|home| std::path::absolute(home.join(".cache/.gemini/tmp")).ok());
        Vec::from_iter(root.map(|path| Root::new(path, &LAYOUT)))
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
    fn marker(&self) -> &'static str {
        content::OUTPUT_FILE_LABEL
    }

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

/// The records do not give the working directory, and the project folder's name does not either.
impl LabelFiles for GeminiCli {
    fn label_files(&self, transcript: &Location) -> Vec<Location> {
        let root = transcript.root();
        let marker = root.locate(&[transcript.names()[0], ".project_root"]);
        let projects = root.parent(&PROJECTS_LAYOUT).locate(&["projects.json"]);
        [marker, projects].into_iter().flatten().collect()
    }

    fn parse_labels(&self, text: &str, transcript: &Location) -> Option<Labels> {
        let cwd = match serde_json::from_str::<serde_json::Value>(text) {
            // The text is that of `projects.json`.
            Ok(json) => {
                let project = transcript.names()[0];
                let projects = json["projects"].as_object()?;
                let (cwd, _) = projects.iter().find(|(_, folder)| *folder == project)?;
                cwd.clone()
            }
            // The text is the path in `.project_root`, unless it is a damaged `projects.json`.
            Err(_) => {
                let line = text.lines().next()?;
                if line.is_empty() || line.starts_with('{') {
                    return None;
                }
                line.into()
            }
        };
        Some(Labels {
            cwd: Some(cwd),
            ..Labels::default()
        })
    }
}
