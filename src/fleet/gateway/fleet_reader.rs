//! Merges the lists, counts, searches, edits and usage of all the workspaces that a caller may read.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    StreamExt,
    stream::{BoxStream, FuturesUnordered},
};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout, timeout_at},
};

use super::{
    error::UpstreamError,
    fleet_changes,
    workspace_readers::{WORKSPACE_TIMEOUT, WorkspaceReaders},
};
use crate::{
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
        Overview, OverviewBuilder, Page, PageQuery, Reader, SearchQuery, StreamedBody, Summary,
        Target, UsageQuery, UsageReport, WorkspaceCount,
    },
    store::access::{Caller, Name, Workspace, WorkspaceKind},
    support::{
        error::{Code, Error, Failure, Result},
        memory_budget::Reserved,
    },
};

/// How many of the workspaces that this service holds are read at once for one request.
const MAX_LOCAL_READS: usize = 4;
/// A read of the whole fleet answers after this long, and names the workspaces that it left out.
const FLEET_TIMEOUT: Duration = Duration::from_secs(10);

/// A transcript's contents were requested without naming its workspace.
#[derive(Debug, thiserror::Error)]
#[error("On a gateway, a transcript is read under its workspace; use the `href` in its summary.")]
struct WorkspaceRequired;

impl Failure for WorkspaceRequired {
    fn code(&self) -> Code {
        Code::NotFound
    }
}

pub(super) struct FleetReader {
    pub readers: Arc<WorkspaceReaders>,
    pub caller: Caller,
}

impl FleetReader {
    /// Runs `read` on every workspace, many at once, and passes each answer to `merge` as it arrives.
    ///
    /// Returns the sorted ids of the workspaces that failed or took too long.
    async fn read_all<T, F: Future<Output = Result<T>>>(
        &self,
        read: impl Fn(Arc<dyn Reader>) -> F,
        mut merge: impl FnMut(&Name, T),
    ) -> Result<Vec<String>> {
        let deadline = Instant::now() + FLEET_TIMEOUT;
        let local_reads = &Semaphore::new(MAX_LOCAL_READS);
        let read_one = |workspace: Workspace| {
            let reading = self.readers.reader(&workspace, &self.caller).map(&read);
            async move {
                let reading = async { reading?.await };
                let in_turn = async {
                    if workspace.kind == WorkspaceKind::Remote {
                        let _permit = self.readers.fleet_requests.acquire(&workspace.org, 1).await;
                        return timeout(WORKSPACE_TIMEOUT, reading).await;
                    }
                    // A read here may have to wait for its org's turn, so only the deadline applies.
                    let _permit = local_reads.acquire().await;
                    Ok(reading.await)
                };
                let outcome = timeout_at(deadline, in_turn).await.flatten();
                (workspace.id, outcome)
            }
        };
        let workspaces = self.readers.visible_workspaces(&self.caller).await?;
        let mut pending: FuturesUnordered<_> = workspaces.into_iter().map(read_one).collect();
        let mut unreachable = Vec::new();
        while let Some((workspace, outcome)) = pending.next().await {
            match outcome {
                Ok(Ok(answer)) => merge(&workspace, answer),
                Ok(Err(error)) if has_nothing_to_add(&error) => {}
                Ok(Err(error)) => {
                    tracing::debug!(%workspace, %error, "left out a workspace that failed");
                    unreachable.push(workspace.to_string());
                }
                Err(_) => {
                    tracing::debug!(%workspace, "left out a workspace that took too long");
                    unreachable.push(workspace.to_string());
                }
            }
        }
        unreachable.sort_unstable();
        Ok(unreachable)
    }
}

/// Returns whether a workspace lacks the feature or the transcript. A node that is only too old may
/// well have something, and is named.
fn has_nothing_to_add(error: &Error) -> bool {
    let is_too_old = matches!(error.downcast_ref(), Some(UpstreamError::NodeTooOld));
    matches!(error.code, Code::NotImplemented | Code::NotFound) && !is_too_old
}

/// Has a workspace that cannot be searched named, so that it does not seem to have no hits.
fn name_if_unsupported(error: Error) -> Error {
    match error.code {
        Code::NotImplemented => Code::Unavailable.with(error.to_string()),
        _ => error,
    }
}

