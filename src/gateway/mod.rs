//! Gives each workspace its reader.

use std::{collections::HashSet, sync::Arc, time::Duration};

use crate::{
    access::{Access, Workspace, WorkspaceKind},
    error::{Code, Result},
    node::{Node, Selection},
    transcript::Reader,
};

pub(crate) struct Gateway {
    node: Arc<Node>,
}

impl Gateway {
    pub fn start(access: Arc<Access>, node: Arc<Node>) -> Self {
        tokio::spawn(keep_feeds(access, node.clone()));
        Self { node }
    }

    pub fn reader(&self, workspace: &Workspace) -> Result<Arc<dyn Reader>> {
        match workspace.kind {
            WorkspaceKind::Local => Ok(Arc::new(self.node.read_workspace(selection(workspace)))),
            WorkspaceKind::Remote => Err(Code::Unavailable
                .with("This workspace's node has not registered a URL; start it, and try again.")),
        }
    }
}

fn selection(workspace: &Workspace) -> Selection {
    let Workspace { uid, id, cwd, runtime, .. } = workspace.clone();
    Selection { uid, workspace: id.to_string(), cwd, runtime }
}

/// A feed begins when the node first sees its workspace, not when it is first asked for.
async fn keep_feeds(access: Arc<Access>, node: Arc<Node>) {
    let (mut changes, mut running) = (access.changes(), HashSet::new());
    loop {
        let Ok(workspaces) = access.local_workspaces().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        workspaces.iter().for_each(|workspace| drop(node.read_workspace(selection(workspace))));
        let before = std::mem::replace(
            &mut running,
            workspaces.into_iter().map(|workspace| workspace.uid).collect(),
        );
        for removed in before.difference(&running) {
            // At worst its rows stay, and nothing reads them.
            let _ = node.remove_feed(removed).await;
        }
        let _ = changes.changed().await;
    }
}
