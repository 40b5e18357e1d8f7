//! Gives each workspace its reader.

mod fleet;
mod kept;
mod link;
mod remote;
mod untrusted;
mod upstream;

use std::{collections::HashSet, sync::Arc, time::Duration};

use bytes::Bytes;
use fleet::FleetReader;
use kept::KeptReader;
use link::Links;
use remote::RemoteReader;
use tokio::sync::Semaphore;
use upstream::Upstream;
pub(crate) use upstream::VIA;

use crate::{
    fleet::{
        client::UpstreamClient,
        protocol::{PushReceipt, decode_push},
    },
    model::Reader,
    node::{LocalReader, Node, Selection},
    store::{
        access::{Access, Caller, Workspace, WorkspaceKind},
        archive::{Archive, ArchiveReader},
    },
    support::{
        error::{Code, Result},
        tasks::Tasks,
    },
};

/// Bounds the memory that pushes take once they are decompressed.
const PUSHES_AT_ONCE: usize = 4;

pub(crate) struct Gateway {
    pub upstream_client: Arc<UpstreamClient>,
    pub archive: Arc<Archive>,
    /// Whether the node's own entries are in the archive too.
    pub keeps: bool,
    access: Arc<Access>,
    /// `None` where the gateway runs alone.
    node: Option<Arc<Node>>,
    links: Arc<Links>,
    push_permits: Semaphore,
}

impl Gateway {
    pub fn start(
        access: Arc<Access>,
        node: Option<Arc<Node>>,
        upstream_client: UpstreamClient,
        archive: Arc<Archive>,
        keeps: bool,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let (task_access, task_archive) = (access.clone(), archive.clone());
        tasks.spawn("removed-workspaces", move || {
            keep_orphans_out(task_access.clone(), task_archive.clone())
        });
        if let Some(node) = node.clone() {
            let access = access.clone();
            tasks.spawn("local-workspaces", move || {
                keep_feeds(access.clone(), node.clone())
            });
        }
        Arc::new(Self {
            upstream_client: upstream_client.into(),
            archive,
            keeps,
            access,
            node,
            links: Links::new(tasks.clone()).into(),
            push_permits: Semaphore::new(PUSHES_AT_ONCE),
        })
    }

    /// Stores the body of a push under the workspace with this uid.
    pub async fn receive_push(&self, workspace: &str, body: Bytes) -> Result<PushReceipt> {
        let _permit = self.push_permits.acquire().await;
        let batch = tokio::task::spawn_blocking(move || decode_push(&body)).await??;
        Ok(self.archive.store(workspace, batch).await?.into())
    }

    /// The node's files, with what it has kept of those that are gone.
    pub fn local(&self, files: LocalReader) -> Arc<dyn Reader> {
        if self.keeps {
            Arc::new(KeptReader::new(files, self.archive.clone()))
        } else {
            Arc::new(files)
        }
    }

    /// The caller must have been found to be allowed to read the workspace.
    pub fn reader(&self, workspace: &Workspace, caller: &Caller) -> Result<Arc<dyn Reader>> {
        match (workspace.kind, &self.node) {
            (WorkspaceKind::Local, Some(node)) => {
                Ok(self.local(node.read_workspace(selection(workspace))))
            }
            (WorkspaceKind::Pushed, _) => {
                let Workspace {
                    uid, id, runtime, ..
                } = workspace.clone();
                Ok(Arc::new(ArchiveReader {
                    archive: self.archive.clone(),
                    uid,
                    workspace: Some(id.to_string()),
                    runtime,
                    kept_filter: None,
                }))
            }
            (WorkspaceKind::Local, None) => Err(Code::Unavailable.with(
                "This workspace is local, so only `loggia serve` on its data folder can read it.",
            )),
            (WorkspaceKind::Remote, _) => Ok(Arc::new(RemoteReader {
                upstream: self.upstream(workspace, caller),
                links: self.links.clone(),
            })),
        }
    }

    pub fn fleet(self: &Arc<Self>, caller: Caller) -> Arc<dyn Reader> {
        Arc::new(FleetReader {
            gateway: self.clone(),
            caller,
        })
    }

    fn upstream(&self, workspace: &Workspace, caller: &Caller) -> Upstream {
        Upstream {
            access: self.access.clone(),
            upstream_client: self.upstream_client.clone(),
            workspace: workspace.clone().into(),
            token: caller.forwarded_token(),
        }
    }
}

fn selection(workspace: &Workspace) -> Selection {
    let Workspace {
        uid,
        id,
        cwd,
        runtime,
        ..
    } = workspace.clone();
    Selection {
        uid,
        workspace: id.to_string(),
        cwd,
        runtime,
    }
}

/// A workspace may be removed by a command, or on another replica.
async fn keep_orphans_out(access: Arc<Access>, archive: Arc<Archive>) -> anyhow::Result<()> {
    let mut changes = access.changes();
    loop {
        archive.remove_orphans().await?;
        tokio::time::sleep(Duration::from_secs(2)).await;
        let _ = changes.changed().await;
    }
}

/// A feed begins when the node first sees its workspace, not when it is first asked for.
async fn keep_feeds(access: Arc<Access>, node: Arc<Node>) -> anyhow::Result<()> {
    let (mut changes, mut running) = (access.changes(), HashSet::new());
    loop {
        let Ok(workspaces) = access.local_workspaces().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        workspaces
            .iter()
            .for_each(|workspace| drop(node.read_workspace(selection(workspace))));
        let before = std::mem::replace(
            &mut running,
            workspaces
                .into_iter()
                .map(|workspace| workspace.uid)
                .collect(),
        );
        for removed in before.difference(&running) {
            // At worst its rows stay, and nothing reads them.
            let _ = node.remove_feed(removed).await;
        }
        let _ = changes.changed().await;
    }
}
