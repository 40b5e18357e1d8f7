//! Reads the entries that the search index lacks, and adds them to a batch.

use std::{ops::Range, sync::Arc};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::priority::run_at_normal_priority;
use crate::{
    ingest::{
        index::{Fingerprint, IndexHeader, IndexTables, Renderer, holds_large_record},
        roots::SessionId,
        source::Records,
    },
    model::{Entry, EntryType, directory_key},
    node::{
        activity::Summaries,
        catalog::{Catalog, Transcript, searched_entry},
    },
    store::{
        db::{Db, sql},
        search::{Batch, OPENING_ENTRIES, Progress, SearchSource, title_hash},
    },
    support::{error::Result, time::Time},
};

/// The most entries that one transcript adds to one batch.
const MAX_ENTRIES_PER_READ: u64 = 20_000;
/// Searches check and drop a deleted transcript's entries until its removal starts, so the removal of
/// one with more entries than this does not wait.
const MAX_SHORT_ENTRIES: u64 = 1000;
const SOURCES_PER_QUERY: usize = 2000;

/// How much of one transcript is in the search index.
#[derive(Clone, Copy, Default)]
struct IndexedPrefix {
    entries: u64,
    /// The fingerprint of bytes that held all those entries. It is `None` if the entries cannot be
    /// trusted, in which case they are removed before any is added.
    fingerprint: Option<Fingerprint>,
    /// The hash of the title that is indexed.
    title: u64,
    directory: u32,
}

impl IndexedPrefix {
    /// `numbering` is that of the transcript's harness, if the transcript is known.
    fn of(progress: &Progress, numbering: Option<u32>) -> Self {
        Self {
            entries: progress.indexed,
            fingerprint: Fingerprint::from_text(&progress.fingerprint)
                .filter(|(_, then)| Some(*then) == numbering)
                .map(|(fingerprint, _)| fingerprint),
            title: progress.title,
            directory: progress.directory,
        }
    }

    fn covers(&self, header: &IndexHeader, title: Option<&str>) -> bool {
        self.entries == header.facts.total
            && self.title == title_hash(title)
            && self.fingerprint == Some(header.fingerprint)
    }

    /// Returns whether the file still begins with the bytes that were indexed.
    fn is_intact(&self, header: &IndexHeader, records: &Records) -> bool {
        // A file that cannot be compared is treated as rewritten.
        self.fingerprint.is_some_and(|indexed| {
            indexed
                .is_prefix_of(&header.fingerprint, records)
                .unwrap_or(false)
        })
    }
}

pub(super) enum ReadOutcome {
    /// There is nothing more to read until the transcript changes.
    Finished,
    /// The transcript has more entries for a later batch.
    HasMore,
    /// What the index holds of the transcript must be removed first.
    Outdated,
    /// A short transcript is gone, and its removal from the index may wait for others.
    Deleted,
    Unreadable,
}

/// Fills batches, and remembers how much of each transcript they have held.
pub(super) struct Batcher<'a> {
    catalog: &'a Arc<Catalog>,
    summaries: &'a Summaries,
    /// A `HashMap` would take up to twice the memory, because its empty places are full-sized.
    indexed: IndexMap<SessionId, IndexedPrefix, RandomState>,
}

impl<'a> Batcher<'a> {
    /// Loads from the search database how much of each transcript is already indexed.
    pub fn load(catalog: &'a Arc<Catalog>, summaries: &'a Summaries, db: Db) -> Result<Self> {
        let mut indexed = IndexMap::default();
        let mut after = None;
        loop {
            let select = sql!(
                "SELECT * FROM search_sources WHERE id >= $1 ORDER BY id LIMIT $2",
                after.unwrap_or(i64::MIN),
                SOURCES_PER_QUERY as u64
            );
            let db = db.clone();
            let rows = run_at_normal_priority(async move { db.rows(select).await })??;
            for row in &rows {
                after = Some(row.get("id")?);
                let session: String = row.get("session")?;
                let transcript = catalog.get(&session);
                let numbering = transcript.as_ref().map(|known| known.harness.numbering());
                let id = transcript.map_or_else(|| session.parse(), |known| Ok(known.id().clone()));
                indexed.insert(id?, IndexedPrefix::of(&Progress::from_row(row)?, numbering));
            }
            if rows.len() < SOURCES_PER_QUERY {
                break;
            }
        }
        Ok(Self {
            catalog,
            summaries,
            indexed,
        })
    }

    pub fn indexed_ids(&self) -> impl Iterator<Item = &SessionId> {
        self.indexed.keys()
    }

    /// Call this once the index holds nothing of the transcript.
    pub fn forget(&mut self, id: &SessionId) {
        self.indexed.swap_remove(id);
        if self.indexed.len() < self.indexed.capacity() / 4 {
            self.indexed.shrink_to_fit();
        }
    }