#[async_trait]
impl Reader for FleetReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let mut merged = Listing::default();
        let read = |reader: Arc<dyn Reader>| async move { reader.list(query).await };
        let merge = |_: &Name, listing| merged.merge(listing, query.limit);
        let unreachable = self.read_all(read, merge).await?;
        merged.trim(query.limit);
        merged.unreachable = Some(unreachable);
        Ok(merged)
    }

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        let mut counts = OverviewBuilder::default();
        let mut workspaces = Vec::new();
        let read = |reader: Arc<dyn Reader>| async move { reader.overview(query).await };
        let merge = |id: &Name, overview: Overview| {
            counts.merge(&overview);
            workspaces.push(WorkspaceCount {
                id: id.to_string(),
                total: overview.total,
                states: overview.states,
            });
        };
        let unreachable = self.read_all(read, merge).await?;
        workspaces.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Overview {
            workspaces: Some(workspaces),
            unreachable: Some(unreachable),
            ..counts.finish()
        })
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        let mut merged = EditHistory::default();
        let read = |reader: Arc<dyn Reader>| async move {
            reader.edits(query).await.map_err(name_if_unsupported)
        };
        let merge = |_: &Name, history| merged.merge(history, query.limit);
        let unreachable = self.read_all(read, merge).await?;
        merged.unreachable = Some(unreachable);
        Ok(merged)
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let mut merged = Hits::default();
        let read = |reader: Arc<dyn Reader>| async move {
            reader.search(query).await.map_err(name_if_unsupported)
        };
        let merge = |_: &Name, hits| merged.merge(hits, query.limit);
        let unreachable = self.read_all(read, merge).await?;
        merged.unreachable = Some(unreachable);
        Ok(merged)
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let mut merged = UsageReport::default();
        let read = |reader: Arc<dyn Reader>| async move { reader.usage(query).await };
        let merge = |_: &Name, report: UsageReport| {
            merged.unpriced.extend(report.unpriced);
            merged.rows.extend(report.rows);
            merged.indexing |= report.indexing;
            merged.unreadable = merged.unreadable.saturating_add(report.unreadable);
        };
        let unreachable = self.read_all(read, merge).await?;
        merged
            .rows
            .sort_by(|a, b| (a.day, &a.workspace).cmp(&(b.day, &b.workspace)));
        merged.unreachable = Some(unreachable);
        Ok(merged)
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        fleet_changes::follow(self.readers.clone(), self.caller.clone()).await
    }

    /// Finds a transcript in any workspace, so that the caller can go on by the summary's `href`.
    /// If several workspaces hold it, the one with the latest entry is chosen.
    async fn summary(&self, id: &str) -> Result<Summary> {
        let mut found = Vec::new();
        let read = |reader: Arc<dyn Reader>| async move { reader.summary(id).await };
        let unreachable = self
            .read_all(read, |_, summary| found.push(summary))
            .await?;
        if let Some(latest) = found.into_iter().min_by_key(Summary::cursor) {
            return Ok(latest);
        }
        let caveat = if unreachable.is_empty() {
            String::new()
        } else {
            format!(", but {} did not answer", unreachable.join(", "))
        };
        Err(Code::NotFound.with(format!(
            "No workspace has such a transcript{caveat}; check the id against the list."
        )))
    }

    async fn page(&self, _: &Target, _: &PageQuery) -> Result<Page> {
        Err(WorkspaceRequired.into())
    }

    async fn entry(&self, _: &str, _: u64) -> Result<Reserved<Entry>> {
        Err(WorkspaceRequired.into())
    }

    async fn image(&self, _: &str, _: u64, _: u64) -> Result<Reserved<Image>> {
        Err(WorkspaceRequired.into())
    }

    async fn records(&self, _: &str, _: u64) -> Result<StreamedBody> {
        Err(WorkspaceRequired.into())
    }

    async fn outline(&self, _: &str) -> Result<Outline> {
        Err(WorkspaceRequired.into())
    }

    async fn memories(&self) -> Result<Memories> {
        Err(WorkspaceRequired.into())
    }
}
