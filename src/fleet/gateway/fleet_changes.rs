//! Merges the changes of all the workspaces that a caller may read, as workspaces come and go.

use std::{collections::HashMap, sync::Arc};

use futures_util::{
    StreamExt,
    future::join_all,
    stream::{self, AbortHandle, Abortable, BoxStream, SelectAll},
};
use tokio::{sync::watch, time::timeout};

use super::workspace_readers::{WORKSPACE_TIMEOUT, WorkspaceReaders};
use crate::{
    model::Change,
    store::access::{Caller, Workspace, WorkspaceKind},
    support::error::Result,
};

/// Returns the changes from now on in every pushed or remote workspace that `caller` may read.
pub(super) async fn follow(
    readers: Arc<WorkspaceReaders>,
    caller: Caller,
) -> Result<BoxStream<'static, Change>> {
    let mut follower = Follower {
        access_changes: readers.access.changes(),
        readers,
        caller,
        streams: SelectAll::new(),
        followed: HashMap::new(),
    };
    follower.sync_workspaces(Phase::Opening).await?;
    let changes = stream::unfold(follower, |mut follower| async {
        Some((follower.next().await?, follower))
    });
    Ok(changes.boxed())
}

/// When a workspace starts to be followed.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The stream is being opened. The caller lists the transcripts only after that, so nodes
    /// should be connected first.
    Opening,
    /// The caller has its list already, and needs a `Refresh` to list the new workspace.
    Running,
}

struct Follower {
    readers: Arc<WorkspaceReaders>,
    caller: Caller,
    access_changes: watch::Receiver<()>,
    streams: SelectAll<Abortable<BoxStream<'static, Change>>>,
    /// The workspaces that have a stream in `streams`, by uid.
    followed: HashMap<String, FollowedWorkspace>,
}

struct FollowedWorkspace {
    id: String,
    stream: AbortHandle,
}

impl Follower {
    /// Returns the next change. An error ends the stream, and the caller then reconnects.
    async fn next(&mut self) -> Option<Change> {
        loop {
            tokio::select! {
                Some(change) = self.streams.next() => return Some(change),
                _ = self.access_changes.changed() => {}
            }
            if let Err(error) = self.sync_workspaces(Phase::Running).await {
                tracing::debug!(%error, "ended a stream of the fleet's changes");
                return None;
            }
        }
    }

    /// Starts to follow the workspaces that are new, and stops following those that are gone.
    async fn sync_workspaces(&mut self, phase: Phase) -> Result<()> {
        // Each workspace that still exists is moved back, which leaves the removed ones here.
        let mut removed = std::mem::take(&mut self.followed);
        let mut added = Vec::new();
        for workspace in self.readers.visible_workspaces(&self.caller).await? {
            if workspace.kind == WorkspaceKind::Local {
                continue;
            }
            if let Some(followed) = removed.remove(&workspace.uid) {
                self.followed.insert(workspace.uid, followed);
            } else {
                added.push(workspace);
            }
        }
        let opening = added
            .iter()
            .map(|workspace| open_changes(&self.readers, &self.caller, workspace, phase));
        let opened = join_all(opening).await;
        for (workspace, changes) in added.into_iter().zip(opened) {
            let followed = FollowedWorkspace {
                id: workspace.id.to_string(),
                stream: self.add_stream(changes?),
            };
            self.followed.insert(workspace.uid, followed);
        }
        for workspace in removed.into_values() {
            workspace.stream.abort();
            self.add_stream(stream::iter([Change::Refresh(workspace.id)]).boxed());
        }
        Ok(())
    }

    fn add_stream(&mut self, changes: BoxStream<'static, Change>) -> AbortHandle {
        let (changes, handle) = stream::abortable(changes);
        self.streams.push(changes);
        handle
    }
}

/// Opens the changes of one pushed or remote workspace.
async fn open_changes(
    readers: &WorkspaceReaders,
    caller: &Caller,
    workspace: &Workspace,
    phase: Phase,
) -> Result<BoxStream<'static, Change>> {
    if workspace.kind == WorkspaceKind::Pushed {
        let changes = readers.reader(workspace, caller)?.changes().await?;
        let refresh = (phase == Phase::Running).then(|| Change::Refresh(workspace.id.to_string()));
        return Ok(stream::iter(refresh).chain(changes).boxed());
    }
    // A subscription sends its own `Refresh` when it connects, or `Unreachable` if it cannot.
    let upstream = readers.upstream(workspace, caller);
    let subscription = readers.subscriptions.get_or_start(&upstream);
    if phase == Phase::Opening {
        // One node that is slow or down must not fail the whole stream.
        let _ = timeout(WORKSPACE_TIMEOUT, subscription.wait_for_first_attempt()).await;
    }
    Ok(subscription.follow())
}
