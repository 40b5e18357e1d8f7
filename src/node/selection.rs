//! The rule that says which of a node's transcripts belong to a workspace.

use crate::model::is_in_directory;

/// A workspace, and the filters that choose its transcripts.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    /// The key under which the workspace's feed is stored.
    pub uid: String,
    /// The workspace's name.
    pub workspace: String,
    /// If set, only sessions that started in this directory or below it are selected.
    pub cwd: Option<String>,
    /// If set, only this runtime's sessions are selected.
    pub runtime: Option<String>,
    /// The runtimes whose sessions are selected if `runtime` is not set.
    pub shared_runtimes: Vec<&'static str>,
}

impl Selection {
    /// Returns whether a session of `runtime` that started in `cwd` belongs to the workspace.
    pub(super) fn matches(&self, runtime: &str, cwd: Option<&str>) -> bool {
        let is_shared = match &self.runtime {
            Some(own) => own == runtime,
            None => self.shared_runtimes.contains(&runtime),
        };
        is_shared && is_in_directory(self.cwd.as_deref(), cwd)
    }
}
