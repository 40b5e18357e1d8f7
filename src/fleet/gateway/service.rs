//! The `Gateway`, through which the API reads workspaces and stores pushes.

use std::sync::Arc;

use bytes::Bytes;
use tokio::{sync::Semaphore, time::Instant};

use super::{
    fleet_reader::FleetReader, maintenance, subscription::Subscriptions,
    workspace_readers::WorkspaceReaders,
};
use crate::{
    fleet::{
        client::UpstreamClient,
        protocol::{PushReceipt, decode_push},
    },
    model::Reader,
    node::{LocalReader, Node},
    store::{
        access::{Access, Caller, Workspace},
        archive::Archive,
    },
    support::{error::Result, tasks::Tasks},
};

/// This bounds the memory that pushes take once they are decompressed.
const MAX_CONCURRENT_PUSHES: usize = 4;

pub(crate) struct Gateway {
    pub upstream_client: Arc<UpstreamClient>,
    pub archive: Arc<Archive>,
    readers: Arc<WorkspaceReaders>,
    push_permits: Semaphore,
}

impl Gateway {
    /// Makes the gateway and starts its background tasks. `node` is `None` if it runs alone, and
    /// `keeps_entries` says that the node also stores its own entries in the archive.
    pub fn start(
        access: Arc<Access>,
        node: Option<Arc<Node>>,
        upstream_client: UpstreamClient,
        archive: Arc<Archive>,
        keeps_entries: bool,
        tasks: &Tasks,
    ) -> Arc<Self> {
        maintenance::start_archive_cleanup(access.clone(), archive.clone(), tasks);
        if let Some(node) = &node {
            maintenance::start_feed_sync(access.clone(), node.clone(), tasks);
        }
        let upstream_client = Arc::new(upstream_client);
        let readers = WorkspaceReaders {
            access,
            node,
            archive: archive.clone(),
            keeps_entries,
            upstream_client: upstream_client.clone(),
            subscriptions: Subscriptions::new(tasks.clone()).into(),
        };
        Arc::new(Self {
            upstream_client,
            archive,
            readers: readers.into(),
            push_permits: Semaphore::new(MAX_CONCURRENT_PUSHES),
        })
    }

    /// Decodes the body of a push, and stores it under the workspace with this uid.
    pub async fn receive_push(&self, workspace_uid: &str, body: Bytes) -> Result<PushReceipt> {
        let started = Instant::now();
        let compressed_bytes = body.len();
        let _permit = self.push_permits.acquire().await;
        let batch = tokio::task::spawn_blocking(move || decode_push(&body)).await??;
        let updates = batch.updates.len();
        let receipt = self.archive.store(workspace_uid, batch).await?;
        tracing::debug!(
            workspace_uid,
            compressed_bytes,
            updates,
            elapsed = ?started.elapsed(),
            "stored a push"
        );
        Ok(receipt.into())
    }

    /// Returns a reader of the node's files, and of what it has kept from files that are gone.
    pub fn local_reader(&self, files: LocalReader) -> Arc<dyn Reader> {
        self.readers.with_kept_entries(files)
    }

    /// Returns a reader of one workspace. Check first that `caller` may read that workspace.
    pub fn workspace_reader(
        &self,
        workspace: &Workspace,
        caller: &Caller,
    ) -> Result<Arc<dyn Reader>> {
        self.readers.reader(workspace, caller)
    }

    /// Returns a reader of all the workspaces that `caller` may read.
    pub fn fleet_reader(&self, caller: Caller) -> Arc<dyn Reader> {
        Arc::new(FleetReader {
            readers: self.readers.clone(),
            caller,
        })
    }
}