    /// Adds a transcript's new entries to the batch.
    pub fn add_transcript(&mut self, id: &SessionId, batch: &mut Batch) -> ReadOutcome {
        let known = self.indexed.get(id).copied();
        let Some(transcript) = self.catalog.get(id.as_str()) else {
            return match known {
                None => ReadOutcome::Finished,
                Some(known) if known.entries <= MAX_SHORT_ENTRIES => ReadOutcome::Deleted,
                Some(_) => ReadOutcome::Outdated,
            };
        };
        let Some(snapshot) = transcript.snapshot() else {
            return ReadOutcome::Finished;
        };
        let directory = directory_key(transcript.runtime(), snapshot.header.facts.cwd.as_deref());
        if known.is_some_and(|known| known.fingerprint.is_none() || known.directory != directory) {
            return ReadOutcome::Outdated;
        }
        let indexed = known.unwrap_or_default();
        let title = self
            .summaries
            .title(&transcript, &snapshot)
            .filter(|_| snapshot.header.facts.total > 0);
        if indexed.covers(&snapshot.header, title.as_deref()) {
            return ReadOutcome::Finished;
        }
        let source = Arc::new(SearchSource {
            directory,
            ..source_of(id)
        });
        self.add_entries(&transcript, &source, indexed, title.as_deref(), batch)
            .unwrap_or_else(|| {
                self.catalog.record_unreadable_files(&transcript);
                ReadOutcome::Unreadable
            })
    }

    /// Adds the entries that follow `indexed`. Returns `None` if the transcript cannot be read.
    fn add_entries(
        &mut self,
        transcript: &Arc<Transcript>,
        source: &Arc<SearchSource>,
        indexed: IndexedPrefix,
        title: Option<&str>,
        batch: &mut Batch,
    ) -> Option<ReadOutcome> {
        let first = indexed.entries;
        let (header, excerpt) = self.excerpt(transcript, first..first + MAX_ENTRIES_PER_READ)?;
        let records = transcript.open(&self.catalog.converted).ok()?;
        if first > 0 && !indexed.is_intact(&header, &records) {
            return Some(ReadOutcome::Outdated);
        }

        let end = header.facts.total.min(first + MAX_ENTRIES_PER_READ);
        let mut renderer = Renderer::new(&records, transcript.parser(), &excerpt).without_edits();
        let default_time = header.facts.updated.unwrap_or(Time::now());
        let mut next = first;
        let mut all_rendered = true;
        while next < end && all_rendered && !batch.is_full() {
            match searched_entry(transcript, &mut renderer, next - first) {
                Ok(entry) => batch.add(source, &Entry { n: next, ..entry }, default_time),
                Err(_) => all_rendered = false,
            }
            next += 1;
        }
        // It may hold the lock on large records, and reading the opening waits for the index.
        drop(renderer);

        if title_hash(title) != indexed.title {
            match self.opening_entries(transcript, &records) {
                Some(opening) => {
                    batch.replace_title(source, indexed.title, title, &opening, default_time)
                }
                None => all_rendered = false,
            }
        }

        // If the file changed while it was read, store no fingerprint. The next read then removes
        // the entries that this one added.
        let is_consistent = all_rendered
            && header
                .matches_file(&records, &records.stat)
                .unwrap_or(false);
        let prefix = IndexedPrefix {
            entries: next,
            fingerprint: is_consistent.then_some(header.fingerprint),
            title: title_hash(title),
            directory: source.directory,
        };
        self.record_progress(transcript, source, prefix, batch);
        if !is_consistent {
            None
        } else if next < header.facts.total {
            Some(ReadOutcome::HasMore)
        } else {
            Some(ReadOutcome::Finished)
        }
    }

    /// Returns the first entry, and the prompts and commands that come soon after it.
    fn opening_entries(
        &self,
        transcript: &Arc<Transcript>,
        records: &Records,
    ) -> Option<Vec<Entry>> {
        let (header, excerpt) = self.excerpt(transcript, 0..OPENING_ENTRIES)?;
        let mut renderer = Renderer::new(records, transcript.parser(), &excerpt);
        (0..header.facts.total.min(OPENING_ENTRIES))
            .filter(|&n| n == 0 || excerpt.type_of(n) == EntryType::User)
            .map(|n| renderer.entry(n).ok())
            .collect()
    }

    /// Copies the part of a transcript's own index that covers these entries.
    fn excerpt(
        &self,
        transcript: &Arc<Transcript>,
        entries: Range<u64>,
    ) -> Option<(IndexHeader, IndexTables)> {
        debug_assert!(
            !holds_large_record(),
            "waiting for the index could deadlock"
        );
        if let Some(excerpt) = self
            .catalog
            .excerpt_of_small_index(transcript, entries.clone())
        {
            return Some(excerpt);
        }
        let catalog = self.catalog.clone();
        let transcript = transcript.clone();
        run_at_normal_priority(async move { catalog.excerpt(&transcript, entries).await })
            .ok()?
            .ok()
    }

    fn record_progress(
        &mut self,
        transcript: &Transcript,
        source: &SearchSource,
        prefix: IndexedPrefix,
        batch: &mut Batch,
    ) {
        let fingerprint = prefix
            .fingerprint
            .map(|fingerprint| fingerprint.to_text(transcript.harness.numbering()))
            .unwrap_or_default();
        batch.set_progress(
            source,
            &Progress {
                indexed: prefix.entries,
                fingerprint,
                title: prefix.title,
                directory: prefix.directory,
            },
        );
        self.indexed.insert(transcript.id().clone(), prefix);
    }
}

pub(super) fn source_of(id: &SessionId) -> SearchSource {
    SearchSource::new("", id.as_str())
}
