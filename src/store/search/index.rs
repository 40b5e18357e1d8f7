//! Writes batches to the search index, and runs searches on it.

use std::time::{Duration, Instant};

use super::{Batch, Progress, SearchScope, SearchSource, postgres, scope::StartPosition, sqlite};
use crate::{
    model::{Entry, Hit, HitCursor, Hits, SearchQuery, Summary, searchable_text},
    store::db::{Db, Durability, Row, sql},
    support::{error::Result, time::Time},
};

/// A search that has run this long returns the hits that it has so far, with a cursor.
const SEARCH_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Index(pub Db);

/// An entry that matches according to the index, but has not yet been read and checked.
struct Candidate {
    session: String,
    n: u64,
    time: Time,
}

impl Index {
    /// Writes a batch atomically. The caller must ensure that no other batch is being committed.
    pub async fn commit(&self, batch: Batch) -> Result<()> {
        let db = &self.0;
        let started = Instant::now();
        let documents = batch.documents.len();
        let removed = batch.removed.len();
        match db {
            Db::Sqlite(_) => {
                let mut statements: Vec<_> =
                    batch.removed.iter().flat_map(sqlite::remove).collect();
                statements.extend(batch.renamed.iter().flat_map(sqlite::remove_title));
                statements.extend(sqlite::insert(db, batch.documents).await?);
                statements.extend(batch.progress);
                db.commit(Durability::Crash, statements).await?;
            }
            Db::Postgres(_) => {
                let mut statements: Vec<_> =
                    batch.removed.iter().flat_map(postgres::remove).collect();
                let (titles, entries) = batch
                    .documents
                    .into_iter()
                    .partition(|document| document.is_title);
                // One statement cannot change a row twice, and a title shares its entry's row.
                statements.extend([entries, titles].into_iter().filter_map(postgres::insert));
                statements.extend(batch.progress);
                // An explicit transaction has a longer timeout than `Db::commit`.
                let mut transaction = db.begin().await?;
                for statement in statements {
                    transaction.run(statement).await?;
                }
                transaction.commit().await?;
            }
        }
        tracing::debug!(documents, removed, elapsed = ?started.elapsed(), "wrote a search batch");
        Ok(())
    }

    /// Returns how much of the source is indexed, or `None` if the index does not know it.
    pub async fn progress(&self, source: &SearchSource) -> Result<Option<Progress>> {
        let select = sql!(
            "SELECT indexed, mark FROM search_sources WHERE id = $1",
            source.id()
        );
        let row = self.0.optional_row(select).await?;
        row.as_ref().map(Progress::from_row).transpose()
    }

    /// Returns one page of hits, newest first.
    ///
    /// `read` takes a transcript's id and an entry's number. It returns that entry and the
    /// transcript's title, or `None` if the entry is gone or the caller may not see it.
    /// If it fails, the search ends with the hits so far and a cursor, or fails if there are none.
    pub async fn search<F: Future<Output = Result<Option<(Entry, Option<String>)>>>>(
        &self,
        query: &SearchQuery,
        within: SearchScope<'_>,
        read: impl Fn(String, u64) -> F,
    ) -> Result<Hits> {
        let mut found = Hits::default();
        if query.phrases.each.is_empty() || within.sessions.as_ref().is_some_and(Vec::is_empty) {
            return Ok(found);
        }
        let started = Instant::now();
        let mut cursor = query.after.clone();
        // The rows of an entry and of a title at the cursor are returned again, and one more shows
        // whether there is a next page.
        let row_limit = query.limit + 3;
        'pages: loop {
            let start = StartPosition::new(cursor.as_ref());
            let select = match self.0 {
                Db::Sqlite(_) => sqlite::find(query, &within, start, row_limit),
                Db::Postgres(_) => postgres::find(query, &within, start, row_limit),
            };
            let rows = self.0.rows(select).await?;
            for row in &rows {
                let candidate = Candidate::from_row(row)?;
                let position = HitCursor::new(
                    candidate.time,
                    candidate.n,
                    &candidate.session,
                    within.workspace,
                );
                if Some(&position) <= cursor.as_ref() {
                    continue;
                }
                // The deadline applies only once the cursor has moved, so paging always progresses.
                let is_overdue = cursor != query.after && started.elapsed() > SEARCH_DEADLINE;
                if found.hits.len() == query.limit || is_overdue {
                    found.next = cursor.map(|cursor| cursor.to_string());
                    break 'pages;
                }
                let entry_and_title = match read(candidate.session.clone(), candidate.n).await {
                    Ok(read) => read,
                    Err(error) if found.hits.is_empty() => return Err(error),
                    Err(_) => {
                        found.next = cursor.map(|cursor| cursor.to_string());
                        break 'pages;
                    }
                };
                cursor = Some(position);
                if let Some((entry, title)) = entry_and_title
                    && let Some(hit) = candidate.into_hit(query, &entry, title, within.workspace)
                {
                    found.hits.push(hit);
                }
            }
            if rows.len() < row_limit {
                break;
            }
        }
        tracing::debug!(hits = found.hits.len(), elapsed = ?started.elapsed(), "ran a search");
        Ok(found)
    }
}

impl Candidate {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            session: row.get("session")?,
            n: row.unsigned("n")?,
            time: Time(row.get("time")?),
        })
    }

    /// Returns a hit if the entry really matches. It may not, because the index can lag behind a
    /// rewritten file, and because PostgreSQL's index does not check the order of a phrase's terms.
    fn into_hit(
        self,
        query: &SearchQuery,
        entry: &Entry,
        title: Option<String>,
        workspace: Option<&str>,
    ) -> Option<Hit> {
        if !query.types.contains(entry.known_type()) {
            return None;
        }
        let in_entry = searchable_text(entry).and_then(|text| query.phrases.snippet(&text));
        let in_title = in_entry.is_none();
        let (snippet, marks) = match in_entry {
            Some(found) => found,
            None if self.n == 0 => query.phrases.snippet(title.as_deref()?)?,
            None => return None,
        };
        Some(Hit {
            href: Summary::href(workspace, &self.session),
            session: self.session,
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
