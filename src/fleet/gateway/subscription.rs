//! Keeps one connection to a node's stream of changes, shared by everyone who follows that node.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    change_buffer::{BufferedChange, ChangeBuffer},
    error::UpstreamError,
    upstream::{NodeRequest, Upstream},
    validate,
};
use crate::{
    fleet::protocol::{ChangeEvent, EVENT_SEPARATOR, routes::NodeRoute},
    model::{Change, Gone},
    store::access::Name,
    support::{error::Result, tasks::Tasks},
};

/// A node sends a comment every 15 s, so this much silence means that the connection is dead.
const IDLE_TIMEOUT: Duration = Duration::from_secs(25);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(2);
/// This pause between reads stops a node that floods the gateway from occupying a whole core.
const READ_PAUSE: Duration = Duration::from_millis(10);
const MAX_EVENT_BYTES: usize = 1 << 20;

/// The subscriptions that are in use. Each one lasts for as long as anyone follows it.
pub(super) struct Subscriptions {
    by_workspace_uid: Mutex<HashMap<String, Weak<Subscription>>>,
    tasks: Tasks,
}

impl Subscriptions {
    pub fn new(tasks: Tasks) -> Self {
        Self {
            by_workspace_uid: Mutex::default(),
            tasks,
        }
    }

    pub fn get_or_start(&self, upstream: &Upstream) -> Arc<Subscription> {
        let uid = &upstream.workspace.uid;
        let mut subscriptions = self.by_workspace_uid.lock();
        if let Some(subscription) = subscriptions.get(uid).and_then(Weak::upgrade) {
            return subscription;
        }
        // Remove ended subscriptions only when the map would grow, which keeps inserts cheap.
        if subscriptions.len() == subscriptions.capacity() {
            subscriptions.retain(|_, subscription| subscription.strong_count() > 0);
        }
        let subscription = Arc::new(Subscription::start(upstream, &self.tasks));
        subscriptions.insert(uid.clone(), Arc::downgrade(&subscription));
        subscription
    }
}

pub(super) struct Subscription {
    workspace_id: String,
    buffer: watch::Receiver<ChangeBuffer>,
    _task: AbortOnDropHandle<()>,
}

impl Subscription {
    fn start(upstream: &Upstream, tasks: &Tasks) -> Self {
        let (sender, buffer) = watch::channel(ChangeBuffer::default());
        // The connection is shared, so it presents the node's read key and no caller's token.
        let shared = Upstream {
            caller_token: None,
            ..upstream.clone()
        };
        let task = tasks.spawn("node-changes", move || {
            keep_connected(shared.clone(), sender.clone())
        });
        Self {
            workspace_id: upstream.workspace.id.to_string(),
            buffer,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Waits until the node has been tried at least once. Fails if it is not connected.
    pub async fn wait_for_first_attempt(&self) -> Result<()> {
        let mut receiver = self.buffer.clone();
        let attempted = receiver.wait_for(|buffer| buffer.connection().is_some());
        match attempted.await {
            Ok(buffer) => buffer.connection().cloned().unwrap_or(Ok(())),
            // The task has ended because the service is stopping, so the stream will end too.
            Err(_) => Ok(()),
        }
    }

    /// Returns the changes from now on. The first is `Unreachable` if the node is not connected.
    pub fn follow(self: Arc<Self>) -> BoxStream<'static, Change> {
        let seen = self.buffer.borrow().starting_sequence();
        let next = |(subscription, seen): (Arc<Self>, u64)| async move {
            let mut receiver = subscription.buffer.clone();
            let delivery = receiver
                .wait_for(|buffer| buffer.has_anything_after(seen))
                .await
                .ok()?
                .next_after(seen, &subscription.workspace_id)?;
            Some((delivery.change, (subscription, delivery.sequence)))
        };
        stream::unfold((self, seen), next)
            .filter_map(std::future::ready)
            .boxed()
    }
}

async fn keep_connected(
    upstream: Upstream,
    buffer: watch::Sender<ChangeBuffer>,
) -> anyhow::Result<()> {
    loop {
        let mut access_changes = upstream.access.changes();
        // Reconnect as soon as the node's registration is replaced or removed.
        let registration_ended = match upstream.endpoint().await {
            Ok(endpoint) => endpoint.ended.clone(),
            // `receive_changes` looks the endpoint up again, and reports the error.
            Err(_) => CancellationToken::new(),
        };
        let receiving = receive_changes(&upstream, &buffer);
        let error = match registration_ended.run_until_cancelled(receiving).await {
            Some(Err(error)) => error,
            Some(Ok(())) | None => UpstreamError::StreamClosed.into(),
        };
        tracing::debug!(workspace = %upstream.workspace.id, %error, "not receiving changes");
        buffer.send_if_modified(|buffer| buffer.set_connection(Err(error)));
        // A node that comes back registers again, and that ends this wait early.
        let _ = tokio::time::timeout(RECONNECT_INTERVAL, access_changes.changed()).await;
    }
}

/// Connects to the node, and adds its changes to the buffer until its stream ends or breaks.
async fn receive_changes(upstream: &Upstream, buffer: &watch::Sender<ChangeBuffer>) -> Result<()> {
    let request = NodeRequest::new(NodeRoute::Changes);
    let mut body = upstream.stream(request, IDLE_TIMEOUT).await?;
    buffer.send_if_modified(|buffer| buffer.set_connection(Ok(())));
    let mut unparsed = Vec::new();
    while let Some(Ok(chunk)) = body.next().await {
        unparsed.extend_from_slice(&chunk);
        let mut start = 0;
        for end in memchr::memmem::find_iter(&unparsed, EVENT_SEPARATOR) {
            if let Some(change) = parse_event(&unparsed[start..end], &upstream.workspace.id)? {
                buffer.send_modify(|buffer| buffer.push(change));
            }
            start = end + EVENT_SEPARATOR.len();
        }
        unparsed.drain(..start);
        if unparsed.len() > MAX_EVENT_BYTES {
            return Err(UpstreamError::EventTooLarge.into());
        }
        tokio::time::sleep(READ_PAUSE).await;
    }
    Ok(())
}

/// Parses and validates one event. Returns `None` if it is not a change to a transcript.
fn parse_event(event: &[u8], workspace: &Name) -> Result<Option<BufferedChange>> {
    let (transcript_id, change) = match ChangeEvent::split(event) {
        Some((ChangeEvent::Summary, data)) => {
            let summary = validate::summary(validate::parse(data, "a summary")?, workspace)?;
            (summary.id.clone(), Change::Summary(summary.into()))
        }
        Some((ChangeEvent::Gone, data)) => {
            let mut gone: Gone = validate::parse(data, "an event")?;
            if !validate::is_valid_id(&gone.id) {
                return Ok(None);
            }
            gone.workspace = Some(workspace.to_string());
            (gone.id.clone(), Change::Gone(gone))
        }
        _ => return Ok(None),
    };
    Ok(Some(BufferedChange {
        transcript_id,
        change,
        bytes: event.len(),
    }))
}
