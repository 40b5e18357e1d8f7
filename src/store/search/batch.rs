//! Collects changes to the search index, so that they are committed together.

use std::sync::Arc;

use super::SearchSource;
use crate::{
    model::{Entry, EntryType, searchable_text, split_terms},
    store::db::{Statement, sql},
    support::time::Time,
};

/// A batch's documents are inserted by one statement, and form one segment of the index.
const MAX_DOCUMENTS: usize = 8000;

/// The searchable form of one entry.
pub(super) struct Document {
    pub source: Arc<SearchSource>,
    pub n: u64,
    pub r#type: EntryType,
    pub time: Time,
    /// The entry's terms, each followed by a space.
    pub terms: String,
}

pub(crate) struct Batch {
    pub(super) removed: Vec<SearchSource>,
    pub(super) documents: Vec<Document>,
    /// Statements that record how far each source has been indexed.
    pub(super) progress: Vec<Statement>,
    /// How many more bytes of terms the batch takes before it is full.
    remaining_bytes: usize,
}

impl Batch {
    /// Creates a batch that is full once it holds `term_bytes` bytes of terms.
    pub fn with_capacity(term_bytes: usize) -> Self {
        Self {
            removed: Vec::new(),
            documents: Vec::new(),
            progress: Vec::new(),
            remaining_bytes: term_bytes,
        }
    }

    pub fn is_full(&self) -> bool {
        self.documents.len() >= MAX_DOCUMENTS || self.remaining_bytes == 0
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.progress.is_empty()
    }

    /// Removes what earlier batches indexed for the source. Entries in this batch are not affected.
    pub fn remove(&mut self, source: &SearchSource) {
        self.removed.push(source.clone());
    }

    /// Adds an entry, if it has any terms. `default_time` is used if it has no time of its own.
    pub fn add(&mut self, source: &Arc<SearchSource>, entry: &Entry, default_time: Time) {
        let Some(text) = searchable_text(entry) else {
            return;
        };
        let terms = split_terms(&text);
        if terms.is_empty() {
            return;
        }
        self.remaining_bytes = self.remaining_bytes.saturating_sub(terms.len());
        self.documents.push(Document {
            source: source.clone(),
            n: entry.n,
            r#type: entry.known_type(),
            time: entry.time.unwrap_or(default_time),
            terms,
        });
    }

    /// Records that the source's first `indexed` entries are in the index. `fingerprint` identifies
    /// the text that they came from, in any form that the caller likes. Its column is `mark`.
    pub fn set_progress(&mut self, source: &SearchSource, indexed: u64, fingerprint: &str) {
        self.progress.push(sql!(
            "INSERT INTO search_sources (id, owner, session, indexed, mark)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET indexed = $4, mark = $5",
            source.id(),
            &source.owner,
            &source.session,
            indexed,
            fingerprint,
        ));
    }
}
