//! The search index's statements for SQLite, which use FTS5.
//!
//! A document's id is the hour of its entry, followed by a counter in the low bits. Ids are thus
//! nearly in time order, so a search finds the newest matches without visiting the rest. Matches
//! are not ranked, because that would score every one of them.
//!
//! The `scope` column has a term for each of a document's owner, directory, source and entry type.
//! A title is a second document for its transcript's first entry, and has one more such term.

use std::collections::BTreeSet;

use super::{
    SearchScope, SearchSource,
    batch::Document,
    scope::{Conditions, StartPosition},
    source::{owner_id, source_id},
};
use crate::{
    model::{EntryTypes, Phrases, SearchQuery, SearchedSessions},
    store::db::{Db, Statement, sql},
    support::{error::Result, time::Time},
};

const COUNTER_BITS: u32 = 26;
const IDS_PER_HOUR: i64 = 1 << COUNTER_BITS;
const HOUR_MS: i64 = 3_600_000;
/// Later times share this hour, so that an id never overflows.
const MAX_HOUR: i64 = 1 << 32;
/// A search of more transcripts than this looks up only their directories.
const MAX_SOURCE_TERMS: usize = 20;
const MAX_PHRASE_TERMS: usize = 8;
const MAX_PHRASE_PIECES: usize = 3;
/// A prefix of more terms than this is left to FTS5.
const MAX_COMPLETIONS: usize = 16;
/// Only this many of a query's prefixes are looked up.
const MAX_COMPLETED_PREFIXES: usize = 8;

fn first_id_in_hour(time: Time) -> i64 {
    (time.0 / HOUR_MS).clamp(0, MAX_HOUR) << COUNTER_BITS
}

/// Returns the ids of up to `limit` of the sources' documents, in order, starting after `after`.
pub(super) async fn documents_of(
    db: &Db,
    sources: &[SearchSource],
    after: i64,
    limit: usize,
) -> Result<Vec<i64>> {
    let terms = sources.iter().map(|source| format!("s{:x}", source.id()));
    documents_with(db, any_scope_term(terms), after, limit).await
}

async fn documents_with(db: &Db, terms: String, after: i64, limit: usize) -> Result<Vec<i64>> {
    // One row is much cheaper to fetch than thousands.
    let select = sql!(
        "SELECT json_group_array(id ORDER BY id) AS ids FROM (
             SELECT rowid AS id FROM search_terms WHERE search_terms MATCH $1 AND rowid > $2
             ORDER BY rowid LIMIT $3
         )",
        terms,
        after,
        limit as u64
    );
    let ids: String = db.rows(select).await?[0].get("ids")?;
    Ok(serde_json::from_str(&ids).expect("SQLite writes integers as JSON"))
}

pub(super) async fn remove_titles(db: &Db, sources: &[SearchSource]) -> Result<Vec<Statement>> {
    let mut ids = Vec::new();
    for source in sources {
        ids.extend(documents_with(db, format!("scope:h{:x}", source.id()), i64::MIN, 1).await?);
    }
    Ok(remove_documents(&ids))
}

pub(super) fn remove_documents(ids: &[i64]) -> Vec<Statement> {
    if ids.is_empty() {
        return Vec::new();
    }
    let ids = serde_json::json!(ids).to_string();
    vec![
        sql!(
            "DELETE FROM search_docs WHERE id IN (SELECT value FROM json_each($1))",
            &ids
        ),
        sql!(
            "DELETE FROM search_terms WHERE rowid IN (SELECT value FROM json_each($1))",
            ids
        ),
    ]
}

/// Sets the share of removed documents at which FTS5 rewrites their segments. With 0 it never does.
pub(super) fn merge_when_removed(percent: u64) -> Statement {
    sql!(
        "INSERT INTO search_terms (search_terms, rank) VALUES ('deletemerge', $1)",
        percent
    )
}

pub(super) async fn never_merges_when_removed(db: &Db) -> Result<bool> {
    let select = sql!("SELECT v FROM search_terms_config WHERE k = 'deletemerge' AND v = 0");
    Ok(db.optional_row(select).await?.is_some())
}

