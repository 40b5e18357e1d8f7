//! The search index's statements for PostgreSQL, which use its built-in text search.
//!
//! Besides its own terms, each document has some for its owner, directory, source, entry type and
//! time. Those start with `#`, which no real term contains, so a caller cannot search for them.
//!
//! The index gives matches in no order, so finding the newest means reading them all. A search
//! therefore looks at ever longer spans of time, until one has enough matches.

use foldhash::HashSet;

use super::{
    SearchScope, SearchSource,
    batch::Document,
    scope::StartPosition,
    source::{owner_id, source_id},
};
use crate::{
    model::{EntryType, EntryTypes, Phrases, SearchQuery, SearchedSessions},
    store::db::{Db, Row, Statement, sql},
    support::{error::Result, time::Time},
};

/// A `tsvector` must be smaller than 1 MiB, so a document's later terms may be left out.
const MAX_VECTOR_BYTES: usize = 900_000;
const OVERHEAD_BYTES_PER_TERM: usize = 4;

/// The lengths of the periods that a document has terms for: 2 hours, 32 hours and 21 days. They are
/// stored, so they must not change.
const PERIODS_MS: [i64; 3] = [2 * HOUR_MS, 32 * HOUR_MS, 512 * HOUR_MS];
const HOUR_MS: i64 = 3_600_000;
const PERIODS_PER_SPAN: i64 = 4;
/// This many of the newest documents are read first, which is enough for a common word.
const NEWEST_DOCUMENTS: u64 = 300;

pub(super) fn remove_some(source: &SearchSource, limit: usize) -> Statement {
    sql!(
        "DELETE FROM search_docs WHERE ctid = ANY (ARRAY(
             SELECT ctid FROM search_docs WHERE owner = $1 AND session = $2 ORDER BY n LIMIT $3
         ))",
        &source.owner,
        &source.session,
        limit as u64
    )
}

/// New terms wait in a list that every search reads in full. A long one is faster to merge into the
/// index, so it is allowed only while there is a backlog.
pub(super) fn keep_pending_list_short() -> Statement {
    sql!("SELECT set_config('gin_pending_list_limit', '128kB', true)")
}

fn directory_term(key: u32) -> String {
    format!("#d{key:x}")
}

/// Half of the id is enough, since the session's own id is compared too.
fn source_term(owner: &str, session: &str) -> String {
    format!("#s{:x}", source_id(owner, session) as u32)
}

/// Returns the term for the period that lies `back` periods before the one that holds `time`.
///
/// Each owner has terms of its own. So a search in a span of time needs no term for its owner, whose
/// list of documents grows with the archive and would be read in full. The terms are stored, so
/// their form must not change.
fn period_term(owner: &str, level: usize, time: Time, back: i64) -> String {
    let period = time.0.div_euclid(PERIODS_MS[level]) - back;
    format!("#p{level}{:x}", period as u32 ^ owner_id(owner) as u32)
}

fn any_of(terms: impl Iterator<Item = String>) -> String {
    format!("('{}')", terms.collect::<Vec<_>>().join("' | '"))
}

fn owner_term(owner: &str) -> String {
    format!("#o{:x}", owner_id(owner))
}

