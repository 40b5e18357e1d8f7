//! The list of harnesses, and ways to look one up.

use super::{Harness, claude_code, claude_code::CLAUDE_CODE, codex, copilot_cli, gemini_cli, pi};
use crate::ingest::roots::Root;

/// A runtime that can be registered, but whose store is undocumented and so cannot be read.
const CURSOR: &str = "cursor";

pub(crate) static ALL: [&dyn Harness; 5] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &pi::Pi,
    &copilot_cli::CopilotCli,
];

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
    all.flat_map(|root| [Some(root.clone()), archive_of(&root)])
        .flatten()
        .collect()
}

fn archive_of(root: &Root) -> Option<Root> {
    Some(for_root(root).features().archive_folder?.archive_root(root))
}
