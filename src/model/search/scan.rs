//! Searches for a regular expression by reading the entries, in the same way for every store.
//!
//! Entries are read in blocks, starting with the block that has the latest time. So when the search
//! stops, every entry after some time has been read, and the next request goes on from that time.

use std::{
    collections::BinaryHeap,
    ops::Range,
    time::{Duration, Instant},
};

use async_trait::async_trait;

use super::{Expression, Hit, HitCursor, Hits, SearchQuery, searchable_text, snippet::Snippet};
use crate::{
    model::{Entry, EntryType, Summary},
    support::{
        error::{Code, Result},
        time::Time,
    },
};

/// A search that has run this long returns the hits that it has so far, with a cursor.
pub(crate) const SEARCH_DEADLINE: Duration = Duration::from_secs(2);
/// A search cannot go on from the middle of a block, so it fails if one block takes this long.
const MAX_TIME_PER_BLOCK: Duration = Duration::from_secs(5);
pub(crate) const ENTRIES_PER_BLOCK: u64 = 1024;
/// An entry's own time may be a little later than that of its transcript's last record.
const CLOCK_MARGIN_MS: i64 = 3_600_000;

/// A title is taken to quote a prompt if their snippets have this many first characters in common.
const QUOTED_CHARACTERS: usize = 40;

/// A transcript to search.
pub(crate) struct ScanSource {
    pub id: String,
    pub title: Option<String>,
    /// This is also the time of an entry that has none of its own.
    pub updated: Time,
}

/// A run of one transcript's entries.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Block {
    pub entries: Range<u64>,
    /// The earliest and the latest of their times, or `None` if those are not known.
    pub times: Option<(Time, Time)>,
}

/// An entry that matches.
pub(crate) struct Match {
    n: u64,
    r#type: EntryType,
    time: Option<Time>,
    snippet: Snippet,
    in_title: bool,
}

impl Expression {
    pub fn find_in(&self, entry: &Entry) -> Option<Match> {
        if self.has_given_up() {
            return None;
        }
        Some(Match::new(entry, self.snippet(&searchable_text(entry)?)?))
    }
}

impl Match {
    fn new(entry: &Entry, snippet: Snippet) -> Self {
        Self {
            n: entry.n,
            r#type: entry.known_type(),
            time: entry.time,
            snippet,
            in_title: false,
        }
    }
}

/// A place where entries can be read: their files, or an archive.
#[async_trait]
pub(crate) trait ScanStore: Sync {
    async fn scan_sources(&self, query: &SearchQuery) -> Result<Vec<ScanSource>>;

    /// Returns all of a transcript's entries as blocks, or none if it is gone.
    async fn blocks(&self, id: &str) -> Result<Vec<Block>>;

    /// Returns what [`Expression::find_in`] finds in these entries.
    async fn matches(
        &self,
        id: &str,
        entries: Range<u64>,
        expression: &Expression,
    ) -> Result<Vec<Match>>;

    async fn first_entry(&self, id: &str) -> Result<Option<Entry>>;
}

/// Something that is still to be read. The heap gives the one with the latest time first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Work {
    latest: Time,
    earliest: Time,
    source: usize,
    /// The first entry and the end of a block, or `None` to list the transcript's blocks.
    entries: Option<(u64, u64)>,
}

struct Scan<'a> {
    store: &'a dyn ScanStore,
    query: &'a SearchQuery,
    expression: &'a Expression,
    workspace: Option<&'a str>,
    sources: Vec<ScanSource>,
    queue: BinaryHeap<Work>,
    /// The newest hits so far, in order. One more than the limit shows that there is a next page.
    hits: Vec<Hit>,
}

/// Returns one page of hits, newest first, each labelled with `workspace`.
pub(crate) async fn scan(
    store: &dyn ScanStore,
    query: &SearchQuery,
    expression: &Expression,
    workspace: Option<&str>,
) -> Result<Hits> {
    let started = Instant::now();
    let sources = store.scan_sources(query).await?;
    let queue = sources.iter().enumerate().map(|(index, source)| Work {
        latest: Time(source.updated.0.saturating_add(CLOCK_MARGIN_MS)),
        earliest: Time::MIN,
        source: index,
        entries: None,
    });
    let mut scan = Scan {
        store,
        query,
        expression,
        workspace,
        queue: queue.collect(),
        sources,
        hits: Vec::new(),
    };
    let cursor_time = query.after.as_ref().map(|after| after.time.0);
    let mut last_read = None;
    while let Some(work) = scan.queue.pop() {
        if scan
            .hits
            .get(query.limit)
            .is_some_and(|extra| extra.time > work.latest)
        {
            break;
        }
        // Stopping must leave the next request less to read, so that paging always progresses.
        let has_moved = last_read.is_some_and(|latest| work.latest < latest)
            && cursor_time.is_none_or(|cursor| work.latest < cursor);
        if has_moved && started.elapsed() > SEARCH_DEADLINE {
            return Ok(scan.finish(Some(work.latest)));
        }
        match work.entries {
            Some((first, end)) => scan.read_block(&work, first..end).await?,
            None => scan.list_blocks(&work, cursor_time).await?,
        }
        last_read = Some(work.latest);
    }
    Ok(scan.finish(None))
}

