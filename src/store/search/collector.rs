//! Makes a page of hits from the index's matches, by reading and checking each entry.

use std::{ops::ControlFlow, time::Instant};

use futures_util::{StreamExt, stream::FuturesOrdered};

use crate::{
    model::{
        Entry, Hit, HitCursor, Hits, Phrases, SEARCH_DEADLINE, SearchQuery, Summary,
        searchable_text,
    },
    store::db::Row,
    support::{error::Result, memory_budget::Reserved, time::Time},
};

/// Most of the time to read a candidate is spent waiting for another thread.
const CONCURRENT_READS: usize = 4;

pub(super) struct HitCollector<'a> {
    query: &'a SearchQuery,
    phrases: &'a Phrases,
    workspace: Option<&'a str>,
    started: Instant,
    hits: Vec<Hit>,
    /// The position of the last candidate that was checked.
    cursor: Option<HitCursor>,
}

/// An entry that matches according to the index, but has not yet been read and checked.
struct Candidate {
    session: String,
    n: u64,
    time: Time,
    position: HitCursor,
}

impl<'a> HitCollector<'a> {
    pub fn new(query: &'a SearchQuery, phrases: &'a Phrases, workspace: Option<&'a str>) -> Self {
        Self {
            query,
            phrases,
            workspace,
            started: Instant::now(),
            hits: Vec::new(),
            cursor: query.after.clone(),
        }
    }

    pub fn cursor(&self) -> Option<&HitCursor> {
        self.cursor.as_ref()
    }

    pub fn has_moved(&self) -> bool {
        self.cursor != self.query.after
    }

    /// Checks the rows in order, and breaks if the page must end before the last of them.
    /// [`Index::search`](super::Index::search) describes `read`.
    pub async fn check<F: Future<Output = Result<Option<(Reserved<Entry>, Option<String>)>>>>(
        &mut self,
        rows: &[Row],
        read: &impl Fn(String, u64) -> F,
    ) -> Result<ControlFlow<()>> {
        let (query, phrases, workspace) = (self.query, self.phrases, self.workspace);
        let mut unstarted = self.candidates_after_cursor(rows)?.into_iter();
        let mut running = FuturesOrdered::new();
        while unstarted.len() + running.len() > 0 {
            // The deadline applies only once the cursor has moved, so paging always progresses.
            let is_overdue = self.has_moved() && self.started.elapsed() > SEARCH_DEADLINE;
            if self.hits.len() == query.limit || is_overdue {
                return Ok(ControlFlow::Break(()));
            }
            // No more are read at once than could still become hits.
            let wanted = CONCURRENT_READS.min(query.limit - self.hits.len());
            for candidate in unstarted.by_ref().take(wanted - running.len()) {
                // Each entry is dropped as soon as it is checked, so no read waits for its memory.
                running.push_back(async move {
                    let found = read(candidate.session.clone(), candidate.n).await?;
                    let hit = found.and_then(|(entry, title)| {
                        candidate.to_hit(query, phrases, &entry, title, workspace)
                    });
                    Result::<_>::Ok((candidate.position, hit))
                });
            }
            match running.next().await.expect("a read was started") {
                Ok((position, hit)) => {
                    self.hits.extend(hit);
                    self.cursor = Some(position);
                }
                Err(error) if self.hits.is_empty() => return Err(error),
                Err(_) => return Ok(ControlFlow::Break(())),
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// An entry and its transcript's title may each have a row, and give one candidate.
    fn candidates_after_cursor(&self, rows: &[Row]) -> Result<Vec<Candidate>> {
        let mut candidates: Vec<Candidate> = Vec::new();
        for row in rows {
            let candidate = Candidate::from_row(row, self.workspace)?;
            let previous = candidates.last().map(|last| &last.position);
            if Some(&candidate.position) > previous.or(self.cursor()) {
                candidates.push(candidate);
            }
        }
        Ok(candidates)
    }

    pub fn into_last_page(self) -> Hits {
        tracing::debug!(hits = self.hits.len(), elapsed = ?self.started.elapsed(), "ran a search");
        Hits {
            hits: self.hits,
            ..Hits::default()
        }
    }

    pub fn into_page_with_more(self) -> Hits {
        Hits {
            next: self.cursor().map(ToString::to_string),
            ..self.into_last_page()
        }
    }
}

impl Candidate {
    fn from_row(row: &Row, workspace: Option<&str>) -> Result<Self> {
        let session: String = row.get("session")?;
        let (n, time) = (row.unsigned("n")?, Time(row.get("time")?));
        Ok(Self {
            position: HitCursor::new(time, n, &session, workspace),
            session,
            n,
            time,
        })
    }

    /// Returns a hit if the entry really matches. It may not, because the index can lag behind a
    /// rewritten file, and because the index does not check the whole order of a phrase's terms.
    fn to_hit(
        &self,
        query: &SearchQuery,
        phrases: &Phrases,
        entry: &Entry,
        title: Option<String>,
        workspace: Option<&str>,
    ) -> Option<Hit> {
        if !query.types.contains(entry.known_type()) {
            return None;
        }
        let in_entry = searchable_text(entry).and_then(|text| phrases.snippet(&text));
        let in_title = in_entry.is_none();
        let (snippet, marks) = match in_entry {
            Some(found) => found,
            None if self.n == 0 => phrases.snippet(title.as_deref()?)?,
            None => return None,
        };
        Some(Hit {
            href: Summary::href(workspace, &self.session),
            session: self.session.clone(),
            n: self.n,
            r#type: entry.known_type().into(),
            time: self.time,
            title,
            snippet,
            marks,
            in_title,
            workspace: workspace.map(Into::into),
            unknown_fields: Default::default(),
        })
    }
}
