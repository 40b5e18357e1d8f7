//! Cline: where its files are.
//!
//! Version 3 rewrites `<id>/<id>.messages.json`, which `sessions` reads. Version 2 and the
//! extensions for VS Code rewrite `<id>/ui_messages.json`, which `tasks` reads.

mod sessions;
mod task_history;
mod task_records;
mod tasks;

use std::{io, path::PathBuf};

use etcetera::BaseStrategy;

use super::{
    Detail, FileFormat, Harness, Identity, PidFiles, Record, Segment, configured_folder,
    document::pid_in_file,
    features::{Companions, Features, OtherRoots, Segments},
    folder_in,
    json::{has_strings, parse_object},
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const HOME_VARIABLE: &str = "CLINE_DIR";
const DATA_VARIABLE: &str = "CLINE_DATA_DIR";
const SESSIONS_VARIABLE: &str = "CLINE_SESSION_DATA_DIR";
const TASK_FILE: &str = "ui_messages.json";
/// Cline's own extension, and those of its forks Roo Code and Kilo Code.
const EXTENSIONS: [&str; 3] = [
    "saoudrizwan.claude-dev",
    "rooveterinaryinc.roo-cline",
    "kilocode.kilo-code",
];

static LAYOUT: Layout = Layout {
    runtime: "cline",
    transcripts: &["*/*.messages.json", "*/ui_messages.json"],
    side_files: &["*/*.json"],
};

pub(super) struct Cline;

fn data_folder() -> Option<PathBuf> {
    folder_in(DATA_VARIABLE)
        .or(configured_folder(HOME_VARIABLE, ".cline").map(|home| home.join("data")))
}

fn is_task(file: &Location) -> bool {
    file.name() == TASK_FILE
}

impl Harness for Cline {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, DATA_VARIABLE, SESSIONS_VARIABLE]
    }

    fn default_root(&self) -> Option<PathBuf> {
        folder_in(SESSIONS_VARIABLE).or(data_folder().map(|data| data.join("sessions")))
    }

    /// An extension's task can be resumed only in its editor.
    fn resume_command(&self, id: &SessionId, file: &Location) -> Vec<String> {
        let is_extension = EXTENSIONS
            .iter()
            .any(|name| file.path().iter().any(|folder| folder == *name));
        let flag = if is_task(file) { "--taskId" } else { "--id" };
        let words = ["cline", flag, id.as_str()].map(String::from);
        if is_extension {
            Vec::new()
        } else {
            words.into()
        }
    }

    fn search_patterns(&self, id: &SessionId) -> Vec<String> {
        vec![id.as_str().split("__").next().unwrap_or_default().into()]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        // The records that are made from a task all start with their type.
        if text.starts_with(task_records::START) {
            parse_object(text).map(|line| task_records::interpret(line, detail))
        } else {
            parse_object(text).map(|line| sessions::interpret(line, detail))
        }
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        !could_be_nested && has_strings(text, &["role"])
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&Self),
            other_roots: Some(&Self),
            companions: Some(&Self),
            pid_files: Some(&Self),
            ..Features::default()
        }
    }
}

impl Segments for Cline {
    fn segment<'a>(&self, file: &'a Location) -> Segment<'a> {
        let format = if is_task(file) {
            FileFormat::FileSet(&tasks::Tasks)
        } else {
            FileFormat::FileSet(&sessions::Sessions)
        };
        Segment { name: "", format }
    }
}

impl OtherRoots for Cline {
    fn other_roots(&self, _: &Root, _: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
        // VS Code keeps its settings with the applications' data on macOS, and not their preferences.
        let system = etcetera::base_strategy::choose_native_strategy().ok();
        let settings = system.map(|system| {
            if cfg!(target_os = "macos") {
                system.data_dir()
            } else {
                system.config_dir()
            }
        });
        let storage = settings.map(|settings| settings.join("Code/User/globalStorage"));
        let extensions = storage
            .iter()
            .flat_map(|storage| EXTENSIONS.map(|name| storage.join(name)));
        let folders = data_folder().into_iter().chain(extensions);
        folders
            .filter_map(|folder| {
                Some(Root::new(
                    std::path::absolute(folder.join("tasks")).ok()?,
                    &LAYOUT,
                ))
            })
            .collect()
    }
}

impl Companions for Cline {
    fn companions(&self, transcript: &Location) -> Vec<Location> {
        if is_task(transcript) {
            task_history::companions(transcript)
        } else {
            Vec::from_iter(sessions::state_file(transcript))
        }
    }
}

impl PidFiles for Cline {
    fn pid_files(&self, transcript: &Location) -> io::Result<Vec<(Location, i32)>> {
        pid_in_file(
            sessions::state_file(transcript).filter(|_| !is_task(transcript)),
            "pid",
        )
    }
}
