//! The index in SQLite's FTS5. Nothing is ranked, since that would score every match.

use super::{Doc, Source, Within, id_of};
use crate::{
    model::{EntryTypes, HitCursor, SearchQuery},
    store::db::{Db, Statement, sql},
    support::{error::Result, time::Time},
};

const COUNT_BITS: u32 = 26;
/// More sessions than this are filtered row by row, and not by their terms.
const SESSIONS_AS_TERMS: usize = 100;

/// The first id in a time's hour.
fn hour_of(time: Time) -> i64 {
    (time.0 / 3_600_000).clamp(0, 1 << 32) << COUNT_BITS
}

pub(super) fn remove(source: &Source) -> Vec<Statement> {
    let (source, term) = (source.id(), format!("scope:s{:x}", source.id()));
    vec![
        sql!(
            "DELETE FROM search_docs WHERE id IN (SELECT rowid FROM search_terms WHERE search_terms MATCH $1)",
            &term
        ),
        sql!("DELETE FROM search_terms WHERE search_terms MATCH $1", term),
        sql!("DELETE FROM search_sources WHERE id = $1", source),
    ]
}

/// In the order of their ids, which lets FTS5 write them as one segment.
pub(super) async fn insert(db: &Db, mut docs: Vec<Doc>) -> Result<Vec<Statement>> {
    docs.sort_by_key(|doc| doc.time);
    let mut rows = Statement::insert_rows("search_docs", "id, source, n, time");
    let mut terms = Statement::insert_rows("search_terms", "rowid, terms, scope");
    let (mut hour, mut id) = (None, 0);
    for doc in docs {
        let first = hour_of(doc.time);
        if hour.replace(first) != Some(first) {
            let last = sql!(
                "SELECT max(id) AS id FROM search_docs WHERE id >= $1 AND id < $2",
                first,
                first + (1 << COUNT_BITS)
            );
            id = db.rows(last).await?[0]
                .get::<Option<i64>>("id")?
                .unwrap_or(first);
        }
        id += 1;
        let (source, owner) = (doc.source.id(), id_of(&doc.source.owner, ""));
        rows = rows.bind(id).bind(source).bind(doc.n).bind(doc.time);
        terms = terms
            .bind(id)
            .bind(doc.terms)
            .bind(format!("o{owner:x} s{source:x} t{}", doc.r#type as u8));
    }
    Ok(if hour.is_some() {
        vec![rows, terms]
    } else {
        Vec::new()
    })
}

/// Terms hold only letters and digits, so none can be taken for syntax.
fn expression(query: &SearchQuery, within: &Within) -> String {
    let any = |terms: Vec<String>| format!("scope:({})", terms.join(" OR "));
    let mut all: Vec<_> = query
        .phrases
        .each
        .iter()
        .map(|phrase| format!("terms:\"{phrase}\""))
        .collect();
    match within
        .sessions
        .as_ref()
        .filter(|sessions| sessions.len() <= SESSIONS_AS_TERMS)
    {
        Some(sessions) => all.push(any(sessions
            .iter()
            .map(|session| format!("s{:x}", id_of(within.owner, session)))
            .collect())),
        None if within.owner.is_empty() => {}
        None => all.push(format!("scope:o{:x}", id_of(within.owner, ""))),
    }
    if query.types != EntryTypes::ALL {
        all.push(any(query
            .types
            .iter()
            .map(|r#type| format!("t{}", r#type as u8))
            .collect()));
    }
    all.join(" AND ")
}

/// Ids give the hour that enough matches reach back to, and only those since then are sorted.
pub(super) fn find(
    query: &SearchQuery,
    within: &Within,
    after: Option<&HitCursor>,
    limit: usize,
) -> Statement {
    let (time, n, session) = after.map_or((Time(i64::MAX), 0, ""), |after| {
        (after.time.0, after.n.0, &after.session)
    });
    sql!(
        "WITH hits AS NOT MATERIALIZED (
             SELECT search_terms.rowid AS id, time, n, session
             FROM search_terms CROSS JOIN search_docs AS docs ON docs.id = search_terms.rowid
             CROSS JOIN search_sources AS sources ON sources.id = docs.source
             WHERE search_terms MATCH $1 AND search_terms.rowid < $2 AND owner = $3
             AND ($4 IS NULL OR session IN (SELECT value FROM json_each($4)))
             AND (time < $5 OR (time = $5 AND (n < $6 OR (n = $6 AND session >= $7))))
         )
         SELECT * FROM hits WHERE id >= coalesce((SELECT id >> $9 << $9 FROM hits ORDER BY id DESC LIMIT 1 OFFSET $8), 0)
         ORDER BY time DESC, n DESC, session LIMIT $8",
        expression(query, within),
        hour_of(time) + (1 << COUNT_BITS),
        within.owner,
        within.sessions_as_json(),
        time, n, session, limit as u64, i64::from(COUNT_BITS),
    )
}
