//! Commits queued events in groups, each linked to the one before.

use tokio::sync::{mpsc, oneshot};

use super::{AuditKey, Event, Link, store};
use crate::{
    store::db::{Db, Durability},
    support::error::Result,
};

/// The most events in one commit.
const GROUP: usize = 128;

pub(super) type Pending = (Event, oneshot::Sender<Result<()>>);

pub(super) struct Writer {
    pub db: Db,
    pub key: AuditKey,
    /// The chain's head, as far as this process knows.
    pub head: Link,
}

impl Writer {
    pub async fn run(mut self, pending: &mut mpsc::UnboundedReceiver<Pending>) {
        let (mut group, mut failing) = (Vec::new(), false);
        // Not fatal: `commit` finds the head too.
        let _ = self.find_head().await;
        while pending.recv_many(&mut group, GROUP).await > 0 {
            let (events, waiters): (Vec<_>, Vec<_>) = group.drain(..).unzip();
            let outcome = self.commit(&events).await;
            match (&outcome, std::mem::replace(&mut failing, outcome.is_err())) {
                (Err(error), false) => tracing::error!(
                    "refusing requests, because the audit log cannot be written: {error}"
                ),
                (Ok(()), true) => tracing::info!("the audit log can be written again"),
                _ => {}
            }
            for waiter in waiters {
                let _ = waiter.send(outcome.clone());
            }
            // Those who queued meanwhile are refused too, so that no one waits through many time-outs.
            while failing && pending.try_recv().is_ok() {}
        }
    }

    async fn commit(&mut self, events: &[Event]) -> Result<()> {
        loop {
            let mut head = self.head.clone();
            let insert = store::insert(events.iter().map(|event| {
                head = self.key.next(&head, event);
                (head.clone(), event)
            }));
            let Err(error) = self.db.commit(Durability::Crash, vec![insert]).await else {
                self.head = head;
                return Ok(());
            };
            // Another process may have added to the chain, or this commit may have been stored after all.
            if !self.find_head().await? {
                return Err(error);
            }
            if self.head == head {
                return Ok(());
            }
        }
    }

    /// Whether it had moved on. It never moves back, so that a removal from the end leaves a gap.
    async fn find_head(&mut self) -> Result<bool> {
        let stored = store::head(&self.db, &self.head.chain).await?;
        let moved = stored.seq > self.head.seq;
        if moved {
            self.head = stored;
        }
        Ok(moved)
    }
}