/// FTS5 only marks a removed document, and drops its terms when it merges their segments. The pages
/// that this frees are cut off the file before any more is merged, because SQLite searches its list
/// of free pages for each one that it cuts off.
pub(super) async fn shrink_step(db: &Db) -> Result<bool> {
    let counters =
        || sql!("SELECT total_changes() AS changes, freelist_count FROM pragma_freelist_count");
    let mut transaction = db.begin().await?;
    transaction.run(merge_when_removed(10)).await?;
    let before = transaction.run(counters()).await?.remove(0);
    let vacuum = sql!("PRAGMA incremental_vacuum(2000)");
    transaction.execute(vec![vacuum]).await?;
    let vacuumed = transaction.run(counters()).await?.remove(0);
    let mut has_more =
        (1..before.unsigned("freelist_count")?).contains(&vacuumed.unsigned("freelist_count")?);
    if !has_more {
        let merge = sql!("INSERT INTO search_terms (search_terms, rank) VALUES ('merge', 500)");
        transaction.execute(vec![merge]).await?;
        let merged = transaction.run(counters()).await?.remove(0);
        // According to FTS5's documentation, a merge that found no work changes fewer than two rows.
        has_more = merged.unsigned("changes")? - vacuumed.unsigned("changes")? >= 2;
    }
    transaction.commit().await?;
    Ok(has_more)
}

/// Returns statements that insert the documents in id order, so FTS5 writes them as one segment.
pub(super) async fn insert(db: &Db, mut documents: Vec<Document>) -> Result<Vec<Statement>> {
    if documents.is_empty() {
        return Ok(Vec::new());
    }
    documents.sort_by_key(|document| document.time);
    let mut rows = Statement::insert_rows("search_docs", "id, source, n, time").run_once();
    let mut terms = Statement::insert_rows("search_terms", "rowid, terms, scope").run_once();
    let mut current_hour = None;
    let mut id = 0;
    for document in documents {
        let hour = first_id_in_hour(document.time);
        if current_hour != Some(hour) {
            current_hour = Some(hour);
            id = last_id_in_hour(db, hour).await?;
        }
        id += 1;
        let source = document.source.id();
        let owner = owner_id(&document.source.owner);
        let (directory, r#type) = (document.source.directory, document.r#type as u8);
        let mut scope = format!("o{owner:x} d{directory:x} s{source:x} t{type}");
        if document.is_title {
            scope += &format!(" h{source:x}");
        }
        rows = rows
            .bind(id)
            .bind(source)
            .bind(document.n)
            .bind(document.time);
        terms = terms.bind(id).bind(document.terms).bind(scope);
    }
    Ok(vec![rows, terms])
}

/// Returns the highest id in use in the hour that starts at `first_id`, or else `first_id` itself.
async fn last_id_in_hour(db: &Db, first_id: i64) -> Result<i64> {
    let select = sql!(
        "SELECT max(id) AS id FROM search_docs WHERE id >= $1 AND id < $2",
        first_id,
        first_id + IDS_PER_HOUR
    );
    let last: Option<i64> = db.rows(select).await?[0].get("id")?;
    Ok(last.unwrap_or(first_id))
}

/// Cuts a phrase into distinct short ones, since FTS5 reads a term's positions again each time that
/// the term occurs in a phrase. Each match is later checked against the whole phrase.
fn phrase_pieces(phrase: &str) -> BTreeSet<String> {
    let terms: Vec<_> = phrase.split_terminator(' ').collect();
    let pieces = terms.chunks(MAX_PHRASE_TERMS).take(MAX_PHRASE_PIECES);
    pieces.map(|piece| piece.join(" ")).collect()
}

/// Returns the terms that start with `prefix`, but no more than one beyond `MAX_COMPLETIONS`.
async fn completions(db: &Db, prefix: &str) -> Result<Vec<String>> {
    // The table has a row for each use of a term, so every step seeks past those of the last term.
    let select = sql!(
        "WITH RECURSIVE next (term) AS (
             SELECT (SELECT term FROM search_vocabulary WHERE term >= $1 LIMIT 1)
             UNION ALL
             SELECT (SELECT term FROM search_vocabulary WHERE term >= next.term || ' ' LIMIT 1)
             FROM next WHERE substr(term, 1, length($1)) = $1 LIMIT $2
         )
         SELECT term FROM next WHERE substr(term, 1, length($1)) = $1",
        prefix,
        MAX_COMPLETIONS as u64 + 1,
    );
    db.rows(select)
        .await?
        .iter()
        .map(|row| row.get("term"))
        .collect()
}

