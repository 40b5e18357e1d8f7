//! One list, and one stream of changes, across all the workspaces that a token may read.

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
        Change, Entry, Image, ListQuery, Listing, Memories, Page, Reader, Streamed, Summary,
        Target, Window,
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

fn in_its_workspace() -> Error {
    Code::NotFound.with(
        "On a gateway, a transcript is read under its workspace; use the `href` in its summary.",
    )
}

#[async_trait]
impl Reader for FleetReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let ask = |workspace: Workspace| async move {
            let answer = async { self.gateway.reader(&workspace, &self.caller)?.list(query).await };
            (timeout(PATIENCE, answer).await, workspace.id.to_string())
        };
        let mut answers: FuturesUnordered<_> =
            self.workspaces().await?.into_iter().map(ask).collect();
        let (mut all, mut unreachable, mut more) = (Listing::default(), Vec::new(), false);
        let mut keep_the_newest = |transcripts: &mut Vec<Summary>, had_more: bool| {
            transcripts.sort_by_cached_key(Summary::place);
            more |= had_more || transcripts.len() > query.limit;
            transcripts.truncate(query.limit);
        };
        let mut any_had_more = false;
        while let Some((answer, workspace)) = answers.next().await {
            match answer {
                Ok(Ok(listing)) => {
                    all.transcripts.extend(listing.transcripts);
                    all.indexing |= listing.indexing;
                    any_had_more |= listing.next.is_some();
                }
                // It answers, but has no list.
                Ok(Err(error)) if error.code == Code::NotImplemented => {}
                _ => unreachable.push(workspace),
            }
            if all.transcripts.len() > 2 * query.limit {
                keep_the_newest(&mut all.transcripts, false);
            }
        }
        keep_the_newest(&mut all.transcripts, any_had_more);
        unreachable.sort_unstable();
        Ok(Listing {
            next: all.transcripts.last().filter(|_| more).map(|last| last.place().to_string()),
            unreachable: Some(unreachable),
            ..all
        })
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

    async fn summary(&self, _: &str) -> Result<Summary> {
        Err(in_its_workspace())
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
