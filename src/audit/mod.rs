//! The event log. Events are committed in groups, so no request pays for its own transaction.

mod event;
mod note;
mod store;
mod strangers;

use std::{sync::Arc, time::Duration};

pub(crate) use event::{Actor, Event, REQUEST, Subject};
pub(crate) use note::Note;
use parking_lot::Mutex;
pub(crate) use store::{Filter, Visibility};
use strangers::Strangers;
use tokio::sync::{mpsc, oneshot};

use crate::{
    db::{Db, Survive},
    error::{Code, Result},
};

/// The most events in one commit.
const GROUP: usize = 128;
const TALLY_EVERY: Duration = Duration::from_secs(60);

type Pending = (Event, oneshot::Sender<bool>);

#[derive(Clone)]
pub(crate) struct Audit {
    db: Db,
    queue: mpsc::UnboundedSender<Pending>,
    strangers: Arc<Mutex<Strangers>>,
}

impl Audit {
    pub fn start(db: Db) -> Self {
        let (queue, pending) = mpsc::unbounded_channel();
        tokio::spawn(commit_in_groups(db.clone(), pending));
        let audit = Self { db, queue, strangers: Arc::default() };
        let tallier = audit.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(TALLY_EVERY).await;
                tallier.flush().await;
            }
        });
        audit
    }

    /// Queues the event at once. The future resolves when it is committed, and may be dropped.
    pub fn record(&self, event: Event) -> impl Future<Output = Result<()>> + use<> {
        let (done, committed) = oneshot::channel();
        // If the writer has stopped, `committed` fails and so does the request.
        let _ = self.queue.send((event, done));
        async {
            match committed.await {
                Ok(true) => Ok(()),
                _ => Err(Code::Unavailable
                    .with("The audit log cannot be written, so nothing is served; the service's log has the cause.")),
            }
        }
    }

    /// Records the refusal of a caller who is not known, or only counts it during a flood.
    pub async fn record_stranger(&self, event: Event) -> Result<()> {
        let admitted = self.strangers.lock().admit(&event);
        if admitted { self.record(event).await } else { Ok(()) }
    }

    /// Records the refusals that were only counted.
    pub async fn flush(&self) {
        let tallies = self.strangers.lock().take_tallies();
        for tally in tallies {
            // The writer logs a failure, and no request is waiting on it.
            let _ = self.record(tally).await;
        }
    }

    /// The newest matches, oldest first.
    pub async fn newest(&self, filter: Filter) -> Result<Vec<Event>> {
        store::newest(&self.db, filter).await
    }
}

async fn commit_in_groups(db: Db, mut pending: mpsc::UnboundedReceiver<Pending>) {
    let mut group = Vec::new();
    let mut failing = false;
    while pending.recv_many(&mut group, GROUP).await > 0 {
        let (events, waiters): (Vec<_>, Vec<_>) = group.drain(..).unzip();
        let outcome = db.commit(Survive::Crash, vec![store::insert(events)]).await;
        if let (Err(error), false) = (&outcome, failing) {
            tracing::error!("refusing requests, because the audit log cannot be written: {error}");
        }
        failing = outcome.is_err();
        for waiter in waiters {
            let _ = waiter.send(!failing);
        }
    }
}
