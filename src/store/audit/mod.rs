//! The event log. Events are committed in groups, so no request pays for its own transaction.

mod chain;
mod event;
mod note;
mod refusal_limiter;
mod store;
mod verify;
mod writer;

use std::{sync::Arc, time::Duration};

pub(crate) use chain::{AuditKey, Link};
pub(crate) use event::{Actor, Event, REQUEST, Subject};
pub(crate) use note::AuditDetails;
use parking_lot::Mutex;
use refusal_limiter::RefusalLimiter;
pub(crate) use store::{Filter, Visibility};
use tokio::sync::{mpsc, oneshot};
pub(crate) use verify::{keep_pruned, verify};
use writer::{Pending, Writer};

use crate::{
    store::db::Db,
    support::{
        error::{Code, Result},
        tasks::Tasks,
    },
};
const TALLY_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Audit {
    db: Db,
    queue: mpsc::UnboundedSender<Pending>,
    refusal_limiter: Arc<Mutex<RefusalLimiter>>,
}

impl Audit {
    /// The writer that the command line, and any service on SQLite, write as.
    pub const MAIN: &str = "main";

    /// Processes that give the same `writer` share a chain, and so take turns.
    pub fn start(db: Db, key: AuditKey, writer: &str, tasks: &Tasks) -> Self {
        let (queue, pending) = mpsc::unbounded_channel();
        // The queue outlives the task that reads it, so that a restart loses no waiting event.
        let pending = Arc::new(tokio::sync::Mutex::new(pending));
        let (writer_db, start) = (db.clone(), Link::start(&key.chain(writer)));
        tasks.spawn("audit-writer", move || {
            let writer = Writer {
                db: writer_db.clone(),
                head: start.clone(),
                key: key.clone(),
            };
            let pending = pending.clone();
            async move {
                writer.run(&mut *pending.lock().await).await;
                Ok(())
            }
        });
        let audit = Self {
            db,
            queue,
            refusal_limiter: Arc::default(),
        };
        let flusher = audit.clone();
        tasks.spawn("audit-refusal-counts", move || {
            flusher.clone().flush_periodically()
        });
        audit
    }

    async fn flush_periodically(self) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(TALLY_EVERY).await;
            self.flush().await;
        }
    }

    /// Queues the event at once. The future resolves when it is committed, and may be dropped.
    pub fn record(&self, event: Event) -> impl Future<Output = Result<()>> + use<> {
        let (done, committed) = oneshot::channel();
        // If the writer has stopped, `committed` fails and so does the request.
        let _ = self.queue.send((event, done));
        async {
            match committed.await {
    Ok(Ok(())) => Ok(()),
    Ok(Err(cause)) => Err(Code::Unavailable.with(format!("The audit log cannot be written, so nothing is served. {cause}"))),
    Err(_) => Err(Code::Unavailable.with("The audit log cannot be written, so nothing is served; the service's log has the cause.")),
}
        }
    }

    /// Records the refusal of a caller who is not known, or only counts it during a flood.
    pub async fn record_refusal(&self, event: Event) -> Result<()> {
        let admitted = self.refusal_limiter.lock().admit(&event);
        if admitted {
            self.record(event).await
        } else {
            Ok(())
        }
    }

    /// Records the refusals that were only counted.
    pub async fn flush(&self) {
        let tallies = self.refusal_limiter.lock().take_tallies();
        for tally in tallies {
            // The writer logs a failure, and no request is waiting on it.
            let _ = self.record(tally).await;
        }
    }

    pub async fn newest_first(&self, filter: Filter) -> Result<Vec<Event>> {
        store::newest_first(&self.db, filter).await
    }
}
