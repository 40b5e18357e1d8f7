//! An index of entries' terms, which holds no copy of their text. A hit is read again from its transcript.

mod postgres;
mod sqlite;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use xxhash_rust::xxh3::xxh3_64;

use crate::{
    model::{
        Entry, EntryType, Hit, HitCursor, Hits, SearchQuery, Summary, searchable_text, split_terms,
    },
    store::db::{Db, Durability, Statement, sql},
    support::{error::Result, time::Time},
};

/// A batch is one statement, and one segment of the index.
const BATCH_DOCS: usize = 8000;

/// Past this, a search gives what it has and a cursor.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Index(pub Db);

/// A transcript, among all that share an index.
#[derive(Clone)]
pub(crate) struct Source {
    pub owner: String,
    pub session: String,
}

struct Doc {
    source: Arc<Source>,
    n: u64,
    r#type: EntryType,
    time: Time,
    terms: String,
}

/// What is committed together.
pub(crate) struct Batch {
    removed: Vec<Source>,
    docs: Vec<Doc>,
    progress: Vec<Statement>,
    /// For terms, in bytes.
    room: usize,
}

/// Where a search looks.
pub(crate) struct Within<'a> {
    pub owner: &'a str,
    /// `None` is all of the owner's.
    pub sessions: Option<Vec<String>>,
    pub workspace: Option<&'a str>,
}

fn id_of(owner: &str, session: &str) -> i64 {
    xxh3_64(format!("{owner} {session}").as_bytes()).cast_signed()
}

impl Source {
    fn id(&self) -> i64 {
        id_of(&self.owner, &self.session)
    }
}

impl Within<'_> {
    fn sessions_as_json(&self) -> Option<String> {
        self.sessions
            .as_ref()
            .map(|sessions| serde_json::json!(sessions).to_string())
    }
}

impl Batch {
    pub fn with_room(room: usize) -> Self {
        Self {
            removed: Vec::new(),
            docs: Vec::new(),
            progress: Vec::new(),
            room,
        }
    }
    pub fn is_full(&self) -> bool {
        self.docs.len() >= BATCH_DOCS || self.room == 0
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.progress.is_empty()
    }

    /// What was committed for it before this batch.
    pub fn remove(&mut self, source: &Source) {
        self.removed.push(source.clone());
    }

    pub fn add(&mut self, source: &Arc<Source>, entry: &Entry, undated: Time) {
        if let Some(terms) = searchable_text(entry)
            .map(|text| split_terms(&text))
            .filter(|terms| !terms.is_empty())
        {
            self.room = self.room.saturating_sub(terms.len());
            self.docs.push(Doc {
                source: source.clone(),
                n: entry.n,
                r#type: entry.known_type(),
                time: entry.time.unwrap_or(undated),
                terms,
            });
        }
    }

    /// Notes that its first `indexed` entries are in.
    pub fn reach(&mut self, source: &Source, indexed: u64, mark: &str) {
        self.progress.push(sql!(
            "INSERT INTO search_sources (id, owner, session, indexed, mark) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET indexed = $4, mark = $5",
            source.id(), &source.owner, &source.session, indexed, mark,
        ));
    }
}

impl Index {
    /// One writer commits at a time.
    pub async fn commit(
        &self,
        Batch {
            removed,
            docs,
            progress,
            ..
        }: Batch,
    ) -> Result<()> {
        let (mut statements, inserts): (Vec<_>, _) = match &self.0 {
            Db::Sqlite(_) => (
                removed.iter().flat_map(sqlite::remove).collect(),
                sqlite::insert(&self.0, docs).await?,
            ),
            Db::Postgres(_) => (
                removed.iter().flat_map(postgres::remove).collect(),
                postgres::insert(docs),
            ),
        };
        statements.extend(inserts.into_iter().chain(progress));
        if let Db::Sqlite(_) = &self.0 {
            return self.0.commit(Durability::Crash, statements).await.map(drop);
        }
        // It is given more time than a plain commit.
        let mut transaction = self.0.begin().await?;
        for statement in statements {
            transaction.run(statement).await?;
        }
        transaction.commit().await
    }

    /// How many of its entries are in, and its mark.
    pub async fn progress(&self, source: &Source) -> Result<Option<(u64, String)>> {
        let row = self
            .0
            .rows(sql!(
                "SELECT indexed, mark FROM search_sources WHERE id = $1",
                source.id()
            ))
            .await?
            .pop();
        row.map(|row| Ok((row.unsigned("indexed")?, row.get("mark")?)))
            .transpose()
    }

    /// `read` gives an entry and its transcript's title, unless it is gone or the caller may not see it.
    pub async fn search<F: Future<Output = Option<(Entry, Option<String>)>>>(
        &self,
        query: &SearchQuery,
        within: Within<'_>,
        read: impl Fn(String, u64) -> F,
    ) -> Result<Hits> {
        let (mut found, mut after, began) = (Hits::default(), query.after.clone(), Instant::now());
        if query.phrases.each.is_empty() || within.sessions.as_ref().is_some_and(Vec::is_empty) {
            return Ok(found);
        }
        loop {
            // The cursor's own place comes again, and one more shows whether there is a next.
            let wanted = query.limit + 2;
            let find = if let Db::Sqlite(_) = self.0 {
                sqlite::find
            } else {
                postgres::find
            };
            let rows = self
                .0
                .rows(find(query, &within, after.as_ref(), wanted))
                .await?;
            for row in &rows {
                let (session, n, time) = (
                    row.get::<String>("session")?,
                    row.unsigned("n")?,
                    Time(row.get("time")?),
                );
                let place = HitCursor::new(time, n, &session, within.workspace);
                if Some(&place) <= after.as_ref() {
                    continue;
                }
                if found.hits.len() == query.limit
                    || (after != query.after && began.elapsed() > PATIENCE)
                {
                    return Ok(Hits {
                        next: after.map(|after| after.to_string()),
                        ..found
                    });
                }
                after = Some(place);
                let Some((entry, title)) = read(session.clone(), n).await else {
                    continue;
                };
                // The index may be behind a file that was rewritten.
                let text =
                    searchable_text(&entry).filter(|_| query.types.contains(entry.known_type()));
                if let Some((snippet, marks)) = text.and_then(|text| query.phrases.snippet(&text)) {
                    let (href, workspace) = (
                        Summary::href(within.workspace, &session),
                        within.workspace.map(Into::into),
                    );
                    found.hits.push(Hit {
                        session,
                        n,
                        r#type: entry.known_type().into(),
                        time,
                        title,
                        snippet,
                        marks,
                        href,
                        workspace,
                        unknown_fields: Default::default(),
                    });
                }
            }
            if rows.len() < wanted {
                return Ok(found);
            }
        }
    }
}
