//! The index in PostgreSQL's own text search.

use std::collections::BTreeSet;

use super::{Doc, Source, Within, id_of};
use crate::{
    model::{EntryTypes, HitCursor, SearchQuery},
    store::db::{Statement, sql},
    support::time::Time,
};

/// A vector holds less than 1 MiB, with four bytes more for each term.
const BYTES_OF_TERMS: usize = 900_000;

pub(super) fn remove(source: &Source) -> Vec<Statement> {
    vec![
        sql!(
            "DELETE FROM search_docs WHERE owner = $1 AND session = $2",
            &source.owner,
            &source.session
        ),
        sql!("DELETE FROM search_sources WHERE id = $1", source.id()),
    ]
}

/// No word has a `#`, so these cannot be asked for.
fn owner_term(owner: &str) -> String {
    format!("#o{:x}", id_of(owner, ""))
}

pub(super) fn insert(docs: Vec<Doc>) -> Vec<Statement> {
    let opening = "INSERT INTO search_docs SELECT column1, column2, column3, column4, array_to_tsvector(string_to_array(column5, ' ')) FROM (VALUES ";
    let start = (!docs.is_empty())
        .then(|| Statement::around_rows(opening, 5, ") AS docs ON CONFLICT DO NOTHING"));
    let add = |statement: Statement, doc: &Doc| {
        let (mut terms, mut room) = (
            format!("{} #t{}", owner_term(&doc.source.owner), doc.r#type as u8),
            BYTES_OF_TERMS,
        );
        let mut seen = BTreeSet::new();
        for term in doc
            .terms
            .split_terminator(' ')
            .filter(|term| seen.insert(*term))
        {
            let Some(left) = room.checked_sub(term.len() + 4) else {
                break;
            };
            room = left;
            terms.extend([" ", term]);
        }
        statement
            .bind(&doc.source.owner)
            .bind(&doc.source.session)
            .bind(doc.n)
            .bind(doc.time)
            .bind(terms)
    };
    Vec::from_iter(start.map(|start| docs.iter().fold(start, add)))
}

pub(super) fn find(
    query: &SearchQuery,
    within: &Within,
    after: Option<&HitCursor>,
    limit: usize,
) -> Statement {
    let (time, n, session) = after.map_or((Time(i64::MAX), 0, ""), |after| {
        (after.time.0, after.n.0, &after.session)
    });
    let (owner, terms) = (
        owner_term(within.owner),
        query
            .phrases
            .each
            .iter()
            .flat_map(|phrase| phrase.split_terminator(' ')),
    );
    let mut all: Vec<_> = terms
        .chain([&*owner])
        .map(|term| format!("'{term}'"))
        .collect();
    if query.types != EntryTypes::ALL {
        all.push(format!(
            "({})",
            query
                .types
                .iter()
                .map(|r#type| format!("'#t{}'", r#type as u8))
                .collect::<Vec<_>>()
                .join(" | ")
        ));
    }
    sql!(
        "SELECT session, n, time FROM search_docs WHERE owner = $1 AND terms @@ $2::tsquery
         AND ($3::text IS NULL OR session IN (SELECT json_array_elements_text($3::json)))
         AND time <= $4 AND (time < $4 OR n < $5 OR (n = $5 AND session >= $6))
         ORDER BY time DESC, n DESC, session LIMIT $7",
        within.owner,
        all.join(" & "),
        within.sessions_as_json(),
        time,
        n,
        session,
        limit as u64,
    )
}
