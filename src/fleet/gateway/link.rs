//! One connection to a node's changes, shared by all who follow them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{
        BoxStream, {self},
    },
};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    untrusted,
    upstream::{Ask, INTERNAL, Upstream, failed},
};
use crate::{
    ingest::roots::SessionId,
    model::{Change, Gone},
    support::{
        error::{Code, Result},
        tasks::Tasks,
    },
};

/// A node sends a comment every 15 s.
const SILENCE: Duration = Duration::from_secs(25);
const RETRY_EVERY: Duration = Duration::from_secs(2);
/// Between reads, so that a flooding node cannot take a core.
const PAUSE: Duration = Duration::from_millis(10);
/// The most that is held of one event, and of a node's latest changes together.
const BYTES_HELD: usize = 1 << 20;

/// By their workspaces' uids. A link lasts while anyone follows it.
pub(super) struct Links {
    by_workspace: Mutex<HashMap<String, Weak<Link>>>,
    tasks: Tasks,
}

pub(super) struct Link {
    workspace: String,
    latest: watch::Receiver<Latest>,
    _task: AbortOnDropHandle<()>,
}

/// The last change to each transcript, so that a slow viewer costs nothing.
#[derive(Default)]
struct Latest {
    /// `None` until the first attempt is over.
    connection: Option<Result<()>>,
    count: u64,
    /// A viewer who has not seen this many has missed something.
    whole_from: u64,
    in_order: BTreeMap<u64, (String, Change, usize)>,
    by_id: HashMap<String, u64>,
    bytes: usize,
}

impl Latest {
    fn add(&mut self, id: String, change: Change, bytes: usize) {
        self.count += 1;
        let replaced = self
            .by_id
            .insert(id.clone(), self.count)
            .and_then(|earlier| self.in_order.remove(&earlier));
        self.in_order.insert(self.count, (id, change, bytes));
        self.bytes = self.bytes + bytes - replaced.map_or(0, |(.., bytes)| bytes);
        while self.bytes > BYTES_HELD
            && let Some((count, (id, _, bytes))) = self.in_order.pop_first()
        {
            self.by_id.remove(&id);
            (self.bytes, self.whole_from) = (self.bytes - bytes, self.whole_from.max(count));
        }
    }

    fn set(&mut self, connection: Result<()>) -> bool {
        let changed = self.connection.as_ref().map(Result::is_ok) != Some(connection.is_ok());
        if changed {
            self.count += 1;
            self.whole_from = self.count;
        }
        self.connection = Some(connection);
        changed
    }
}

impl Links {
    pub fn new(tasks: Tasks) -> Self {
        Self {
            by_workspace: Mutex::default(),
            tasks,
        }
    }

    pub fn to(&self, upstream: &Upstream) -> Arc<Link> {
        let mut links = self.by_workspace.lock();
        links
            .get(&upstream.workspace.uid)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let (sender, latest) = watch::channel(Latest::default());
                // It is shared, so it presents the node's own key and no caller's token.
                let shared = Upstream {
                    token: None,
                    ..upstream.clone()
                };
                let task = self.tasks.spawn("node-changes", move || {
                    keep_connected(shared.clone(), sender.clone())
                });
                let link = Arc::new(Link {
                    workspace: upstream.workspace.id.to_string(),
                    latest,
                    _task: AbortOnDropHandle::new(task),
                });
                if links.len() == links.capacity() {
                    links.retain(|_, link| link.strong_count() > 0);
                }
                links.insert(upstream.workspace.uid.clone(), Arc::downgrade(&link));
                link
            })
    }
}

impl Link {
    pub async fn first_attempt(&self) -> Result<()> {
        let mut latest = self.latest.clone();
        let attempted = latest.wait_for(|latest| latest.connection.is_some()).await;
        attempted
            .ok()
            .and_then(|latest| latest.connection.clone())
            .unwrap_or(Ok(()))
    }

    /// What changes from now on. It opens with `Unreachable` if the node is.
    pub fn follow(self: Arc<Self>) -> BoxStream<'static, Change> {
        let now = self.latest.borrow();
        let seen = if matches!(now.connection, Some(Err(_))) {
            0
        } else {
            now.count
        };
        drop(now);
        let next = |(link, mut seen): (Arc<Self>, u64)| async move {
            let mut receiver = link.latest.clone();
            let latest = receiver.wait_for(|latest| latest.count > seen).await.ok()?;
            let change = if seen < latest.whole_from {
                seen = latest.count;
                match &latest.connection {
                    // It has no list to be missing from.
                    Some(Err(error)) if error.code == Code::NotImplemented => None,
                    Some(Err(_)) => Some(Change::Unreachable(link.workspace.clone())),
                    _ => Some(Change::Refresh(link.workspace.clone())),
                }
            } else {
                let (count, (_, change, _)) = latest.in_order.range(seen + 1..).next()?;
                seen = *count;
                Some(change.clone())
            };
            drop(latest);
            Some((change, (link, seen)))
        };
        stream::unfold((self, seen), next)
            .filter_map(std::future::ready)
            .boxed()
    }
}

async fn keep_connected(upstream: Upstream, latest: watch::Sender<Latest>) -> anyhow::Result<()> {
    loop {
        let mut access_changes = upstream.access.changes();
        let moved = upstream
            .endpoint()
            .await
            .map(|endpoint| endpoint.ended.clone())
            .unwrap_or_default();
        let outcome = moved.run_until_cancelled(relay(&upstream, &latest)).await;
        let error = outcome
            .and_then(Result::err)
            .unwrap_or_else(|| failed("closed its stream"));
        latest.send_if_modified(|latest| latest.set(Err(error)));
        // A node that comes back registers again, which is such a change.
        let _ = tokio::time::timeout(RETRY_EVERY, access_changes.changed()).await;
    }
}

async fn relay(upstream: &Upstream, latest: &watch::Sender<Latest>) -> Result<()> {
    let mut body = upstream
        .stream(
            Ask {
                path: &format!("{INTERNAL}/changes"),
                query: Vec::new(),
                missing: None,
            },
            SILENCE,
        )
        .await?;
    latest.send_if_modified(|latest| latest.set(Ok(())));
    let mut held = Vec::new();
    while let Some(Ok(chunk)) = body.next().await {
        held.extend_from_slice(&chunk);
        let mut start = 0;
        for end in memchr::memmem::find_iter(&held, b"\n\n") {
            if let Some((id, change)) = change(&held[start..end], upstream)? {
                latest.send_modify(|latest| latest.add(id, change, end - start));
            }
            start = end + 2;
        }
        held.drain(..start);
        if held.len() > BYTES_HELD {
            return Err(failed("sent an event that is too large"));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

/// Only loggia is asked for changes, so an event has the one form that it writes.
fn change(event: &[u8], upstream: &Upstream) -> Result<Option<(String, Change)>> {
    let workspace = &upstream.workspace.id;
    if let Some(data) = event.strip_prefix(b"event: summary\ndata: ") {
        let summary = untrusted::summary(untrusted::parse(data, "a summary")?, workspace)?;
        return Ok(Some((summary.id.clone(), Change::Summary(summary.into()))));
    }
    let Some(data) = event.strip_prefix(b"event: gone\ndata: ") else {
        return Ok(None);
    };
    let Gone { id, .. } = untrusted::parse(data, "an event")?;
    Ok(id.parse::<SessionId>().is_ok().then(|| {
        (
            id.clone(),
            Change::Gone(Gone {
                id,
                workspace: Some(workspace.to_string()),
            }),
        )
    }))
}
