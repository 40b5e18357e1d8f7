//! The agent programs that loggia reads: where each keeps its files, and what its records mean.
//! Nothing here does I/O, and reading a record cannot fail.

mod claude_code;
mod json;
mod record;
mod tool_call;

use std::path::PathBuf;

pub(crate) use record::{Detail, Fact, Key, Part, Record, TitleRank, TurnEvent};

use crate::{
    roots::{Layout, Location, Root, SessionId},
    transcript::Process,
};

pub(crate) const CLAUDE_CODE: &str = "claude-code";
pub(crate) const CURSOR: &str = "cursor";
pub(crate) const RUNTIMES: [&str; 5] = [CLAUDE_CODE, "codex", "gemini-cli", "pi", "copilot-cli"];

pub(crate) static ALL: [&dyn Harness; 1] = [&claude_code::ClaudeCode];

/// Which transcript a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub id: SessionId,
    /// The top-level session: the transcript itself, unless it is a subagent's.
    pub top: SessionId,
}

/// What started a subagent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The id of the tool call.
    pub call: Option<String>,
    /// Set if that was made by another subagent.
    pub parent: Option<SessionId>,
}

/// What may lie beside a transcript.
pub(crate) enum Side<'a> {
    Origin,
    /// A tool's large output, by its file's name.
    Output(&'a str),
    /// The folder of the harness's own notes.
    Notes,
}

/// What a harness's process last said of itself. It may have died since.
pub(crate) struct LiveStatus {
    pub session: SessionId,
    pub process: Process,
    pub pid: i32,
    /// Field 22 of `/proc/<pid>/stat`.
    pub start: Option<String>,
    /// As `/proc/<pid>/ns/pid` names it.
    pub pid_namespace: Option<String>,
}

pub(crate) trait Harness: Sync {
    fn layout(&self) -> &'static Layout;

    fn default_root(&self) -> Option<PathBuf>;

    /// `first_record` reads the file, for where its name is not enough.
    fn identify(
        &self,
        file: &Location,
        first_record: &dyn Fn() -> Option<String>,
    ) -> Option<Identity>;

    /// The names, in a root's immediate subfolders, of files or folders that may hold this transcript.
    fn names_for(&self, id: &SessionId) -> Vec<String>;

    fn beside(&self, file: &Location, identity: &Identity, side: Side) -> Option<Location>;

    /// Reads the `Side::Origin` file.
    fn origin(&self, text: &str, identity: &Identity) -> Option<Origin>;

    /// `None` if the text is not one JSON object. At either `detail` it gives the same parts.
    fn read<'a>(&self, text: &'a str, identity: &Identity, detail: Detail) -> Option<Record<'a>>;

    /// Whether an object found amid damage is a whole record, and not a part of a torn one.
    fn is_record(&self, text: &str, could_be_nested: bool) -> bool;

    /// The folder of status files, if its processes keep them.
    fn status_root(&self, _root: &Root) -> Option<Root> {
        None
    }

    fn live_status(&self, _text: &str) -> Option<LiveStatus> {
        None
    }
}

/// The runtime that a registration's `harness` names.
pub(crate) fn runtime_named(name: &str) -> Option<&'static str> {
    let name = if name == "claude" { CLAUDE_CODE } else { name };
    RUNTIMES.into_iter().chain([CURSOR]).find(|runtime| *runtime == name)
}

/// `None` for a runtime that loggia cannot read.
pub(crate) fn reading(runtime: &str) -> Option<&'static dyn Harness> {
    ALL.into_iter().find(|harness| harness.layout().runtime == runtime)
}

pub(crate) fn of(root: &Root) -> &'static dyn Harness {
    reading(root.runtime()).expect("a root's layout is a harness's")
}

pub(crate) fn default_roots() -> Vec<Root> {
    let root = |harness: &dyn Harness| {
        Some(Root::new(std::path::absolute(harness.default_root()?).ok()?, harness.layout()))
    };
    ALL.into_iter().filter_map(root).collect()
}

/// The folder that `variable` names, else `name` in the home folder.
fn configured_folder(variable: &str, name: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(name)))
}