/// Returns a condition that names each term with this prefix, or `None` if there are many. FTS5
/// reads every match of a prefix before it gives the first, but of whole terms only the newest.
async fn completed_prefix(db: &Db, prefix: &str) -> Result<Option<String>> {
    let mut terms = completions(db, prefix).await?;
    if terms.is_empty() {
        terms.push(prefix.into());
    }
    Ok((terms.len() <= MAX_COMPLETIONS).then(|| format!("terms:(\"{}\")", terms.join("\" OR \""))))
}

/// Returns the FTS5 query. Terms hold only letters and digits, so none can be mistaken for syntax.
pub(super) async fn conditions(
    db: &Db,
    query: &SearchQuery,
    phrases: &Phrases,
    within: &SearchScope<'_>,
) -> Result<Conditions> {
    let mut required = Vec::new();
    let mut slow = Vec::new();
    for (index, phrase) in phrases.each.iter().enumerate() {
        let mut whole_terms = phrase.trim_end();
        if phrases.are_prefixes {
            let prefix;
            (whole_terms, prefix) = whole_terms.rsplit_once(' ').unwrap_or(("", whole_terms));
            if index < MAX_COMPLETED_PREFIXES
                && let Some(condition) = completed_prefix(db, prefix).await?
            {
                required.push(condition);
            } else {
                slow.push(format!("terms:\"{prefix}\"*"));
            }
        }
        let pieces = phrase_pieces(whole_terms).into_iter();
        required.extend(pieces.map(|piece| format!("terms:\"{piece}\"")));
    }
    let SearchedSessions { ids, directories } = &within.sessions;
    if let Some(directories) = directories {
        required.push(any_scope_term(
            directories.iter().map(|key| format!("d{key:x}")),
        ));
    }
    if let Some(sessions) = ids
        && sessions.len() <= MAX_SOURCE_TERMS
    {
        let ids = sessions
            .iter()
            .map(|session| source_id(within.owner, session));
        required.push(any_scope_term(ids.map(|id| format!("s{id:x}"))));
    } else if !within.owner.is_empty() || required.is_empty() {
        required.push(format!("scope:o{:x}", owner_id(within.owner)));
    }
    if query.types != EntryTypes::ALL {
        let types = query
            .types
            .iter()
            .map(|r#type| format!("t{}", r#type as u8));
        required.push(any_scope_term(types));
    }
    Ok(Conditions {
        loose: (!slow.is_empty()).then(|| required.join(" AND ")),
        exact: [required, slow].concat().join(" AND "),
    })
}

fn any_scope_term(terms: impl Iterator<Item = String>) -> String {
    format!("scope:({})", terms.collect::<Vec<_>>().join(" OR "))
}

/// Returns a statement that selects up to `limit` matches, newest first. It first finds, by id, how
/// many hours back enough matches reach, and then sorts only the matches in those hours.
pub(super) fn find(
    match_expression: &str,
    within: &SearchScope,
    start: StartPosition,
    limit: usize,
) -> Statement {
    sql!(
        "WITH hits AS NOT MATERIALIZED (
             SELECT search_terms.rowid AS id, time, n, session
             FROM search_terms CROSS JOIN search_docs AS docs ON docs.id = search_terms.rowid
             CROSS JOIN search_sources AS sources ON sources.id = docs.source
             WHERE search_terms MATCH $1 AND search_terms.rowid < $2 AND owner = $3
             AND mark <> ''
             AND ($4 IS NULL OR session IN (SELECT value FROM json_each($4)))
             AND (time < $5 OR (time = $5 AND (n < $6 OR (n = $6 AND session >= $7))))
         )
         SELECT * FROM hits
         WHERE id >=
             coalesce((SELECT id >> $9 << $9 FROM hits ORDER BY id DESC LIMIT 1 OFFSET $8), 0)
         ORDER BY time DESC, n DESC, session LIMIT $8",
        match_expression,
        first_id_in_hour(start.time) + IDS_PER_HOUR,
        within.owner,
        within.sessions_as_json(),
        start.time,
        start.n,
        start.session,
        limit as u64,
        i64::from(COUNTER_BITS),
    )
}
