//! The low-priority thread that keeps the search index up to date with the transcripts.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::{
    runtime::Handle,
    task::JoinHandle,
    time::{Instant, sleep, sleep_until},
};

use super::{
    batcher::{Batcher, ReadOutcome},
    cleanup::Cleanup,
    priority::run_at_normal_priority,
    queue::IndexQueue,
    state::SearchState,
};
use crate::{
    ingest::roots::SessionId,
    node::{activity::Summaries, catalog::Catalog},
    store::{
        data_dir::DataDir,
        db::{Db, DbError},
        search::{Batch, Index},
    },
    support::{error::Result, platform, tasks::Tasks},
};

/// How long an idle indexer waits after a change, so that a burst of appends is one commit.
const BATCH_DELAY: Duration = Duration::from_millis(400);
/// Writing a batch takes about ten times this much memory.
const BATCH_BYTES: usize = 512 << 10;
/// After this many transcripts are removed together, their memory is given back to the system.
const MANY_REMOVED: usize = 100;
const DISK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(in crate::node) fn start_indexing(
    catalog: Arc<Catalog>,
    summaries: Arc<Summaries>,
    data_dir: DataDir,
    tasks: &Tasks,
) -> Arc<SearchState> {
    let state = Arc::new(SearchState::default());
    let shared = state.clone();
    tasks.spawn_thread("search-index", move || {
        run(&shared, &catalog, &summaries, &data_dir)
    });
    state
}

/// Indexes until something fails. If the index is corrupt, the next call builds it again.
fn run(
    state: &SearchState,
    catalog: &Arc<Catalog>,
    summaries: &Summaries,
    data_dir: &DataDir,
) -> anyhow::Result<()> {
    let runtime = Handle::current();
    // The database's writer thread is started from this thread, so it gets the low priority too.
    platform::lower_thread_priority();
    runtime.block_on(catalog.wait_for_first_pass());

    let mut indexer = Indexer {
        state,
        catalog,
        summaries,
        runtime: &runtime,
        index: open_index(state, data_dir, &runtime)?,
        running_commit: None,
    };
    let Err(error) = indexer.index_until_error();
    state.caught_up.store(false, Ordering::SeqCst);
    if let Err(error) = indexer.wait_for_commit() {
        tracing::debug!(%error, "the last commit to the search index also failed");
    }
    if state.rebuild_if_corrupt(&error) {
        state.index.write().take();
        runtime.block_on(indexer.index.0.close());
        anyhow::bail!("the search index is corrupt, and will be built again");
    }
    Err(error.into())
}

/// Opens the index, after deleting it if it is known to be corrupt. An index that cannot be opened
/// counts as corrupt at the next attempt.
fn open_index(state: &SearchState, data_dir: &DataDir, runtime: &Handle) -> anyhow::Result<Index> {
    if state.is_corrupt.swap(false, Ordering::SeqCst) {
        data_dir.remove_search_cache();
    }
    let open = || {
        data_dir
            .search_cache()
            .and_then(|path| runtime.block_on(Db::search_cache(&path)))
            .inspect_err(|_| state.is_corrupt.store(true, Ordering::SeqCst))
    };
    let mut db = open()?;
    // Release 0.1.0 made such a file. All its entries are indexed again, which is faster in a new one.
    let asked = db.clone();
    if let Ok(false) = run_at_normal_priority(async move { asked.can_shrink().await })? {
        runtime.block_on(db.close());
        data_dir.remove_search_cache();
        db = open()?;
    }
    Ok(Index(db))
}

struct Indexer<'a> {
    state: &'a SearchState,
    catalog: &'a Arc<Catalog>,
    summaries: &'a Summaries,
    runtime: &'a Handle,
    index: Index,
    /// The commit of the previous batch, which runs while the next batch is read.
    running_commit: Option<JoinHandle<Result<()>>>,
}

