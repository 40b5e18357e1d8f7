//! Collects changes to the search index, so that they are committed together.

use std::sync::Arc;

use super::{Progress, SearchSource, title_hash};
use crate::{
    ingest::index::LINE_CHARACTERS,
    model::{Entry, EntryType, one_line, searchable_text, split_terms},
    store::db::{Statement, sql},
    support::time::Time,
};

/// A batch's documents are inserted by one statement, and form one segment of the index.
const MAX_DOCUMENTS: usize = 2000;

/// How many of a transcript's first entries are checked for the prompt that its title quotes.
pub(crate) const OPENING_ENTRIES: u64 = 50;

#[derive(Clone, Copy)]
enum Text<'a> {
    Entry(&'a str),
    Title(&'a str),
}

/// The searchable form of one entry.
pub(super) struct Document {
    pub source: Arc<SearchSource>,
    pub n: u64,
    pub r#type: EntryType,
    pub time: Time,
    /// Whether the terms are those of the transcript's title, which stands for its first entry.
    pub is_title: bool,
    /// The entry's terms, each followed by a space.
    pub terms: String,
}

pub(crate) struct Batch {
    /// The sources whose earlier titles are to be removed.
    pub(super) renamed: Vec<SearchSource>,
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
            renamed: Vec::new(),
            documents: Vec::new(),
            progress: Vec::new(),
            remaining_bytes: term_bytes,
        }
    }

    pub fn is_full(&self) -> bool {
        self.documents.len() >= MAX_DOCUMENTS || self.remaining_bytes == 0
    }

    pub fn is_empty(&self) -> bool {
        self.progress.is_empty()
    }

    /// Adds an entry, if it has any terms. `default_time` is used if it has no time of its own.
    pub fn add(&mut self, source: &Arc<SearchSource>, entry: &Entry, default_time: Time) {
        if let Some(text) = searchable_text(entry) {
            self.add_document(source, entry, default_time, Text::Entry(&text));
        }
    }

    /// Replaces the title whose hash is `indexed`. `opening` has the source's first entry, and then
    /// the prompts and commands among its first [`OPENING_ENTRIES`]. A title that only quotes one of
    /// those is not indexed.
    pub fn replace_title(
        &mut self,
        source: &Arc<SearchSource>,
        indexed: u64,
        title: Option<&str>,
        opening: &[Entry],
        default_time: Time,
    ) {
        if indexed != title_hash(None) {
            self.renamed.push(SearchSource::clone(source));
        }
        let title = title.unwrap_or_default();
        let is_quoted = |entry: &Entry| {
            entry.known_type() == EntryType::User
                && one_line(&entry.content, LINE_CHARACTERS) == title
        };
        if let Some(first) = opening.first()
            && !opening.iter().any(is_quoted)
        {
            self.add_document(source, first, default_time, Text::Title(title));
        }
    }

    fn add_document(
        &mut self,
        source: &Arc<SearchSource>,
        entry: &Entry,
        default_time: Time,
        text: Text,
    ) {
        let (Text::Entry(words) | Text::Title(words)) = text;
        let terms = split_terms(words);
        if terms.is_empty() {
            return;
        }
        self.remaining_bytes = self.remaining_bytes.saturating_sub(terms.len());
        self.documents.push(Document {
            source: source.clone(),
            n: entry.n,
            r#type: entry.known_type(),
            time: entry.time.unwrap_or(default_time),
            is_title: matches!(text, Text::Title(_)),
            terms,
        });
    }

    /// Records how much of the source is in the index.
    pub fn set_progress(&mut self, source: &SearchSource, progress: &Progress) {
        self.progress.push(sql!(
            "INSERT INTO search_sources (id, owner, session, indexed, mark)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET indexed = $4, mark = $5",
            source.id(),
            &source.owner,
            &source.session,
            progress.indexed,
            progress.mark(),
        ));
    }
}