impl Scan<'_> {
    async fn list_blocks(&mut self, work: &Work, cursor_time: Option<Time>) -> Result<()> {
        for block in self.store.blocks(&self.sources[work.source].id).await? {
            let (earliest, latest) = block.times.unwrap_or((work.earliest, work.latest));
            let latest = latest.min(work.latest);
            let earliest = earliest.min(latest);
            if cursor_time.is_none_or(|cursor| earliest <= cursor) {
                self.queue.push(Work {
                    latest,
                    earliest,
                    source: work.source,
                    entries: Some((block.entries.start, block.entries.end)),
                });
            }
        }
        Ok(())
    }

    async fn read_block(&mut self, work: &Work, entries: Range<u64>) -> Result<()> {
        let source = &self.sources[work.source];
        let is_first = entries.start == 0;
        let expression = self.expression.until(Instant::now() + MAX_TIME_PER_BLOCK);
        let mut matches = self.store.matches(&source.id, entries, &expression).await?;
        if expression.has_given_up() {
            return Err(Code::Unavailable
                .with("This search takes too long; simplify the expression, or try again."));
        }
        if is_first {
            matches.extend(self.title_match(source, &matches).await?);
        }
        for found in matches {
            let (snippet, marks) = found.snippet;
            let hit = Hit {
                session: source.id.clone(),
                n: found.n,
                r#type: found.r#type.into(),
                time: found
                    .time
                    .unwrap_or(source.updated)
                    .clamp(work.earliest, work.latest),
                title: source.title.clone(),
                snippet,
                marks,
                in_title: found.in_title,
                href: Summary::href(self.workspace, &source.id),
                workspace: self.workspace.map(Into::into),
                unknown_fields: Default::default(),
            };
            let is_new = self
                .query
                .after
                .as_ref()
                .is_none_or(|after| hit.cursor() > *after);
            if is_new && self.query.types.contains(found.r#type) {
                self.hits.push(hit);
            }
        }
        self.hits.sort_by_cached_key(Hit::cursor);
        self.hits.truncate(self.query.limit + 1);
        Ok(())
    }

    /// A title is hit only if the first entry is not, and neither is the prompt that it quotes.
    async fn title_match(&self, source: &ScanSource, matches: &[Match]) -> Result<Option<Match>> {
        let title = source.title.as_deref().unwrap_or_default();
        let Some(snippet) = self.expression.snippet(title) else {
            return Ok(None);
        };
        let start_of =
            |(text, _): &Snippet| String::from_iter(text.chars().take(QUOTED_CHARACTERS));
        let is_quoted = |found: &Match| {
            found.r#type == EntryType::User && start_of(&found.snippet) == start_of(&snippet)
        };
        if matches.iter().any(|found| found.n == 0 || is_quoted(found)) {
            return Ok(None);
        }
        let first = self.store.first_entry(&source.id).await?;
        Ok(first.map(|first| Match {
            in_title: true,
            ..Match::new(&first, snippet)
        }))
    }

    /// `unread_from` is the latest time that an unread entry may have, if the search was cut short.
    fn finish(mut self, unread_from: Option<Time>) -> Hits {
        self.hits
            .retain(|hit| unread_from.is_none_or(|unread| hit.time > unread));
        let next = if self.hits.len() > self.query.limit {
            self.hits.truncate(self.query.limit);
            self.hits.last().map(Hit::cursor)
        } else {
            // This cursor comes before every entry that has that time.
            unread_from.map(|time| HitCursor::new(time, u32::MAX.into(), "0", self.workspace))
        };
        Hits {
            hits: self.hits,
            next: next.map(|next| next.to_string()),
            ..Hits::default()
        }
    }
}
