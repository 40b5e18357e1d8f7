//! Lists and counts the transcripts that a reader may see.

use std::sync::Arc;

use super::local::LocalReader;
use crate::{
    model::{ListCursor, ListQuery, Listing, Overview, OverviewBuilder},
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
    let mut candidates = candidates(reader, query);
    candidates.sort_unstable_by(|a, b| a.cursor.cmp(&b.cursor));

    // Deriving a state is costly, so this filter comes last and runs only until the page is full.
    let mut matching = candidates.iter().filter(|candidate| {
        query.states.as_ref().is_none_or(|states| {
            let derived = summaries.derive_state(&candidate.transcript, &candidate.snapshot);
            states.0.contains(&derived.state)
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

pub(super) fn count(reader: &LocalReader, query: &ListQuery) -> Overview {
    let indexing = reader.parts.catalog.is_incomplete();
    let mut counts = OverviewBuilder::default();
    for Candidate {
        transcript,
        snapshot,
        ..
    } in candidates(reader, query)
    {
        let state = reader
            .parts
            .summaries
            .derive_state(&transcript, &snapshot)
            .state;
        if query
            .states
            .as_ref()
            .is_none_or(|states| states.0.contains(&state))
        {
            counts.add(
                &state.to_string(),
                transcript.runtime(),
                reader.project(&snapshot).as_deref(),
            );
        }
    }
    Overview {
        indexing,
        unreadable: reader.parts.catalog.unreadable_count(),
        ..counts.finish()
    }
}

/// Returns the transcripts that pass all of the query's filters but `states`.
fn candidates(reader: &LocalReader, query: &ListQuery) -> Vec<Candidate> {
    let catalog = &reader.parts.catalog;
    let mut transcripts = match &query.parent {
        Some(parent) => catalog.children(parent),
        None => catalog.all(),
    };
    transcripts.retain(|transcript| {
        query.parent.is_some() || transcript.is_top_level() || catalog.is_orphan(transcript)
    });

    let mut candidates = Vec::new();
    for (transcript, snapshot) in reader.visible(transcripts) {
        let cwd = snapshot.header.facts.cwd.as_deref();
        let is_wanted = query
            .filters
            .matches(transcript.runtime(), cwd, || reader.project(&snapshot))
            && (query.words.is_none()
                || query.matches_words(texts_of(reader, &transcript, &snapshot)));
        if !is_wanted {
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
    candidates
}

/// Returns the texts in which a list's words are looked for.
fn texts_of(
    reader: &LocalReader,
    transcript: &Transcript,
    snapshot: &IndexSnapshot,
) -> Vec<String> {
    let facts = &snapshot.header.facts;
    let id = transcript.id().as_str();
    let title = reader.parts.summaries.title(transcript, snapshot);
    let registered = reader
        .parts
        .registrations
        .for_session(transcript.runtime(), id);
    let own = [
        title,
        facts.branch.clone(),
        facts.cwd.clone(),
        Some(id.into()),
    ];
    own.into_iter()
        .flatten()
        .chain(registered.work_items)
        .collect()
}
