//! What `loggia hook` tells its node. A field may be added, but none may change, because a hook is
//! often of a newer version than the running node.

use serde::{Deserialize, Serialize};

use crate::{
    ingest::{harness::HookEvent, roots::SessionId},
    support::{platform::ProcessIdentity, time::Time},
};

#[derive(Serialize, Deserialize)]
pub(crate) struct HookReport {
    pub session: SessionId,
    pub time: Time,
    pub event: HookEvent,
    /// The harness's process, if it was found and serves only one terminal.
    pub process: Option<ReportedProcess>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ReportedProcess {
    pub identity: ProcessIdentity,
    /// A process id means something only to a node in the same namespace.
    pub pid_namespace: Option<String>,
    pub tmux_pane: Option<String>,
}

impl HookReport {
    pub const ROUTE: &str = "/internal/v1/hooks";

    /// Returns the transcript that the report is about, which may be a subagent's.
    pub fn transcript(&self) -> &SessionId {
        match &self.event {
            HookEvent::PromptOpened(prompt) => prompt.subagent.as_ref().unwrap_or(&self.session),
            _ => &self.session,
        }
    }
}
