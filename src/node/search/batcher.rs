//! Reads the entries that the search index lacks, and adds them to a batch.

use std::{collections::HashMap, sync::Arc};

use tokio::runtime::Handle;

use crate::{
    ingest::{
        index::{Fingerprint, IndexHeader, IndexTables, Renderer},
        roots::SessionId,
        source::Records,
    },
    model::Entry,
    node::catalog::{Catalog, Transcript},
    store::{
        db::{Db, sql},
        search::{Batch, SearchSource},
    },
    support::{error::Result, time::Time},
};

/// The most entries that one transcript adds to one batch.
const MAX_ENTRIES_PER_READ: u64 = 20_000;

/// How much of one transcript is in the search index.
#[derive(Clone, Copy, Default)]
struct IndexedPrefix {
    entries: u64,
    /// The fingerprint of bytes that held all those entries. It is `None` if the entries cannot be
    /// trusted, in which case they are removed at the next read.
    fingerprint: Option<Fingerprint>,
}

impl IndexedPrefix {
    fn covers(&self, header: &IndexHeader) -> bool {
        self.entries == header.facts.total && self.fingerprint == Some(header.fingerprint)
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
    Unreadable,
}

/// Fills batches, and remembers how much of each transcript they have held.
pub(super) struct Batcher<'a> {
    catalog: &'a Arc<Catalog>,
    runtime: &'a Handle,
    indexed: HashMap<String, IndexedPrefix>,
}

impl<'a> Batcher<'a> {
    /// Loads from the search database how much of each transcript is already indexed.
    pub fn load(catalog: &'a Arc<Catalog>, runtime: &'a Handle, db: Db) -> Result<Self> {
        // Query from a task, so that the connection that searches will use is not opened on this
        // thread and does not inherit its low priority.
        let query =
            runtime.spawn(async move { db.rows(sql!("SELECT * FROM search_sources")).await });
        let mut indexed = HashMap::new();
        for row in runtime.block_on(query)?? {
            let session: String = row.get("session")?;
            let stored_fingerprint: String = row.get("mark")?;
            let fingerprint = catalog.get(&session).and_then(|transcript| {
                Fingerprint::from_text(&stored_fingerprint, transcript.harness.numbering())
            });
            let prefix = IndexedPrefix {
                entries: row.unsigned("indexed")?,
                fingerprint,
            };
            indexed.insert(session, prefix);
        }
        Ok(Self {
            catalog,
            runtime,
            indexed,
        })
    }

    pub fn indexed_ids(&self) -> impl Iterator<Item = &String> {
        self.indexed.keys()
    }

    /// Adds a transcript's new entries to the batch, or its removal if it no longer exists.
    pub fn add_transcript(&mut self, id: &SessionId, batch: &mut Batch) -> ReadOutcome {
        let source = Arc::new(SearchSource {
            owner: String::new(),
            session: id.to_string(),
        });
        let Some(transcript) = self.catalog.get(id.as_str()) else {
            if self.indexed.remove(id.as_str()).is_some() {
                batch.remove(&source);
            }
            return ReadOutcome::Finished;
        };
        let indexed = self.indexed.get(id.as_str()).copied().unwrap_or_default();
        let has_nothing_new = transcript
            .snapshot()
            .is_none_or(|snapshot| indexed.covers(&snapshot.header));
        if has_nothing_new {
            return ReadOutcome::Finished;
        }
        self.add_entries(&transcript, &source, indexed, batch)
            .unwrap_or(ReadOutcome::Unreadable)
    }

    /// Adds the entries that follow `indexed`, or starts again from the first entry if the file was
    /// rewritten. Returns `None` if the transcript cannot be read.
    fn add_entries(
        &mut self,
        transcript: &Arc<Transcript>,
        source: &Arc<SearchSource>,
        indexed: IndexedPrefix,
        batch: &mut Batch,
    ) -> Option<ReadOutcome> {
        let mut first = indexed.entries;
        let (mut header, mut excerpt) = self.excerpt(transcript, first)?;
        let records = transcript.open(&self.catalog.converted).ok()?;
        if first > 0 && !indexed.is_intact(&header, &records) {
            batch.remove(source);
            self.indexed.remove(&source.session);
            first = 0;
            (header, excerpt) = self.excerpt(transcript, first)?;
        }

        let end = header.facts.total.min(first + MAX_ENTRIES_PER_READ);
        let mut renderer = Renderer::new(&records, transcript.parser(), &excerpt);
        let default_time = header.facts.updated.unwrap_or(Time::now());
        let mut next = first;
        let mut all_rendered = true;
        while next < end && all_rendered && !batch.is_full() {
            match renderer.entry(next - first) {
                Ok(entry) => batch.add(source, &Entry { n: next, ..entry }, default_time),
                Err(_) => all_rendered = false,
            }
            next += 1;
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
        };
        self.record_progress(transcript, source, prefix, batch);
        if is_consistent && next < header.facts.total {
            Some(ReadOutcome::HasMore)
        } else {
            Some(ReadOutcome::Finished)
        }
    }

    /// Copies the part of a transcript's own index that begins at entry `first`.
    fn excerpt(
        &self,
        transcript: &Arc<Transcript>,
        first: u64,
    ) -> Option<(IndexHeader, IndexTables)> {
        let catalog = self.catalog.clone();
        let transcript = transcript.clone();
        let entries = first..first + MAX_ENTRIES_PER_READ;
        let task = self
            .runtime
            .spawn(async move { catalog.excerpt(&transcript, entries).await });
        self.runtime.block_on(task).ok()?.ok()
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
        batch.set_progress(source, prefix.entries, &fingerprint);
        self.indexed.insert(source.session.clone(), prefix);
    }
}
