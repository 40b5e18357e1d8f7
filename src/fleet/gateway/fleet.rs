//! One list, one search and one stream of changes, across all the workspaces that a token may read.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    StreamExt,
    future::join_all,
    stream::{
        AbortHandle, Abortable, BoxStream, FuturesUnordered, SelectAll, {self},
    },
};
use tokio::{sync::watch, time::timeout};

use super::Gateway;
use crate::{
    model::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, Page, PageQuery, Reader,
        SearchQuery, StreamedBody, Summary, Target, UsageQuery, UsageReport,
    },
    store::access::{Caller, Workspace, WorkspaceKind},
    support::error::{Code, Error, Result},
};

/// A workspace that takes longer is named as unreachable, and the rest are shown.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct FleetReader {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
}

impl FleetReader {
    async fn workspaces(&self) -> Result<Vec<Workspace>> {
        self.gateway.access.workspaces(self.caller.token()?).await
    }

    /// Hands over each answer as it comes, and gives the workspaces that had none.
    async fn ask_all<T, F: Future<Output = Result<T>>>(
        &self,
        ask: impl Fn(Arc<dyn Reader>) -> F,
        mut take: impl FnMut(T),
    ) -> Result<Vec<String>> {
        let ask = |workspace: Workspace| {
            let answer = self.gateway.reader(&workspace, &self.caller).map(&ask);
            async move {
                (
                    timeout(PATIENCE, async { answer?.await }).await,
                    workspace.id.to_string(),
                )
            }
        };
        let mut answers: FuturesUnordered<_> =
            self.workspaces().await?.into_iter().map(ask).collect();
        let mut unreachable = Vec::new();
        while let Some((answer, workspace)) = answers.next().await {
            match answer {
                Ok(Ok(answer)) => take(answer),
                // It answers, but has no such thing.
                Ok(Err(error)) if matches!(error.code, Code::NotImplemented | Code::NotFound) => {}
                _ => unreachable.push(workspace),
            }
        }
        unreachable.sort_unstable();
        Ok(unreachable)
    }

    /// With `is_first`, a node's first answer is awaited. Otherwise the viewer is told to list the workspace.
    async fn changes_of(
        &self,
        workspace: &Workspace,
        is_first: bool,
    ) -> Result<BoxStream<'static, Change>> {
        if workspace.kind == WorkspaceKind::Pushed {
            let refresh = (!is_first).then(|| Change::Refresh(workspace.id.to_string()));
            return Ok(stream::iter(refresh)
                .chain(
                    self.gateway
                        .reader(workspace, &self.caller)?
                        .changes()
                        .await?,
                )
                .boxed());
        }
        let link = self
            .gateway
            .links
            .to(&self.gateway.upstream(workspace, &self.caller));
        if is_first {
            let _ = timeout(PATIENCE, link.first_attempt()).await;
        }
        Ok(link.follow())
    }
}

fn in_its_workspace() -> Error {
    Code::NotFound.with(
        "On a gateway, a transcript is read under its workspace; use the `href` in its summary.",
    )
}

#[async_trait]
impl Reader for FleetReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let mut all = Listing::default();
        let unreachable = Some(
            self.ask_all(
                |reader| async move { reader.list(query).await },
                |listing| all.add(listing, query.limit),
            )
            .await?,
        );
        all.trim(query.limit);
        Ok(Listing { unreachable, ..all })
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let mut all = Hits::default();
        let unreachable = Some(
            self.ask_all(
                |reader| async move { reader.search(query).await },
                |found| all.add(found, query.limit),
            )
            .await?,
        );
        Ok(Hits { unreachable, ..all })
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let mut all = UsageReport::default();
        let take = |report: UsageReport| {
            all.rows.extend(report.rows);
            all.indexing |= report.indexing;
        };
        let unreachable = Some(
            self.ask_all(|reader| async move { reader.usage(query).await }, take)
                .await?,
        );
        all.rows
            .sort_by(|a, b| (a.day, &a.workspace).cmp(&(b.day, &b.workspace)));
        Ok(UsageReport { unreachable, ..all })
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let mut follower = Follower {
            fleet: self.clone(),
            access_changes: self.gateway.access.changes(),
            streams: SelectAll::new(),
            followed: HashMap::new(),
        };
        follower.follow(true).await?;
        Ok(stream::unfold(follower, |mut follower| async {
            Some((follower.next().await?, follower))
        })
        .boxed())
    }

    /// Its `href` leads to the rest. Of several workspaces that hold it, the one with the latest entry answers.
    async fn summary(&self, id: &str) -> Result<Summary> {
        let mut found = Vec::new();
        let silent = self
            .ask_all(
                |reader| async move { reader.summary(id).await },
                |summary| found.push(summary),
            )
            .await?;
        found
            .into_iter()
            .min_by_key(Summary::cursor)
            .ok_or_else(|| {
                let but = if silent.is_empty() {
                    String::new()
                } else {
                    format!(", but {} did not answer", silent.join(", "))
                };
                Code::NotFound.with(format!(
                    "No workspace has such a transcript{but}; check the id against the list."
                ))
            })
    }

    async fn page(&self, _: &Target, _: &PageQuery) -> Result<Page> {
        Err(in_its_workspace())
    }

    async fn entry(&self, _: &str, _: u64) -> Result<Entry> {
        Err(in_its_workspace())
    }

    async fn image(&self, _: &str, _: u64, _: u64) -> Result<Image> {
        Err(in_its_workspace())
    }

    async fn records(&self, _: &str, _: u64) -> Result<StreamedBody> {
        Err(in_its_workspace())
    }

    async fn memories(&self) -> Result<Memories> {
        Err(in_its_workspace())
    }
}

struct Follower {
    fleet: FleetReader,
    access_changes: watch::Receiver<()>,
    streams: SelectAll<Abortable<BoxStream<'static, Change>>>,
    /// By uid, with each workspace's id.
    followed: HashMap<String, (String, AbortHandle)>,
}

impl Follower {
    /// Follows the workspaces that there are now, and no others.
    async fn follow(&mut self, is_first: bool) -> Result<()> {
        let (fleet, mut before, mut added) = (
            self.fleet.clone(),
            std::mem::take(&mut self.followed),
            Vec::new(),
        );
        for workspace in fleet
            .workspaces()
            .await?
            .into_iter()
            .filter(|workspace| workspace.kind != WorkspaceKind::Local)
        {
            match before.remove_entry(&workspace.uid) {
                Some(followed) => self.followed.extend([followed]),
                None => added.push(workspace),
            }
        }
        let streams = join_all(
            added
                .iter()
                .map(|workspace| fleet.changes_of(workspace, is_first)),
        )
        .await;
        for (workspace, changes) in added.into_iter().zip(streams) {
            let handle = self.add(changes?);
            self.followed
                .insert(workspace.uid, (workspace.id.to_string(), handle));
        }
        for (removed, handle) in before.into_values() {
            handle.abort();
            self.add(stream::iter([Change::Refresh(removed)]).boxed());
        }
        Ok(())
    }

    fn add(&mut self, changes: BoxStream<'static, Change>) -> AbortHandle {
        let (changes, handle) = stream::abortable(changes);
        self.streams.push(changes);
        handle
    }

    async fn next(&mut self) -> Option<Change> {
        loop {
            tokio::select! {
                Some(change) = self.streams.next() => return Some(change),
                _ = self.access_changes.changed() => {}
            }
            self.follow(false).await.ok()?;
        }
    }
}
