//! The handle through which the rest of the service records and reads audit events.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{
    AuditKey, Event, Filter, Link, query,
    refusal_limiter::RefusalLimiter,
    store,
    writer::{QueuedEvent, Writer},
};
use crate::{
    store::db::{Db, Transaction},
    support::{
        error::{Code, Error, Failure, Result},
        tasks::Tasks,
        time::Time,
    },
};

/// How often the refusals that were only counted are written as events.
const FLUSH_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum AuditError {
    #[error("The audit log cannot be written, so nothing is served. {0}")]
    CommitFailed(Error),
    /// The writer stopped, or emptied its queue after another event failed.
    #[error(
        "The audit log cannot be written, so nothing is served; the service's log has the cause."
    )]
    EventDropped,
}

impl Failure for AuditError {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

#[derive(Clone)]
pub(crate) struct Audit {
    db: Db,
    key: Arc<AuditKey>,
    queue: mpsc::UnboundedSender<QueuedEvent>,
    refusal_limiter: Arc<Mutex<RefusalLimiter>>,
}

impl Audit {
    /// The writer name that the command line uses, as does any service on SQLite.
    pub const MAIN_WRITER: &str = "main";

    /// Starts the log's background tasks. Processes that give the same `writer_name` append to the
    /// same chain, and retry when their commits collide.
    pub fn start(db: Db, key: AuditKey, writer_name: &str, tasks: &Tasks) -> Self {
        let (queue, receiver) = mpsc::unbounded_channel();
        // The queue outlives the task that reads it, so that a restart loses no waiting event.
        let receiver = Arc::new(tokio::sync::Mutex::new(receiver));
        let writer_db = db.clone();
        let shared_key = Arc::new(key.clone());
        let chain_start = Link::start(&key.chain_name(writer_name));
        tasks.spawn("audit-writer", move || {
            let writer = Writer {
                db: writer_db.clone(),
                head: chain_start.clone(),
                key: key.clone(),
            };
            let receiver = receiver.clone();
            async move {
                writer.run(&mut *receiver.lock().await).await;
                Ok(())
            }
        });
        let audit = Self {
            db,
            key: shared_key,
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
            tokio::time::sleep(FLUSH_INTERVAL).await;
            self.flush_refusal_counts().await;
        }
    }

    /// Queues the event at once. The returned future resolves when the event is committed, and
    /// dropping the future does not withdraw the event.
    pub fn record(&self, event: Event) -> impl Future<Output = Result<()>> + use<> {
        let (reply, committed) = oneshot::channel();
        // If the writer has stopped, `committed` fails and so does the request.
        let _ = self.queue.send(QueuedEvent { event, reply });
        async {
            let outcome = committed.await.map_err(|_| AuditError::EventDropped)?;
            outcome.map_err(|cause| AuditError::CommitFailed(cause).into())
        }
    }

    /// Commits a change together with the event that records it, so that neither is ever stored
    /// without the other.
    pub async fn commit_with(&self, mut change: Transaction, event: Event) -> Result<()> {
        let chain = self.key.chain_name(Self::MAIN_WRITER);
        // If another process takes the next number first, nothing is inserted.
        loop {
            let rows = change.run(store::select_head(&chain)).await?;
            let link = self
                .key
                .next_link(&store::head_from_rows(&chain, &rows)?, &event);
            let insert = store::insert([(link, &event)].into_iter()).unless_taken();
            if change.execute(vec![insert]).await? == 1 {
                return change.commit().await;
            }
        }
    }

    /// Like [`record`](Self::record), for an event that anyone can cause. During a flood such
    /// events are only counted.
    pub fn record_unauthenticated(&self, event: Event) -> impl Future<Output = Result<()>> + use<> {
        let admitted = self.refusal_limiter.lock().admit(&event, Time::now());
        let committed = admitted.then(|| self.record(event));
        async {
            match committed {
                Some(committed) => committed.await,
                None => Ok(()),
            }
        }
    }

    /// Records the refusals that have only been counted so far.
    pub async fn flush_refusal_counts(&self) {
        let summaries = self.refusal_limiter.lock().take_summaries();
        for summary in summaries {
            // The writer logs any failure, and no request is waiting for this event.
            let _ = self.record(summary).await;
        }
    }

    /// Returns the events that match the filter, starting with the newest.
    pub async fn newest_first(&self, filter: Filter) -> Result<Vec<Event>> {
        query::newest_first(&self.db.for_org(&filter.org), &filter).await
    }
}
