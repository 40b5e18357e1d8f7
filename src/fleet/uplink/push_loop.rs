//! The background task that pushes entries as the node's files change.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{
    destination::{Destination, is_refusal},
    pusher::Pusher,
    retry::RetryDelays,
};
use crate::node::LocalReader;

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(3);
const DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(15);
/// This is how often an unreadable file is tried again, and how often a running process is reported
/// again. The archive stops believing in a process that it no longer hears about.
const REVISIT_INTERVAL: Duration = Duration::from_secs(60);
/// This is how long to wait for more changes, where they should go in the same batch.
const COALESCE_DELAY: Duration = Duration::from_millis(250);

impl Pusher {
    /// Pushes every transcript and then each change. After `stop`, it sends what is left and ends.
    pub async fn run(
        reader: LocalReader,
        destination: Destination,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        let is_local_archive = matches!(destination, Destination::Kept(_));
        let (pusher, journal_position) = Self::with_all_queued(reader.clone(), destination).await;
        let push_loop = PushLoop {
            pusher,
            reader,
            stop,
            is_local_archive,
            journal_position,
            next_revisit: Instant::now() + REVISIT_INTERVAL,
            last_error: None,
        };
        push_loop.run().await;
        Ok(())
    }
}

struct PushLoop {
    pusher: Pusher,
    reader: LocalReader,
    stop: CancellationToken,
    is_local_archive: bool,
    /// The changes up to this position in the node's journal have been queued.
    journal_position: u64,
    next_revisit: Instant,
    /// The message of the last batch's error, or `None` if that batch was stored.
    last_error: Option<String>,
}

impl PushLoop {
    async fn run(mut self) {
        let mut retry = RetryDelays::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY);
        let mut is_stopping = false;
        loop {
            // Check for the stop before reading the journal, so no earlier change is left behind.
            if !is_stopping && self.stop.is_cancelled() {
                is_stopping = true;
                // The delay lets the node notice the last writes to its files.
                sleep(COALESCE_DELAY).await;
            }
            self.queue_changes();
            if self.pusher.queued() == 0 {
                if is_stopping {
                    return;
                }
                self.wait_for_changes().await;
                continue;
            }
            let outcome = self.pusher.send_batch().await;
            self.log_if_changed(&outcome);
            match outcome {
                Ok(()) => retry.reset(),
                Err(_) if is_stopping => return,
                Err(error) => {
                    let mut delay = retry.next_delay();
                    if is_refusal(&error) {
                        delay = DELAY_AFTER_REFUSAL;
                    }
                    self.stop.run_until_cancelled(sleep(delay)).await;
                }
            }
        }
    }

    /// Queues the transcripts that have changed, and those that are due to be revisited.
    fn queue_changes(&mut self) {
        let (mut ids, journal_position) = self.reader.changed_ids(self.journal_position);
        self.journal_position = journal_position;
        if Instant::now() >= self.next_revisit {
            self.next_revisit = Instant::now() + REVISIT_INTERVAL;
            ids.extend(self.pusher.take_revisits());
        }
        self.pusher.queue_first(ids);
    }

    /// Waits for a change, the next revisit or the stop, whichever comes first.
    async fn wait_for_changes(&self) {
        let change = self.reader.wait_for_change(self.journal_position);
        let change_or_revisit = timeout_at(self.next_revisit, change);
        self.stop.run_until_cancelled(change_or_revisit).await;
        // Each batch for the local archive is synced to disk, so nearby appends should share one.
        if self.is_local_archive && !self.stop.is_cancelled() {
            sleep(COALESCE_DELAY).await;
        }
    }

    /// Logs an outcome only if it differs from the last, so that retries do not fill the log.
    fn log_if_changed(&mut self, outcome: &anyhow::Result<()>) {
        let error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        if error == self.last_error {
            return;
        }
        match &error {
            None => tracing::info!("entries are being stored again"),
            Some(error) => tracing::warn!("cannot store entries, and will keep trying: {error}"),
        }
        self.last_error = error;
    }
}
