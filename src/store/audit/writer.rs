//! The task that appends queued events to an audit chain, many in each commit.

use tokio::sync::{mpsc, oneshot};

use super::{AuditKey, Event, Link, store};
use crate::{
    store::db::{Db, Durability},
    support::error::Result,
};

const MAX_EVENTS_PER_COMMIT: usize = 128;

pub(super) struct QueuedEvent {
    pub event: Event,
    /// The outcome of the commit is sent here.
    pub reply: oneshot::Sender<Result<()>>,
}

pub(super) struct Writer {
    pub db: Db,
    pub key: AuditKey,
    /// The last link of the chain, as far as this process knows.
    pub head: Link,
}

impl Writer {
    /// Commits events until every sender has gone.
    pub async fn run(mut self, queue: &mut mpsc::UnboundedReceiver<QueuedEvent>) {
        // A failure here is not fatal, because `commit` also reloads the head when it needs to.
        if let Err(error) = self.reload_head().await {
            tracing::debug!(%error, "cannot read the head of the audit chain");
        }
        let mut group = Vec::new();
        let mut is_failing = false;
        while queue.recv_many(&mut group, MAX_EVENTS_PER_COMMIT).await > 0 {
            let outcome = self.commit(&group).await;
            match &outcome {
                Err(error) if !is_failing => tracing::error!(
                    "refusing requests, because the audit log cannot be written: {error}"
                ),
                Ok(()) if is_failing => tracing::info!("the audit log can be written again"),
                _ => {}
            }
            is_failing = outcome.is_err();
            for queued in group.drain(..) {
                // The caller is free to stop waiting for the reply.
                let _ = queued.reply.send(outcome.clone());
            }
            // Events that were queued meanwhile fail too, so no request waits out many timeouts.
            while is_failing && queue.try_recv().is_ok() {}
        }
    }

    async fn commit(&mut self, group: &[QueuedEvent]) -> Result<()> {
        loop {
            let mut head = self.head.clone();
            let insert = store::insert(group.iter().map(|QueuedEvent { event, .. }| {
                head = self.key.next_link(&head, event);
                (head.clone(), event)
            }));
            let mut statements = vec![insert];
            if group
                .iter()
                .any(|queued| queued.event.subject.sessions.is_some())
            {
                statements.push(store::index_sessions(&self.db, &head.chain, self.head.seq));
            }
            let Err(error) = self.db.commit(Durability::Crash, statements).await else {
                self.head = head;
                return Ok(());
            };
            // Another process may have extended the chain, in which case the commit is retried.
            // It is also possible that this commit was stored although it reported an error.
            if !self.reload_head().await? {
                return Err(error);
            }
            if self.head == head {
                return Ok(());
            }
        }
    }

    /// Reads the stored head, and returns whether it is ahead of the known one. The head never
    /// moves back, so that removing events from the end of the chain leaves a detectable gap.
    async fn reload_head(&mut self) -> Result<bool> {
        let rows = self.db.rows(store::select_head(&self.head.chain)).await?;
        let stored = store::head_from_rows(&self.head.chain, &rows)?;
        let moved = stored.seq > self.head.seq;
        if moved {
            self.head = stored;
        }
        Ok(moved)
    }
}
