//! Lists and counts the transcripts that a reader may see.

use std::sync::Arc;

use super::local::LocalReader;
use crate::{
    model::{IndexView, ListCursor, ListQuery, Listing, Overview, State},
    node::catalog::{IndexSnapshot, Transcript},
};

pub(super) fn read(reader: &LocalReader, query: &ListQuery) -> Listing {
    let catalog = &reader.parts.catalog;
    let indexing = catalog.is_incomplete();
    let view = reader.view();
    let candidates: Box<dyn Iterator<Item = _>> = match &query.parent {
        Some(parent) => Box::new(children_in_order(reader, parent)),
        None => Box::new(view.list_candidates(query).flatten()),
    };
    let mut matching = reader
        .visible(candidates)
        .filter(|(transcript, snapshot)| is_match(reader, query, transcript, snapshot));
    let mut listing = Listing {
        transcripts: matching
            .by_ref()
            .take(query.limit)
            .map(|(transcript, snapshot)| reader.summarize(&transcript, &snapshot))
            .collect(),

        unreadable: catalog.unreadable_count(),
        ..Listing::default()
    };
    listing.put_in_order(matching.next().is_some());
    listing.indexing = indexing || catalog.is_incomplete();
    listing
}

pub(super) fn count(reader: &LocalReader, query: &ListQuery) -> Overview {
    let catalog = &reader.parts.catalog;
    let indexing = catalog.is_incomplete();
    let (mut counts, to_check) = match &query.parent {
        Some(parent) => (Default::default(), catalog.children(parent)),
        None => reader.view().count_by_group(query),
    };
    for (transcript, snapshot) in reader.visible(to_check) {
        transcript.count_summary_request();
        if is_match(reader, query, &transcript, &snapshot) {
            counts.add(
                &state_of(reader, &transcript, &snapshot).to_string(),
                transcript.runtime(),
                reader.project(&snapshot).as_deref(),
            );
        }
    }
    Overview {
        indexing: indexing || catalog.is_incomplete(),
        unreadable: catalog.unreadable_count(),
        ..counts.finish()
    }
}

fn children_in_order(reader: &LocalReader, parent: &str) -> impl Iterator<Item = Arc<Transcript>> {
    let mut children: Vec<_> = reader
        .visible(reader.parts.catalog.children(parent))
        .collect();
    children.sort_by_cached_key(|(child, snapshot)| reader.list_cursor(child, snapshot));
    children.into_iter().map(|(child, _)| child)
}

fn is_match(
    reader: &LocalReader,
    query: &ListQuery,
    transcript: &Transcript,
    snapshot: &IndexSnapshot,
) -> bool {
    let cwd = snapshot.header.facts.cwd.as_deref();
    let is_after = |after: &ListCursor| reader.list_cursor(transcript, snapshot) > *after;
    query.after.as_ref().is_none_or(is_after)
        && query
            .filters
            .matches(transcript.runtime(), cwd, || reader.project(snapshot))
        && query.matches_words(|| reader.parts.summaries.listed_text(transcript, snapshot))
        && query
            .states
            .as_ref()
            .is_none_or(|states| states.0.contains(&state_of(reader, transcript, snapshot)))
}

fn state_of(reader: &LocalReader, transcript: &Transcript, snapshot: &IndexSnapshot) -> State {
    reader
        .parts
        .summaries
        .derive_state(transcript, snapshot)
        .state
}
