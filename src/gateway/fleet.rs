//! One list, one search and one stream of changes, across all the workspaces that a token may read.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    StreamExt,
    future::join_all,
    stream::{self, AbortHandle, Abortable, BoxStream, FuturesUnordered, SelectAll},
};
use tokio::{sync::watch, time::timeout};

use super::{Gateway, link::Link};
use crate::{
    access::{Caller, Workspace, WorkspaceKind},
    error::{Code, Error, Result},
    transcript::{
        Change, Entry, Hit, HitCursor, Hits, Image, ListQuery, Listing, Memories, Page, Reader,
        SearchQuery, Streamed, Summary, Target, UsageQuery, UsageReport, Window,
    },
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
            async move { (timeout(PATIENCE, async { answer?.await }).await, workspace.id.to_string()) }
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

    async fn links(&self) -> Result<Vec<(Workspace, Arc<Link>)>> {
        let remote = self
            .workspaces()
            .await?
            .into_iter()
            .filter(|workspace| workspace.kind == WorkspaceKind::Remote);
        Ok(remote
            .map(|workspace| {
                (
                    workspace.clone(),
                    self.gateway.links.to(&self.gateway.upstream(&workspace, &self.caller)),
                )
            })
            .collect())
    }
}

fn keep_first<T, K: Ord>(all: &mut Vec<T>, count: usize, place: impl Fn(&T) -> K) {
    all.sort_by_cached_key(place);
    all.truncate(count);
}

fn in_its_workspace() -> Error {
    Code::NotFound.with(
        "On a gateway, a transcript is read under its workspace; use the `href` in its summary.",
    )
}

#[async_trait]
impl Reader for FleetReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let (mut all, mut more) = (Listing::default(), false);
        let take = |listing: Listing| {
            all.transcripts.extend(listing.transcripts);
            all.indexing |= listing.indexing;
            more |= listing.next.is_some() || all.transcripts.len() > query.limit;
            if all.transcripts.len() > 2 * query.limit {
                keep_first(&mut all.transcripts, query.limit, Summary::place);
            }
        };
        let unreachable =
            Some(self.ask_all(|reader| async move { reader.list(query).await }, take).await?);
        keep_first(&mut all.transcripts, query.limit, Summary::place);
        Ok(Listing {
            next: all.transcripts.last().filter(|_| more).map(|last| last.place().to_string()),
            unreachable,
            ..all
        })
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        // Past the earliest place where one workspace stopped, its hits would be missing.
        let (mut all, mut stop) = (Hits::default(), None::<HitCursor>);
        let take = |found: Hits| {
            all.hits.extend(found.hits);
            all.indexing |= found.indexing;
            let filled = (all.hits.len() > query.limit).then(|| {
                keep_first(&mut all.hits, query.limit, Hit::place);
                all.hits[query.limit - 1].place()
            });
            stop = [stop.take(), filled, found.next.and_then(|next| next.parse().ok())]
                .into_iter()
                .flatten()
                .min();
        };
        let unreachable =
            Some(self.ask_all(|reader| async move { reader.search(query).await }, take).await?);
        all.hits.retain(|hit| stop.as_ref().is_none_or(|stop| hit.place() <= *stop));
        all.hits.sort_by_cached_key(Hit::place);
        Ok(Hits { next: stop.map(|stop| stop.to_string()), unreachable, ..all })
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let mut all = UsageReport::default();
        let take = |report: UsageReport| {
            all.rows.extend(report.rows);
            all.indexing |= report.indexing;
        };
        let unreachable =
            Some(self.ask_all(|reader| async move { reader.usage(query).await }, take).await?);
        all.rows.sort_by(|a, b| (a.day, &a.workspace).cmp(&(b.day, &b.workspace)));
        Ok(UsageReport { unreachable, ..all })
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let mut follower = Follower {
            fleet: self.clone(),
            access_changes: self.gateway.access.changes(),
            streams: SelectAll::new(),
            followed: HashMap::new(),
        };
        let links = self.links().await?;
        let _ =
            timeout(PATIENCE, join_all(links.iter().map(|(_, link)| link.first_attempt()))).await;
        follower.follow(links);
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
        found.into_iter().min_by_key(Summary::place).ok_or_else(|| {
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

    async fn page(&self, _: &Target, _: &Window) -> Result<Page> {
        Err(in_its_workspace())
    }

    async fn entry(&self, _: &str, _: u64) -> Result<Entry> {
        Err(in_its_workspace())
    }

    async fn image(&self, _: &str, _: u64, _: u64) -> Result<Image> {
        Err(in_its_workspace())
    }

    async fn records(&self, _: &str, _: u64) -> Result<Streamed> {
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
    /// Follows these workspaces and no others.
    fn follow(&mut self, links: Vec<(Workspace, Arc<Link>)>) {
        let mut before = std::mem::take(&mut self.followed);
        for (workspace, link) in links {
            let followed = before
                .remove(&workspace.uid)
                .unwrap_or_else(|| (workspace.id.to_string(), self.add(link.follow())));
            self.followed.insert(workspace.uid, followed);
        }
        for (removed, handle) in before.into_values() {
            handle.abort();
            self.add(stream::iter([Change::Refresh(removed)]).boxed());
        }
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
            let links = self.fleet.links().await.ok()?;
            self.follow(links);
        }
    }
}