impl Indexer<'_> {
    fn index_until_error(&mut self) -> Result<Infallible> {
        let started = Instant::now();
        let mut batcher = Batcher::load(self.catalog, self.summaries, self.index.0.clone())?;
        *self.state.index.write() = Some(self.index.clone());
        let mut queue = IndexQueue::new(self.catalog, batcher.indexed_ids());
        let mut cleanup = run_at_normal_priority(Cleanup::resume(self.index.clone()))??;
        loop {
            queue.add_retries();
            queue.add_changes(&self.catalog.journal);
            let batch_bytes = self.wait_for_disk_room()?;
            let batch = next_batch(&mut queue, &mut batcher, &mut cleanup, batch_bytes);
            self.wait_for_commit()?;
            self.start_commit(batch);
            if cleanup.has_work() {
                let removed = self.clean_up(&mut cleanup)?;
                removed.iter().for_each(|id| batcher.forget(id));
                if removed.len() >= MANY_REMOVED {
                    platform::release_free_memory();
                }
                queue.put_first(removed);
            }
            if queue.pending.is_empty() && !cleanup.has_removals() {
                self.wait_for_commit()?;
                self.report_caught_up(started)?;
                if !cleanup.has_work() {
                    self.wait_for_work(&queue);
                }
            }
            if self.state.is_corrupt.load(Ordering::SeqCst) {
                return Err(DbError::Corrupt.into());
            }
        }
    }

    fn clean_up(&mut self, cleanup: &mut Cleanup) -> Result<Vec<SessionId>> {
        self.wait_for_commit()?;
        let (mut owned, index) = (std::mem::take(cleanup), self.index.clone());
        let removed;
        (removed, *cleanup) =
            run_at_normal_priority(async move { (owned.step(&index).await, owned) })?;
        removed
    }

    /// Blocks while the disk is too full for the index to grow, and returns the size of a batch.
    fn wait_for_disk_room(&mut self) -> Result<usize> {
        let (runtime, index) = (self.runtime, self.index.clone());
        let batch_bytes = || runtime.block_on(index.batch_bytes(BATCH_BYTES));
        if batch_bytes()? == Some(BATCH_BYTES) {
            return Ok(BATCH_BYTES);
        }
        // Space is short, so it is measured again with nothing in flight and nothing to reclaim.
        self.wait_for_commit()?;
        runtime.block_on(index.0.truncate_wal())?;
        if let Some(bytes) = batch_bytes()? {
            return Ok(bytes);
        }
        tracing::warn!(
            "the search index has stopped growing, because the data folder's disk is nearly full"
        );
        self.state.caught_up.store(false, Ordering::SeqCst);
        loop {
            std::thread::sleep(DISK_CHECK_INTERVAL);
            if let Some(bytes) = batch_bytes()? {
                tracing::info!("the search index is growing again");
                return Ok(bytes);
            }
        }
    }

    fn start_commit(&mut self, batch: Batch) {
        if batch.is_empty() {
            return;
        }
        let index = self.index.clone();
        self.running_commit = Some(self.runtime.spawn(async move { index.commit(batch).await }));
    }

    fn wait_for_commit(&mut self) -> Result<()> {
        match self.running_commit.take() {
            Some(commit) => self.runtime.block_on(commit)?,
            None => Ok(()),
        }
    }

    /// Tells searches that the index is complete. The first call also frees the disk space and the
    /// memory that the backlog's large commits took.
    fn report_caught_up(&self, started: Instant) -> Result<()> {
        if !self.state.is_caught_up() {
            self.runtime.block_on(self.index.0.truncate_wal())?;
            platform::release_free_memory();
            tracing::debug!(elapsed = ?started.elapsed(), "the search index has caught up");
        }
        self.state.caught_up.store(true, Ordering::SeqCst);
        Ok(())
    }

    /// Blocks until a transcript changes, a retry is due, or a search finds the index corrupt.
    fn wait_for_work(&self, queue: &IndexQueue) {
        self.runtime.block_on(async {
            tokio::select! {
                () = self.catalog.journal.wait_for_change(queue.seen) => sleep(BATCH_DELAY).await,
                () = sleep_until(queue.retry_at), if !queue.postponed.is_empty() => {}
                () = self.state.corruption_found.notified() => {}
            }
        });
    }
}

/// Reads transcripts from the front of the queue until the batch is full or the queue is empty.
fn next_batch(
    queue: &mut IndexQueue,
    batcher: &mut Batcher,
    cleanup: &mut Cleanup,
    batch_bytes: usize,
) -> Batch {
    let mut batch = Batch::with_capacity(batch_bytes);
    // These rejoin the queue afterwards, because a transcript may appear only once in a batch.
    let mut unfinished = Vec::new();
    let mut outdated = Vec::new();
    while !batch.is_full()
        && let Some(id) = queue.pending.pop_front()
    {
        if cleanup.is_removing(&id) {
            continue;
        }
        cleanup.withdraw_deleted(&id);
        match batcher.add_transcript(&id, &mut batch) {
            ReadOutcome::Finished => {}
            ReadOutcome::HasMore => unfinished.push(id),
            ReadOutcome::Outdated => outdated.push(id),
            ReadOutcome::Deleted => cleanup.add_deleted(id),
            ReadOutcome::Unreadable => {
                tracing::debug!(session = %id, "cannot read a transcript to index it for search");
                queue.postponed.insert(id);
            }
        }
    }
    queue.pending.extend(unfinished);
    cleanup.add_urgent(&outdated);
    batch
}
