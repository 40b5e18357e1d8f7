//! Keeps the index up with the files, on a thread that gives way to every other.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::{
    runtime::Handle,
    task::JoinHandle,
    time::{Instant, sleep, sleep_until},
};

use super::Search;
use crate::{
    ingest::{
        index::{Fingerprint, Renderer},
        roots::SessionId,
    },
    node::catalog::{Catalog, Transcript},
    store::{
        data_dir::DataDir,
        db::{Db, DbError, sql},
        search::{Batch, Index, Source},
    },
    support::{error::Result, tasks::Tasks, time::Time},
};

/// Appends that come within this are committed together.
const GATHER_FOR: Duration = Duration::from_millis(400);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const BATCH_BYTES: usize = 8 << 20;
const ENTRIES_AT_A_TIME: u64 = 20_000;

/// How many of a transcript's entries are in, and bytes that held them all.
type Progress = (u64, Option<Fingerprint>);

struct Indexer<'a> {
    catalog: &'a Arc<Catalog>,
    runtime: &'a Handle,
    index: Index,
    known: HashMap<String, Progress>,
    /// These could not be read, and may become readable without changing.
    postponed: HashSet<SessionId>,
    /// It is written while the next is read.
    committing: Option<JoinHandle<Result<()>>>,
}

pub(in crate::node) fn start_indexing(
    catalog: Arc<Catalog>,
    data_dir: DataDir,
    tasks: &Tasks,
) -> Arc<Search> {
    let search = Arc::new(Search::default());
    let shared = search.clone();
    tasks.spawn_thread("search-index", move || run(&shared, &catalog, &data_dir));
    search
}

/// Indexes until something fails. If the index is corrupt, the next call builds it again.
fn run(search: &Search, catalog: &Arc<Catalog>, data_dir: &DataDir) -> anyhow::Result<()> {
    let runtime = Handle::current();
    // On Linux this lowers the priority of this thread alone, and of the database's writer thread,
    // which is started from it.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(19);
    runtime.block_on(catalog.wait_for_first_pass());

    let afresh = search.is_corrupt.swap(false, Ordering::SeqCst);
    let db = data_dir
        .search_cache(afresh)
        .and_then(|path| runtime.block_on(Db::search_cache(&path)))
        .inspect_err(|_| search.is_corrupt.store(true, Ordering::SeqCst))?;
    let mut indexer = Indexer {
        catalog,
        runtime: &runtime,
        index: Index(db),
        known: HashMap::new(),
        postponed: HashSet::new(),
        committing: None,
    };
    let Err(error) = indexer.run(search);
    search.caught_up.store(false, Ordering::SeqCst);
    let _ = indexer.settle();
    if search.rebuild_if_corrupt(&error) {
        search.index.write().take();
        runtime.block_on(indexer.index.0.close());
        anyhow::bail!("the search index is corrupt, and will be built again");
    }
    Err(error.into())
}