fn type_term(r#type: EntryType) -> String {
    format!("#t{}", r#type as u8)
}

/// Returns a statement that inserts the documents, or `None` if there are none. They must be all
/// titles or all entries.
pub(super) fn insert(documents: Vec<Document>) -> Option<Statement> {
    const PREFIX: &str = "INSERT INTO search_docs
        SELECT column1, column2, column3, column4, array_to_tsvector(string_to_array(column5, ' '))
        FROM (VALUES ";
    const COLUMNS: usize = 5;
    if documents.is_empty() {
        return None;
    }
    // A title's terms are added to its first entry's. Those of an earlier title stay, and are
    // harmless because every match is checked against the current text.
    let suffix = if documents[0].is_title {
        ") AS docs ON CONFLICT (owner, session, n) DO UPDATE SET terms = search_docs.terms || excluded.terms"
    } else {
        ") AS docs ON CONFLICT DO NOTHING"
    };
    let mut statement = Statement::with_rows(PREFIX, COLUMNS, suffix).run_once();
    for document in &documents {
        statement = statement
            .bind(&document.source.owner)
            .bind(&document.source.session)
            .bind(document.n)
            .bind(document.time)
            .bind(distinct_terms(document));
    }
    Some(statement)
}

/// Returns as many of the document's distinct terms as fit in a vector, separated by spaces.
fn distinct_terms(document: &Document) -> String {
    let source = &document.source;
    let mut labels = vec![
        owner_term(&source.owner),
        directory_term(source.directory),
        source_term(&source.owner, &source.session),
        type_term(document.r#type),
    ];
    let period = |level| period_term(&source.owner, level, document.time, 0);
    labels.extend((0..PERIODS_MS.len()).map(period));
    let mut terms = labels.join(" ");
    let mut bytes = 0;
    let mut seen = HashSet::default();
    for term in document.terms.split_terminator(' ') {
        if !seen.insert(term) {
            continue;
        }
        bytes += term.len() + OVERHEAD_BYTES_PER_TERM;
        if bytes > MAX_VECTOR_BYTES {
            break;
        }
        terms.extend([" ", term]);
    }
    terms
}

/// Returns a `tsquery` that requires every term of the query, and limits it to its sessions and
/// types. It leaves out the owner, whom [`find`] checks in each row.
pub(super) fn text_query(query: &SearchQuery, phrases: &Phrases, within: &SearchScope) -> String {
    let mut required = Vec::new();
    for phrase in &phrases.each {
        required.extend(phrase.split_terminator(' ').map(|term| format!("'{term}'")));
        if let Some(last) = required.last_mut().filter(|_| phrases.are_prefixes) {
            *last += ":*";
        }
    }
    let SearchedSessions { ids, directories } = &within.sessions;
    if let Some(directories) = directories {
        required.push(any_of(directories.iter().copied().map(directory_term)));
    } else if let Some([session]) = ids.as_deref() {
        required.push(format!("'{}'", source_term(within.owner, session)));
    }
    if query.types != EntryTypes::ALL {
        required.push(any_of(query.types.iter().map(type_term)));
    }
    required.join(" & ")
}

/// Returns up to `limit` matches, newest first.
pub(super) async fn find(
    db: &Db,
    text_query: &str,
    within: &SearchScope<'_>,
    start: StartPosition<'_>,
    limit: usize,
) -> Result<Vec<Row>> {
    const ANY_TIME: Time = Time::MIN;
    const NEWEST: &str = "SELECT * FROM search_docs WHERE owner = $1
        AND time <= $4 AND (time < $4 OR n < $5 OR (n = $5 AND session >= $6))
        ORDER BY time DESC, n DESC, session LIMIT";
    // The subquery hides the terms from the planner, which then always uses their index.
    const MATCHING: &str = "SELECT owner, session, n, time FROM search_docs WHERE terms @@ (SELECT $2::tsquery) OFFSET 0";
    let select = |documents: &str, text_query: &str, since: Time| {
        let text = format!(
            "SELECT session, n, time FROM ({documents}) AS docs WHERE owner = $1
             AND ($3::text IS NULL OR session IN (SELECT json_array_elements_text($3::json)))
             AND time <= $4 AND (time < $4 OR n < $5 OR (n = $5 AND session >= $6))
             AND time >= $8 ORDER BY time DESC, n DESC, session LIMIT $7"
        );
        let statement = Statement::assembled(text)
            .bind(within.owner)
            .bind(text_query)
            .bind(within.sessions_as_json())
            .bind(start.time)
            .bind(start.n)
            .bind(start.session)
            .bind(limit as u64)
            .bind(since);
        db.interruptible_rows(statement)
    };
    // With a limit that it cannot see, the planner reads the index in order even if it has no
    // statistics yet.
    let among_newest = format!(
        "SELECT * FROM ({NEWEST} (SELECT {NEWEST_DOCUMENTS})) AS newest WHERE terms @@ $2::tsquery"
    );
    let rows = select(&among_newest, text_query, ANY_TIME).await?;
    if rows.len() == limit {
        return Ok(rows);
    }
    let select_latest = sql!(
        "SELECT time FROM search_docs WHERE owner = $1 AND time <= $2 ORDER BY time DESC LIMIT 1",
        within.owner,
        start.time
    );
    let Some(latest) = db.optional_row(select_latest).await? else {
        return Ok(rows);
    };
    let latest = Time(latest.get("time")?);
    for (level, length) in PERIODS_MS.into_iter().enumerate() {
        let period = |back| period_term(within.owner, level, latest, back);
        let span = any_of((0..PERIODS_PER_SPAN).map(period));
        // A title adds its terms to its entry's, and may have been given a later time.
        let since = Time((latest.0.div_euclid(length) - (PERIODS_PER_SPAN - 1)) * length);
        let rows = select(MATCHING, &format!("{text_query} & {span}"), since).await?;
        if rows.len() == limit {
            return Ok(rows);
        }
    }
    let owner = owner_term(within.owner);
    select(MATCHING, &format!("{text_query} & '{owner}'"), ANY_TIME).await
}
