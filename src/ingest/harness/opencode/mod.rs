//! OpenCode, and Kilo CLI, which is a fork of its first version: where their databases are.
//!
//! `store` lists the sessions. `version1` and `version2` turn each version's rows into the same
//! records, with help from `blocks`, and `records` interprets those.

mod blocks;
mod hooks;
mod records;
mod schema;
mod store;
mod version1;
mod version2;

use std::path::PathBuf;

use super::{
    Detail, FileFormat, Harness, Identity, Record, configured_folder,
    features::{Features, OtherRoots},
    folder_in,
    json::{has_strings, parse_object},
};
use crate::ingest::roots::{Layout, Location, Root, SessionId};

const DATA_VARIABLE: &str = "XDG_DATA_HOME";
static FORMAT: FileFormat = FileFormat::Database(&store::Store);

/// One of the two programs.
pub(super) struct OpenCode {
    layout: Layout,
    /// The name of the program, and of its folders.
    name: &'static str,
    /// The variable that names another database, and then the one that moves its folder.
    variables: [&'static str; 2],
    config_variable: &'static str,
    resume: [&'static str; 3],
}

pub(super) static OPENCODE: OpenCode = OpenCode {
    layout: Layout {
        runtime: "opencode",
        transcripts: &["opencode.db", "opencode-*.db"],
        side_files: &[],
    },
    name: "opencode",
    variables: ["OPENCODE_DB", DATA_VARIABLE],
    config_variable: "OPENCODE_CONFIG_DIR",
    resume: ["opencode", "-s", "{id}"],
};

pub(super) static KILO_CLI: OpenCode = OpenCode {
    layout: Layout {
        runtime: "kilo-cli",
        transcripts: &["kilo.db", "kilo-*.db"],
        side_files: &[],
    },
    name: "kilo",
    variables: ["KILO_DB", DATA_VARIABLE],
    config_variable: "KILO_CONFIG_DIR",
    resume: ["kilo", "-s", "{id}"],
};

impl Harness for &'static OpenCode {
    fn layout(&self) -> &'static Layout {
        &self.layout
    }

    fn root_variables(&self) -> &'static [&'static str] {
        &self.variables
    }

    fn default_root(&self) -> Option<PathBuf> {
        Some(configured_folder(DATA_VARIABLE, ".local/share")?.join(self.name))
    }

    fn search_patterns(&self, _: &SessionId) -> Vec<String> {
        vec!["*".into()]
    }

    fn parse<'a>(&self, text: &'a str, _: &Identity, detail: Detail) -> Option<Record<'a>> {
        parse_object(text).map(|line| records::interpret(line, detail))
    }

    fn is_record(&self, text: &str, could_be_nested: bool) -> bool {
        !could_be_nested && has_strings(text, &["type", "id"])
    }

    fn features(&self) -> Features {
        Features {
            file_formats: Some(&FORMAT),
            other_roots: Some(*self),
            hooks: Some(*self),
            setup: Some(*self),
            resume: Some(&self.resume),
            ..Features::default()
        }
    }
}

impl OtherRoots for OpenCode {
    /// The user may name any file, and nothing else in its folder is to be read.
    fn other_roots(&self, default: &Root, _: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
        let chosen = folder_in(self.variables[0]).filter(|name| name != ":memory:");
        let file = chosen.map(|name| default.path().join(name));
        let file = file.filter(|file| default.locate_path(file).is_none());
        Vec::from_iter(file.and_then(|file| Root::for_one_file(&file, self.layout.runtime)))
    }
}