impl Indexer<'_> {
    fn run(&mut self, search: &Search) -> Result<std::convert::Infallible> {
        let (journal, db) = (&self.catalog.journal, self.index.0.clone());
        // In a task, so that the connection that searches will use is not made on this thread.
        let stored = self
            .runtime
            .spawn(async move { db.rows(sql!("SELECT * FROM search_sources")).await });
        for row in self.runtime.block_on(stored)?? {
            let session: String = row.get("session")?;
            let saved: String = row.get("mark")?;
            let fingerprint = self.catalog.get(&session).and_then(|transcript| {
                Fingerprint::from_text(&saved, transcript.harness.numbering())
            });
            self.known
                .insert(session, (row.unsigned("indexed")?, fingerprint));
        }
        *search.index.write() = Some(self.index.clone());

        let (mut seen, mut all) = (journal.latest(), self.catalog.all());
        all.sort_by_cached_key(|transcript| {
            std::cmp::Reverse(transcript.snapshot().map(|snapshot| snapshot.last_entry()))
        });
        let gone = self
            .known
            .keys()
            .filter_map(|id| id.parse().ok())
            .filter(|id: &SessionId| self.catalog.get(id.as_str()).is_none());
        let mut due: VecDeque<SessionId> = all
            .iter()
            .map(|transcript| transcript.id().clone())
            .chain(gone)
            .collect();
        let mut retry_at = Instant::now() + RETRY_AFTER;
        loop {
            if retry_at <= Instant::now() {
                due.extend(self.postponed.drain());
                retry_at = Instant::now() + RETRY_AFTER;
            }
            let changed;
            (changed, seen) = journal.since(seen);
            let mut batch = Batch::with_room(BATCH_BYTES);
            // Each comes once in a batch, and what has just changed comes before the backlog.
            due.retain(|id| !changed.contains(id));
            self.postponed.retain(|id| !changed.contains(id));
            changed.into_iter().for_each(|id| due.push_front(id));
            let mut unfinished = Vec::new();
            while !batch.is_full()
                && let Some(id) = due.pop_front()
            {
                if !self.take_in(&id, &mut batch) {
                    unfinished.push(id);
                }
            }
            due.extend(unfinished);
            self.settle()?;
            let index = self.index.clone();
            self.committing = (!batch.is_empty())
                .then(|| self.runtime.spawn(async move { index.commit(batch).await }));
            if due.is_empty() {
                self.settle()?;
                if !search.caught_up.load(Ordering::SeqCst) {
                    self.runtime.block_on(self.index.0.shrink_log())?;
                }
                search.caught_up.store(true, Ordering::SeqCst);
                self.runtime.block_on(async {
                    tokio::select! {
                        () = journal.passes(seen) => sleep(GATHER_FOR).await,
                        () = sleep_until(retry_at), if !self.postponed.is_empty() => {}
                        () = search.wake.notified() => {}
                    }
                });
            }
            if search.is_corrupt.load(Ordering::SeqCst) {
                return Err(DbError::Corrupt.into());
            }
        }
    }

    fn settle(&mut self) -> Result<()> {
        self.committing
            .take()
            .map_or(Ok(()), |commit| self.runtime.block_on(commit)?)
    }

    /// False if it has more to give.
    fn take_in(&mut self, id: &SessionId, batch: &mut Batch) -> bool {
        let source = Arc::new(Source {
            owner: String::new(),
            session: id.to_string(),
        });
        let Some(transcript) = self.catalog.get(id.as_str()) else {
            self.known
                .remove(id.as_str())
                .inspect(|_| batch.remove(&source));
            return true;
        };
        let known = self.known.get(id.as_str()).copied().unwrap_or_default();
        if transcript.snapshot().is_none_or(|snapshot| {
            known
                == (
                    snapshot.header.facts.total,
                    Some(snapshot.header.fingerprint),
                )
        }) {
            return true;
        }
        self.read(&transcript, &source, known, batch)
            .unwrap_or_else(|| {
                self.postponed.insert(id.clone());
                true
            })
    }

    fn read(
        &mut self,
        transcript: &Arc<Transcript>,
        source: &Arc<Source>,
        (indexed, fingerprint): Progress,
        batch: &mut Batch,
    ) -> Option<bool> {
        let excerpt_from = |first: u64| {
            let (catalog, transcript) = (self.catalog.clone(), transcript.clone());
            let task = self.runtime.spawn(async move {
                catalog
                    .excerpt(&transcript, first..first + ENTRIES_AT_A_TIME)
                    .await
            });
            self.runtime.block_on(task).ok()?.ok()
        };
        let (mut header, mut excerpt) = excerpt_from(indexed)?;
        let content = transcript.open(&self.catalog.converted).ok()?;
        let mut next = indexed;
        if indexed > 0
            && !fingerprint.is_some_and(|fingerprint| {
                fingerprint
                    .begins(&header.fingerprint, &content)
                    .unwrap_or(false)
            })
        {
            batch.remove(source);
            self.known.remove(&source.session);
            (next, (header, excerpt)) = (0, excerpt_from(0)?);
        }
        let (first, end) = (next, header.facts.total.min(next + ENTRIES_AT_A_TIME));
        let (mut renderer, undated) = (
            Renderer::new(&content, transcript.format(), &excerpt),
            header.facts.updated.unwrap_or(Time::now()),
        );
        let mut is_sound = true;
        while next < end && is_sound && !batch.is_full() {
            match renderer.entry(next - first) {
                Ok(entry) => batch.add(source, &crate::model::Entry { n: next, ..entry }, undated),
                Err(_) => is_sound = false,
            }
            next += 1;
        }
        // With no mark, what was taken from a file that changed underneath is removed next time.
        let fingerprint = (is_sound
            && header
                .matches_file(&content, &content.stat)
                .unwrap_or(false))
        .then_some(header.fingerprint);
        batch.reach(
            source,
            next,
            &fingerprint
                .map(|fingerprint| fingerprint.to_text(transcript.harness.numbering()))
                .unwrap_or_default(),
        );
        self.known
            .insert(source.session.clone(), (next, fingerprint));
        Some(next >= header.facts.total || fingerprint.is_none())
    }
}
