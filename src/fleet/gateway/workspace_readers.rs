//! Makes the right reader for each kind of workspace.

use std::{sync::Arc, time::Duration};

use super::{
    kept_reader::KeptReader, remote_reader::RemoteReader, subscription::Subscriptions,
    turns::Turns, upstream::Upstream,
};
use crate::{
    fleet::client::UpstreamClient,
    ingest::harness,
    model::Reader,
    node::{LocalReader, Node, Selection},
    store::{
        access::{Access, Caller, Workspace, WorkspaceKind},
        archive::{Archive, ArchiveReader},
    },
    support::{
        error::{Code, Result},
        fair_limit::FairLimit,
    },
};

/// This is how long a read of the whole fleet waits for any one workspace before going on.
pub(super) const WORKSPACE_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct WorkspaceReaders {
    pub access: Arc<Access>,
    /// This is `None` if the gateway runs alone.
    pub node: Option<Arc<Node>>,
    pub archive: Arc<Archive>,
    /// Whether the node also stores its own entries in the archive.
    pub keeps_entries: bool,
    pub upstream_client: Arc<UpstreamClient>,
    pub subscriptions: Arc<Subscriptions>,
    pub turns: Turns,
    /// Limits the requests to nodes that reads of the whole fleet have open, by org.
    pub fleet_requests: FairLimit,
}

impl WorkspaceReaders {
    /// Returns the workspaces that `caller` may read.
    pub async fn visible_workspaces(&self, caller: &Caller) -> Result<Vec<Workspace>> {
        self.access.workspaces(caller.token()?).await
    }

    /// Returns a reader of one workspace. It does not check that `caller` may read that workspace.
    pub fn reader(&self, workspace: &Workspace, caller: &Caller) -> Result<Arc<dyn Reader>> {
        match workspace.kind {
            WorkspaceKind::Local => self.local_reader(workspace),
            WorkspaceKind::Pushed => {
                let reader = ArchiveReader {
                    archive: self.archive.clone(),
                    db: self.archive.db.for_org(&workspace.org),
                    uid: workspace.uid.clone(),
                    workspace: Some(workspace.id.to_string()),
                    runtime: workspace.runtime.clone(),
                    kept_filter: None,
                };
                Ok(self.turns.apply_to(reader, &workspace.org))
            }
            // Its node does the work of a search, and takes turns itself.
            WorkspaceKind::Remote => Ok(Arc::new(RemoteReader {
                upstream: self.upstream(workspace, caller),
                subscriptions: self.subscriptions.clone(),
            })),
        }
    }

    fn local_reader(&self, workspace: &Workspace) -> Result<Arc<dyn Reader>> {
        let Some(node) = &self.node else {
            return Err(Code::Unavailable.with(
                "This workspace is local, so only `loggia serve` on its data folder can read it.",
            ));
        };
        Ok(self.reader_of_files(node.read_workspace(selection(workspace)), &workspace.org))
    }

    /// Returns a reader of the node's files, and of what it has kept from files that are gone.
    pub fn reader_of_files(&self, files: LocalReader, org: &str) -> Arc<dyn Reader> {
        if self.keeps_entries {
            self.turns
                .apply_to(KeptReader::new(files, self.archive.clone(), org), org)
        } else {
            self.turns.apply_to(files, org)
        }
    }

    /// Returns the means to send requests to a remote workspace's node on behalf of `caller`.
    pub fn upstream(&self, workspace: &Workspace, caller: &Caller) -> Upstream {
        Upstream {
            access: self.access.clone(),
            client: self.upstream_client.clone(),
            workspace: workspace.clone().into(),
            caller_token: caller.forwarded_token(),
        }
    }
}

/// Returns which of the node's transcripts belong to a local workspace.
pub(super) fn selection(workspace: &Workspace) -> Selection {
    Selection {
        uid: workspace.uid.clone(),
        workspace: workspace.id.to_string(),
        cwd: workspace.cwd.clone(),
        runtime: workspace.runtime.clone(),
        shared_runtimes: harness::runtimes_shared_by_default(),
    }
}
