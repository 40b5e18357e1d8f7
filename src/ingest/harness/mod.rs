//! The agent programs that loggia reads: where each keeps its files, and what its records mean.
//! Nothing here does I/O, and reading a record cannot fail.

mod claude_code;
mod codex;
mod copilot_cli;
mod files;
mod gemini_cli;
mod json;
mod patch;
mod pi;
mod record;
mod tool_call;

use std::path::PathBuf;

pub(crate) use files::{Encoding, Identity, Labels, LiveStatus, Origin, Segment, Side};
pub(crate) use record::{
    CallLink, Detail, Fact, Facts, Key, Part, Record, Rewind, TitleRank, TurnEvent,
};

use crate::ingest::roots::{Layout, Location, Root, SessionId};

pub(crate) const CLAUDE_CODE: &str = "claude-code";
pub(crate) const CURSOR: &str = "cursor";
pub(crate) static ALL: [&dyn Harness; 5] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &pi::Pi,
    &copilot_cli::CopilotCli,
];

/// The methods with defaults are for what only some harnesses have.
pub(crate) trait Harness: Sync {
    fn layout(&self) -> &'static Layout;

    fn default_root(&self) -> Option<PathBuf>;

    /// `first_record` reads the file, for where its name is not enough.
    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity>;

    /// Patterns, as in a layout, of the files or folders that may hold this transcript.
    fn places_for(&self, id: &SessionId) -> Vec<String>;

    /// `None` if the text is not one JSON object. At either `detail` it gives the same parts.
    fn read<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>>;

    /// Whether an object found amid damage is a whole record, and not a part of a torn one.
    fn is_record(&self, text: &str, could_be_nested: bool) -> bool;

    /// A folder beside the root, to which transcripts are moved.
    fn archive(&self, _root: &Root) -> Option<Root> {
        None
    }

    /// Where a session's file will be, if that follows from its directory.
    fn derive(&self, _root: &Root, _id: &SessionId, _cwd: &str) -> Option<Location> {
        None
    }

    fn segment<'a>(&self, _file: &'a Location) -> Segment<'a> {
        Segment::default()
    }

    /// Turns an `Encoding::Document` into lines. As the document grows, they must only gain lines.
    fn document_lines(&self, _text: &str) -> Option<String> {
        None
    }

    fn beside(&self, _file: &Location, _identity: &Identity, _side: Side) -> Option<Location> {
        None
    }

    /// Reads the `Side::Origin` file.
    fn origin(&self, _text: &str, _identity: &Identity) -> Option<Origin> {
        None
    }

    /// The files that may say what a transcript's records do not, the best first.
    fn label_files(&self, _file: &Location) -> Vec<Location> {
        Vec::new()
    }

    fn labels(&self, _text: &str, _file: &Location) -> Option<Labels> {
        None
    }

    /// One file that holds the titles of a root's transcripts.
    fn titles_file(&self, _root: &Root) -> Option<Location> {
        None
    }

    /// Reads a line of it.
    fn title(&self, _line: &str) -> Option<(SessionId, String)> {
        None
    }

    /// The folder of status files, if its processes keep them.
    fn status_root(&self, _root: &Root) -> Option<Root> {
        None
    }

    fn live_status(&self, _text: &str) -> Option<LiveStatus> {
        None
    }
}

/// Those that loggia reads.
pub(crate) fn runtimes() -> [&'static str; ALL.len()] {
    ALL.map(|harness| harness.layout().runtime)
}

/// The runtime that a registration's `harness` names.
pub(crate) fn canonical_runtime(name: &str) -> Option<&'static str> {
    let name = if name == "claude" { CLAUDE_CODE } else { name };
    runtimes()
        .into_iter()
        .chain([CURSOR])
        .find(|runtime| *runtime == name)
}

/// `None` for a runtime that loggia cannot read.
pub(crate) fn for_runtime(runtime: &str) -> Option<&'static dyn Harness> {
    ALL.into_iter()
        .find(|harness| harness.layout().runtime == runtime)
}

pub(crate) fn for_root(root: &Root) -> &'static dyn Harness {
    for_runtime(root.runtime()).expect("a root's layout is a harness's")
}

/// Each harness's own roots, then those that were added, each with its archive.
pub(crate) fn roots(added: Vec<Root>) -> Vec<Root> {
    let own = |harness: &dyn Harness| {
        Some(Root::new(
            std::path::absolute(harness.default_root()?).ok()?,
            harness.layout(),
        ))
    };
    let all = ALL.into_iter().filter_map(own).chain(added);
    all.flat_map(|root| [Some(root.clone()), for_root(&root).archive(&root)])
        .flatten()
        .collect()
}

/// The folder that `variable` names, else `name` in the home folder.
fn configured_folder(variable: &str, name: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(name)))
}
