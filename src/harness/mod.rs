//! The agent programs that loggia knows, and where each keeps its files.

use std::path::PathBuf;

use crate::roots::Root;

pub(crate) const CLAUDE_CODE: &str = "claude-code";
pub(crate) const CURSOR: &str = "cursor";
pub(crate) const RUNTIMES: [&str; 5] = [CLAUDE_CODE, "codex", "gemini-cli", "pi", "copilot-cli"];

/// The runtime that a registration's `harness` names.
pub(crate) fn runtime_named(name: &str) -> Option<&'static str> {
    let name = if name == "claude" { CLAUDE_CODE } else { name };
    RUNTIMES.into_iter().chain([CURSOR]).find(|runtime| *runtime == name)
}

pub(crate) fn default_root() -> Option<Root> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty());
    let folder =
        chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".claude")))?;
    Some(Root::new(std::path::absolute(folder.join("projects")).ok()?))
}
