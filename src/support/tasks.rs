//! Supervision of background tasks.
//!
//! Every long-running task is started here under a name. If it returns an error or panics, the
//! failure is logged and the task is started again. Its status shows in `/api/v1/ready` and
//! `/metrics`.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use anyhow::Context;
use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

const FIRST_RESTART_DELAY: Duration = Duration::from_millis(100);
const MAX_RESTART_DELAY: Duration = Duration::from_secs(5);
/// A restarted task counts as up only once it has run this long, and twice as long as its last
/// attempt did. So a task that fails at every start is not reported as up between its failures.
const RECOVERED_AFTER: Duration = Duration::from_secs(1);
/// An attempt that lasted this long was healthy, so it says nothing of how soon the next may fail.
const HEALTHY_ATTEMPT: Duration = Duration::from_secs(60);

/// The background tasks of one service. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Tasks {
    statuses: Arc<Mutex<BTreeMap<&'static str, TaskStatus>>>,
    stopped: CancellationToken,
}

/// The status of all tasks with one name. Some names have many tasks, such as one for each feed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TaskStatus {
    /// How many have failed and not yet recovered.
    down: usize,
    /// How many failures there have been since the service started.
    pub failures: u64,
}

impl TaskStatus {
    pub fn is_up(self) -> bool {
        self.down == 0
    }
}

impl Tasks {
    /// Runs the future that `start` makes, and a new one after each failure, until one returns
    /// `Ok`. Aborting the returned handle ends the task, and dropping the handle does not.
    pub fn spawn<F>(
        &self,
        name: &'static str,
        start: impl FnMut() -> F + Send + 'static,
    ) -> JoinHandle<()>
    where
        F: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        self.update(name, |_| {});
        let tasks = self.clone();
        let supervision = async move {
            tasks
                .stopped
                .run_until_cancelled(tasks.supervise(name, start))
                .await;
        };
        // The task may outlive the request that started it, so its span has no parent.
        tokio::spawn(supervision.instrument(tracing::error_span!(parent: None, "task", name)))
    }

    /// Like [`spawn`](Self::spawn), for work that blocks. Each attempt gets a thread of its own, on
    /// which the Tokio runtime is available.
    pub fn spawn_thread(
        &self,
        name: &'static str,
        run: impl Fn() -> anyhow::Result<()> + Send + Sync + 'static,
    ) {
        let run = Arc::new(run);
        self.spawn(name, move || {
            let run = run.clone();
            async move {
                let (runtime, span) = (Handle::current(), Span::current());
                let (sender, outcome) = oneshot::channel();
                let body = move || {
                    let _runtime = runtime.enter();
                    let _ = sender.send(span.in_scope(|| run()));
                };
                std::thread::Builder::new()
                    .name(name.into())
                    .spawn(body)
                    .context("cannot start its thread")?;
                outcome.await.ok().context("it panicked")?
            }
        });
    }

    /// Ends the asynchronous tasks and restarts nothing more. Threads end with the process.
    pub fn stop(&self) {
        self.stopped.cancel();
    }

    pub fn statuses(&self) -> BTreeMap<&'static str, TaskStatus> {
        self.statuses.lock().clone()
    }

    async fn supervise<F>(&self, name: &'static str, mut start: impl FnMut() -> F)
    where
        F: Future<Output = anyhow::Result<()>>,
    {
        let mut outage: Option<Outage> = None;
        let mut recovered_after = RECOVERED_AFTER;
        loop {
            let started = Instant::now();
            let mut attempt = pin!(AssertUnwindSafe(start()).catch_unwind());
            let outcome = match timeout(recovered_after, &mut attempt).await {
                Ok(outcome) => outcome,
                Err(_still_running) => {
                    if outage.take().is_some() {
                        tracing::info!("the task is running again");
                    }
                    attempt.await
                }
            };
            let cause = match outcome {
                Ok(Ok(())) => return,
                Ok(Err(error)) => format!("{error:#}"),
                // The panic hook has already written its location to standard error.
                Err(_panic) => "it panicked".to_owned(),
            };
            recovered_after = match started.elapsed() {
                lasted if lasted < HEALTHY_ATTEMPT => RECOVERED_AFTER.max(lasted * 2),
                _ => RECOVERED_AFTER,
            };
            let outage = outage.get_or_insert_with(|| Outage::begin(self, name));
            sleep(outage.record_failure(cause)).await;
        }
    }

    fn update(&self, name: &'static str, change: impl FnOnce(&mut TaskStatus)) {
        change(self.statuses.lock().entry(name).or_default());
    }
}

