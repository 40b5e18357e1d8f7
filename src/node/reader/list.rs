//! Lists the transcripts that a reader may see.

use std::sync::Arc;

use super::local::LocalReader;
use crate::{
    model::{ListCursor, ListQuery, Listing, matches_filters},
    node::catalog::{IndexSnapshot, Transcript},
};

struct Candidate {
    cursor: ListCursor,
    transcript: Arc<Transcript>,
    snapshot: Arc<IndexSnapshot>,
}

pub(super) fn read(reader: &LocalReader, query: &ListQuery) -> Listing {
    let summaries = &reader.parts.summaries;
    let indexing = reader.parts.catalog.is_incomplete();
    let candidates = sorted_candidates(reader, query);

    // Deriving a state is costly, so this filter comes last and runs only until the page is full.
    let mut matching = candidates.iter().filter(|candidate| {
        query.state.is_none_or(|state| {
            let derived = summaries.derive_state(&candidate.transcript, &candidate.snapshot);
            state == derived.state
        })
    });
    let page: Vec<_> = matching.by_ref().take(query.limit).collect();
    let has_more = matching.next().is_some();
    Listing {
        next: page
            .last()
            .filter(|_| has_more)
            .map(|last| last.cursor.to_string()),
        transcripts: page
            .iter()
            .map(|candidate| reader.summarize(&candidate.transcript, &candidate.snapshot))
            .collect(),
        indexing,
        unreadable: reader.parts.catalog.unreadable_count(),
        unreachable: None,
    }
}

/// Returns, in list order, the transcripts that pass all of the query's filters but `state`.
fn sorted_candidates(reader: &LocalReader, query: &ListQuery) -> Vec<Candidate> {
    let catalog = &reader.parts.catalog;
    let mut transcripts = match &query.parent {
        Some(parent) => catalog.children(parent),
        None => catalog.all(),
    };
    let runtime = query.runtime.as_deref();
    transcripts.retain(|transcript| {
        (query.parent.is_some() || transcript.is_top_level() || catalog.is_orphan(transcript))
            && runtime.is_none_or(|runtime| runtime == transcript.runtime())
    });

    let mut candidates = Vec::new();
    for (transcript, snapshot) in reader.visible(transcripts) {
        let cwd = snapshot.header.facts.cwd.as_deref();
        // The runtime was checked above, so only the directory is compared here.
        if !matches_filters(None, query.cwd.as_deref(), "", cwd) {
            continue;
        }
        let cursor = reader.list_cursor(&transcript, &snapshot);
        if query.after.as_ref().is_none_or(|after| cursor > *after) {
            candidates.push(Candidate {
                cursor,
                transcript,
                snapshot,
            });
        }
    }
    candidates.sort_unstable_by(|a, b| a.cursor.cmp(&b.cursor));
    candidates
}
