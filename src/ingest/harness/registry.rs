//! The list of harnesses, and ways to look one up.

use super::{
    Harness, claude_code, claude_code::CLAUDE_CODE, cline, codex, continue_cli, copilot_cli, droid,
    gemini_cli, goose, hermes, kimi_code, mistral_vibe, openclaw, opencode, openhands, pi,
    qwen_code,
};
use crate::ingest::roots::{Location, Root};

/// A runtime that can be registered, but whose store is undocumented and so cannot be read.
const CURSOR: &str = "cursor";

pub(crate) static ALL: [&dyn Harness; 17] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &pi::Pi,
    &copilot_cli::CopilotCli,
    &&opencode::OPENCODE,
    &&opencode::KILO_CLI,
    &qwen_code::QwenCode,
    &kimi_code::KimiCode,
    &droid::Droid,
    &cline::Cline,
    &goose::Goose,
    &hermes::Hermes,
    &openclaw::OpenClaw,
    &continue_cli::Continue,
    &openhands::OpenHands,
    &mistral_vibe::MistralVibe,
];

/// Returns the runtime names of the harnesses that loggia can read.
pub(crate) fn runtimes() -> [&'static str; ALL.len()] {
    ALL.map(|harness| harness.layout().runtime)
}

/// Returns the runtimes that a node shares unless it is told which.
pub(crate) fn runtimes_shared_by_default() -> Vec<&'static str> {
    let shared = ALL
        .into_iter()
        .filter(|harness| !harness.features().is_personal);
    shared.map(|harness| harness.layout().runtime).collect()
}

/// Returns the environment variables with which a user moves any harness's folders.
pub(crate) fn root_variables() -> impl Iterator<Item = &'static &'static str> {
    ALL.into_iter().flat_map(|harness| harness.root_variables())
}

/// Returns the runtime that a registration's `harness` field names, or `None` if it is unknown.
pub(crate) fn canonical_runtime(name: &str) -> Option<&'static str> {
    let name = if name == "claude" { CLAUDE_CODE } else { name };
    runtimes()
        .into_iter()
        .chain([CURSOR])
        .find(|runtime| *runtime == name)
}

/// Returns the harness with this runtime name, or `None` if loggia cannot read that runtime.
pub(crate) fn for_runtime(runtime: &str) -> Option<&'static dyn Harness> {
    ALL.into_iter()
        .find(|harness| harness.layout().runtime == runtime)
}

pub(crate) fn for_root(root: &Root) -> &'static dyn Harness {
    for_runtime(root.runtime()).expect("a root's layout is a harness's")
}

/// Lists the roots to read: each harness's own roots, and then the `added` ones. A root whose
/// harness has an archive folder is followed by that folder. `read` gives the text of a harness's
/// settings file.
pub(crate) fn roots(added: Vec<Root>, read: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    let defaults = ALL.into_iter().filter_map(default_root);
    for root in defaults
        .flat_map(|root| with_other_roots(root, read))
        .chain(added)
    {
        let archive = archive_root(&root);
        for root in [root].into_iter().chain(archive) {
            let is_same = |known: &Root| {
                known.path() == root.path()
                    && known.runtime() == root.runtime()
                    && (root.is_added()
                        || known.transcript_patterns() == root.transcript_patterns())
            };
            if !roots.iter().any(is_same) {
                roots.push(root);
            }
        }
    }
    roots
}

fn with_other_roots(default: Root, read: &dyn Fn(&Location) -> Option<String>) -> Vec<Root> {
    let feature = for_root(&default).features().other_roots;
    let others = feature.map(|feature| feature.other_roots(&default, read));
    [vec![default], others.unwrap_or_default()].concat()
}

fn default_root(harness: &dyn Harness) -> Option<Root> {
    let path = std::path::absolute(harness.default_root()?).ok()?;
    Some(Root::new(path, harness.layout()))
}

fn archive_root(root: &Root) -> Option<Root> {
    Some(for_root(root).features().archive_folder?.archive_root(root))
}