/// A run of failures of one task. The task is reported as down until this is dropped.
struct Outage<'a> {
    tasks: &'a Tasks,
    name: &'static str,
    delays: backon::ExponentialBackoff,
    last_cause: String,
}

impl<'a> Outage<'a> {
    fn begin(tasks: &'a Tasks, name: &'static str) -> Self {
        tasks.update(name, |status| status.down += 1);
        let delays = ExponentialBuilder::new()
            .with_min_delay(FIRST_RESTART_DELAY)
            .with_max_delay(MAX_RESTART_DELAY)
            .without_max_times();
        Self {
            tasks,
            name,
            delays: delays.build(),
            last_cause: String::new(),
        }
    }

    /// Counts and logs a failure, and returns how long to wait before the restart.
    fn record_failure(&mut self, cause: String) -> Duration {
        self.tasks.update(self.name, |status| status.failures += 1);
        // A cause that repeats is logged once, so that a long outage does not fill the log.
        if cause != self.last_cause {
            tracing::error!("the task failed and will be restarted: {cause}");
            self.last_cause = cause;
        }
        self.delays.next().unwrap_or(MAX_RESTART_DELAY)
    }
}

impl Drop for Outage<'_> {
    fn drop(&mut self) {
        self.tasks.update(self.name, |status| status.down -= 1);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use anyhow::bail;

    use super::*;

    fn status(tasks: &Tasks) -> (bool, u64) {
        let status = tasks.statuses()["example"];
        (status.is_up(), status.failures)
    }

    #[tokio::test(start_paused = true)]
    async fn a_task_is_down_from_its_failure_until_a_restart_has_lasted() {
        let (tasks, mut attempts) = (Tasks::default(), 0);
        tasks.spawn("example", move || {
            attempts += 1;
            async move {
                match attempts {
                    1 => bail!("an error"),
                    2 => panic!("a panic"),
                    _ => std::future::pending().await,
                }
            }
        });
        sleep(RECOVERED_AFTER).await;
        assert_eq!(status(&tasks), (false, 2));
        sleep(RECOVERED_AFTER).await;
        assert_eq!(status(&tasks), (true, 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_task_that_keeps_failing_slowly_stays_down() {
        let tasks = Tasks::default();
        tasks.spawn("example", || async {
            sleep(Duration::from_secs(5)).await;
            bail!("an error")
        });
        sleep(Duration::from_secs(5)).await;
        for _ in 0..60 {
            sleep(Duration::from_secs(1)).await;
            assert!(!status(&tasks).0);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_failing_task_that_its_owner_ends_is_no_longer_down() {
        let tasks = Tasks::default();
        let handle = tasks.spawn("example", || async { bail!("an error") });
        sleep(FIRST_RESTART_DELAY / 2).await;
        assert_eq!(status(&tasks), (false, 1));
        handle.abort();
        assert!(handle.await.is_err());
        assert_eq!(status(&tasks), (true, 1));
    }

    #[tokio::test]
    async fn a_thread_that_panics_is_started_again() {
        let (tasks, attempts) = (Tasks::default(), AtomicU32::new(0));
        let (sender, mut finished) = tokio::sync::mpsc::unbounded_channel();
        tasks.spawn_thread("example", move || {
            assert!(attempts.fetch_add(1, Ordering::SeqCst) > 0, "a panic");
            Ok(sender.send(())?)
        });
        finished.recv().await.unwrap();
        assert_eq!(status(&tasks).1, 1);
    }
}
