//! The background tasks that react when workspaces are added or removed.
//!
//! A command or another replica may make such a change, so a request handler cannot do this work.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::sleep;

use super::workspace_readers::selection;
use crate::{
    node::Node,
    store::{access::Access, archive::Archive},
    support::tasks::Tasks,
};

const MIN_CLEANUP_INTERVAL: Duration = Duration::from_secs(2);

/// Starts the task that deletes the stored transcripts of removed workspaces.
pub(super) fn start_archive_cleanup(access: Arc<Access>, archive: Arc<Archive>, tasks: &Tasks) {
    tasks.spawn("removed-workspaces", move || {
        clean_archive(access.clone(), archive.clone())
    });
}

/// Starts the task that gives each local workspace a feed, and deletes the feeds of removed ones.
pub(super) fn start_feed_sync(access: Arc<Access>, node: Arc<Node>, tasks: &Tasks) {
    // This outlives a restart of the task, so that no removal is missed.
    let known_uids = Arc::<Mutex<_>>::default();
    tasks.spawn("local-workspaces", move || {
        sync_feeds(access.clone(), node.clone(), known_uids.clone())
    });
}

async fn clean_archive(access: Arc<Access>, archive: Arc<Archive>) -> anyhow::Result<()> {
    let mut access_changes = access.changes();
    loop {
        archive.remove_orphans().await?;
        sleep(MIN_CLEANUP_INTERVAL).await;
        // This cannot fail, because `access` owns the sender.
        let _ = access_changes.changed().await;
    }
}

async fn sync_feeds(
    access: Arc<Access>,
    node: Arc<Node>,
    known_uids: Arc<Mutex<HashSet<String>>>,
) -> anyhow::Result<()> {
    let mut access_changes = access.changes();
    loop {
        let workspaces = access.local_workspaces().await?;
        let mut current_uids = HashSet::new();
        for workspace in workspaces {
            // Making a reader starts the feed, which must not wait for its first request.
            drop(node.read_workspace(selection(&workspace)));
            current_uids.insert(workspace.uid);
        }
        let previous_uids = std::mem::replace(&mut *known_uids.lock(), current_uids.clone());
        for uid in previous_uids.difference(&current_uids) {
            // After a failure the feed's rows stay, which is harmless because nothing reads them.
            if let Err(error) = node.remove_feed(uid).await {
                tracing::debug!(workspace_uid = uid, %error, "cannot delete a feed");
            }
        }
        // This cannot fail, because `access` owns the sender.
        let _ = access_changes.changed().await;
    }
}
