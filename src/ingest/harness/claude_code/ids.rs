//! The names that Claude Code goes by, and the ids that loggia gives to its subagents.

use crate::ingest::roots::SessionId;

pub(crate) const CLAUDE_CODE: &str = "claude-code";
pub(super) const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
/// The `entrypoint` of `claude -p`.
pub(super) const PRINT_MODE: &str = "sdk-cli";

/// Returns the id of a subagent's transcript, `<top-level session>.<agent>`, if that is a valid id.
pub(super) fn subagent_id(top: &SessionId, agent: &str) -> Option<SessionId> {
    if agent.is_empty() {
        return None;
    }
    format!("{top}.{agent}").parse().ok()
}
