//! The search index's statements for PostgreSQL, which use its built-in text search.
//!
//! Besides its own terms, each document has one for its owner and one for its entry type. Those
//! start with `#`, which no real term contains, so a caller cannot search for them.

use std::collections::BTreeSet;

use super::{SearchScope, SearchSource, batch::Document, scope::StartPosition, source::owner_id};
use crate::{
    model::{EntryType, EntryTypes, Phrases, SearchQuery},
    store::db::{Statement, sql},
};

/// A `tsvector` must be smaller than 1 MiB, so a document's later terms may be left out.
const MAX_VECTOR_BYTES: usize = 900_000;
const OVERHEAD_BYTES_PER_TERM: usize = 4;

pub(super) fn remove(source: &SearchSource) -> Vec<Statement> {
    vec![
        sql!(
            "DELETE FROM search_docs WHERE owner = $1 AND session = $2",
            &source.owner,
            &source.session
        ),
        sql!("DELETE FROM search_sources WHERE id = $1", source.id()),
    ]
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
    let mut statement = Statement::with_rows(PREFIX, COLUMNS, suffix);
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
    let mut terms = format!(
        "{} {}",
        owner_term(&document.source.owner),
        type_term(document.r#type)
    );
    let mut bytes = 0;
    let mut seen = BTreeSet::new();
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

/// Returns a `tsquery` that requires every term of the query, its owner, and one of its types.
pub(super) fn text_query(query: &SearchQuery, phrases: &Phrases, owner: &str) -> String {
    let mut required = Vec::new();
    for phrase in &phrases.each {
        required.extend(phrase.split_terminator(' ').map(|term| format!("'{term}'")));
        if let Some(last) = required.last_mut().filter(|_| phrases.are_prefixes) {
            *last += ":*";
        }
    }
    required.push(format!("'{}'", owner_term(owner)));
    if query.types != EntryTypes::ALL {
        let types: Vec<_> = query
            .types
            .iter()
            .map(|r#type| format!("'{}'", type_term(r#type)))
            .collect();
        required.push(format!("({})", types.join(" | ")));
    }
    required.join(" & ")
}

/// Returns a statement that selects up to `limit` matches, newest first.
pub(super) fn find(
    text_query: &str,
    within: &SearchScope,
    start: StartPosition,
    limit: usize,
) -> Statement {
    sql!(
        "SELECT session, n, time FROM search_docs WHERE owner = $1 AND terms @@ $2::tsquery
         AND ($3::text IS NULL OR session IN (SELECT json_array_elements_text($3::json)))
         AND time <= $4 AND (time < $4 OR n < $5 OR (n = $5 AND session >= $6))
         ORDER BY time DESC, n DESC, session LIMIT $7",
        within.owner,
        text_query,
        within.sessions_as_json(),
        start.time,
        start.n,
        start.session,
        limit as u64,
    )
}
