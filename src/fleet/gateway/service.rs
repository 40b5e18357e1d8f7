//! The `Gateway`, through which the API reads workspaces and stores pushes.

use std::sync::Arc;

use bytes::Bytes;
use tokio::time::Instant;

use super::{
    fleet_reader::FleetReader, maintenance, subscription::Subscriptions, turns::Turns,
    workspace_readers::WorkspaceReaders,
};
use crate::{
    fleet::{
        client::UpstreamClient,
        protocol::{MAX_PUSH_BYTES, PushReceipt, decode_push},
    },
    model::Reader,
    node::{LocalReader, Node},
    store::{
        access::{Access, Caller, Workspace},
        archive::Archive,
        audit::Actor,
    },
    support::{error::Result, fair_limit::FairLimit, tasks::Tasks},
};

/// This bounds the memory that pushes take once they are decompressed.
const MAX_CONCURRENT_PUSHES: usize = 4;
const MAX_CONCURRENT_PUSHES_PER_ORG: usize = 3;
/// This bounds the memory that pushes take while they arrive and wait for their turn.
const MAX_PUSH_BODY_BYTES: usize = 8 * MAX_PUSH_BYTES;
const MAX_FLEET_REQUESTS: usize = 2048;
const MAX_FLEET_REQUESTS_PER_ORG: usize = 512;

pub(crate) struct Gateway {
    pub upstream_client: Arc<UpstreamClient>,
    pub archive: Arc<Archive>,
    readers: Arc<WorkspaceReaders>,
    push_permits: FairLimit,
    push_bodies: FairLimit,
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
            turns: Turns::new(),
            fleet_requests: FairLimit::new(MAX_FLEET_REQUESTS, MAX_FLEET_REQUESTS_PER_ORG),
        };
        Arc::new(Self {
            upstream_client,
            archive,
            readers: readers.into(),
            push_permits: FairLimit::new(MAX_CONCURRENT_PUSHES, MAX_CONCURRENT_PUSHES_PER_ORG),
            push_bodies: FairLimit::new(MAX_PUSH_BODY_BYTES, MAX_PUSH_BODY_BYTES / 2),
        })
    }

    /// Waits for the memory to take in a push, then awaits its `body`, decodes it and stores it.
    pub async fn receive_push(
        &self,
        workspace: &Workspace,
        declared_bytes: Option<u64>,
        body: impl Future<Output = Result<Bytes>>,
    ) -> Result<PushReceipt> {
        let started = Instant::now();
        let workspace_uid = &workspace.uid;
        let max_bytes = declared_bytes
            .unwrap_or(u64::MAX)
            .min(MAX_PUSH_BYTES as u64);
        let _memory = self
            .push_bodies
            .acquire(&workspace.org, max_bytes as usize)
            .await;
        let body = body.await?;
        let compressed_bytes = body.len();
        let permit = self.push_permits.acquire(&workspace.org, 1).await;
        let batch = tokio::task::spawn_blocking(move || decode_push(&body)).await??;
        let updates = batch.updates.len();
        let (archive, uid) = (self.archive.clone(), workspace_uid.clone());
        // A write goes on if its node hangs up, so the permit must last as long.
        let write = tokio::spawn(async move {
            let _permit = permit;
            archive.store(&uid, batch).await
        });
        let receipt = write.await??;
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
        self.readers.reader_of_files(files, Actor::DEFAULT_ORG)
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
