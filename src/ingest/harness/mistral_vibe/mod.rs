//! Mistral Vibe 3: where its files are. `store` turns them into the records that `records` reads.

mod records;
mod store;

use std::{io, path::PathBuf};

use super::{
    Detail, FileFormat, Harness, Identity, PidFiles, Record, configured_folder,
    document::pid_in_file,
    features::{Companions, Features},
    json::parse_object,
};
use crate::ingest::roots::{Layout, Location, SessionId};

const HOME_VARIABLE: &str = "VIBE_HOME";

static LAYOUT: Layout = Layout {
    runtime: "mistral-vibe",
    transcripts: &["unified/*/CURRENT"],
    side_files: &[
        "unified/*/meta.json",
        "unified/*/generations/*/manifest.json",
        "unified/*/generations/*/projection-state.json",
        "unified/*/generations/*/runtime-state.json",
        "unified/*/chunks/*.json",
        "unified/*/journal/*.jsonl",
        "active/*.lock.json",
    ],
};
static FORMAT: FileFormat = FileFormat::FileSet(&store::Store);

pub(super) struct MistralVibe;

impl Harness for MistralVibe {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(HOME_VARIABLE, ".vibe")?.join("logs/session"))
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![format!("unified/{id}/CURRENT")]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, detail))
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            companions: Some(&Self),
            pid_files: Some(&Self),
            resume: Some(&["vibe", "--resume", "{id}"]),
            ..Features::default()
        }
    }
}

impl Companions for MistralVibe {
    fn companions(&self, transcript: &Location) -> Vec<Location> {
        ["meta.json", "journal"]
            .into_iter()
            .filter_map(|name| transcript.beside(name))
            .collect()
    }

    fn appends_in_folders(&self) -> bool {
        true
    }
}

impl PidFiles for MistralVibe {
    fn pid_files(&self, transcript: &Location) -> io::Result<Vec<(Location, i32)>> {
        let name = format!("{}.lock.json", transcript.folder_name().unwrap_or_default());
        pid_in_file(transcript.root().locate(&["active", &name]), "process_id")
    }
}
