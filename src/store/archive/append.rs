//! Works out the statements that add one update to a stored transcript. It runs none of them.

use super::{
    Generation, Removal, StoredState, TranscriptMetadata, TranscriptUpdate,
    chunks::Chunk,
    format::StoredSummary,
    json::{from_json, to_json},
    validate::PackedUpdate,
    workspace_lock::WorkspaceLock,
};
use crate::{
    store::db::{Row, Statement, sql},
    support::{error::Result, random, time::Time},
};

/// Generations older than this many keep their entries, but no node can add to them.
const MAX_GENERATIONS: usize = 32;
const MAX_CALL_LINKS: usize = 5000;

/// A transcript's row in `archive_transcripts`. The default value stands for a new transcript.
#[derive(Default)]
pub(super) struct TranscriptRow {
    /// This is the `stored` column.
    pub state: StoredState,
    /// This is the `card` column.
    metadata_json: Option<String>,
    /// The bytes of the transcript's entries, responses and metadata, before compression.
    bytes: u64,
    /// This is the `grown` column.
    grown_at: Option<Time>,
}

impl TranscriptRow {
    pub fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            state: from_json(&row.get::<String>("stored")?)?,
            metadata_json: row.get("card")?,
            bytes: row.unsigned("bytes")?,
            grown_at: row.time("grown")?,
        })
    }
}

/// The generation that an update adds to.
struct TargetGeneration {
    generation: Generation,
    was_current: bool,
}

/// Returns the statements that store an update, and adjusts `row.state` and the workspace's totals
/// to match. It returns none if the update does not continue from what is stored.
pub(super) fn append(
    lock: &mut WorkspaceLock<'_>,
    row: &mut TranscriptRow,
    packed: PackedUpdate,
) -> Result<Vec<Statement>> {
    let PackedUpdate {
        update,
        chunks,
        responses_json,
    } = packed;
    let Some(TargetGeneration {
        mut generation,
        was_current,
    }) = take_generation(&mut row.state, &update)
    else {
        return Ok(Vec::new());
    };
    let mut metadata = update.metadata;
    let now = Time::now();
    let mut statements = Vec::new();
    let mut added_bytes: u64 = chunks.iter().map(|chunk| chunk.bytes).sum();

    if !chunks.is_empty() || !was_current {
        row.grown_at = Some(now);
        statements.push(sql!(
            "INSERT INTO archive_backlog VALUES ($1, $2, $3)",
            lock.workspace,
            &metadata.summary.id,
            lock.revision
        ));
    }
    if generation.total == 0 {
        generation.joined = lock.feed_total;
    }
    if !chunks.is_empty() {
        statements.push(insert_chunks(
            lock,
            &metadata.summary,
            &mut generation,
            chunks,
        ));
    }
    if let Some(responses_json) = responses_json {
        added_bytes += responses_json.len() as u64;
        statements.push(sql!(
            "INSERT INTO archive_usage VALUES ($1, $2, $3, $4)",
            lock.workspace,
            &metadata.summary.id,
            lock.revision,
            responses_json
        ));
    }
    generation.fingerprint = update.fingerprint;
    make_current(&mut row.state, generation);

    let mut replaced_bytes = 0;
    if let Some(earlier_json) = &row.metadata_json {
        replaced_bytes = earlier_json.len() as u64;
        merge_call_links(&mut metadata, from_json(earlier_json)?);
    }
    let metadata_json = to_json(&metadata);
    added_bytes += metadata_json.len() as u64;
    let bytes = (row.bytes + added_bytes).saturating_sub(replaced_bytes);
    lock.bytes = (lock.bytes + bytes).saturating_sub(row.bytes);
    statements.push(sql!(
        "INSERT INTO archive_transcripts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (workspace, session) DO UPDATE SET revision = $3, parent = $4, updated = $5,
             heard = $6, grown = $7, bytes = $8, stored = $9, card = $10",
        lock.workspace,
        metadata.summary.id,
        lock.revision,
        metadata.summary.parent.unwrap_or_default(),
        metadata.summary.updated.unwrap_or_default(),
        now,
        row.grown_at,
        bytes,
        to_json(&row.state),
        metadata_json,
    ));
    Ok(statements)
}

/// Takes the generation that the update continues out of `state`, or starts a new one. If the
/// update does neither, this returns `None` and leaves `state` unchanged.
fn take_generation(state: &mut StoredState, update: &TranscriptUpdate) -> Option<TargetGeneration> {
    if let Some((total, fingerprint)) = &update.after {
        if state.removed.is_some() {
            return None;
        }
        let index = state.generations.iter().position(|generation| {
            generation.number == update.generation
                && generation.total == *total
                && generation.fingerprint == *fingerprint
        })?;
        return Some(TargetGeneration {
            was_current: index + 1 == state.generations.len(),
            generation: state.generations.remove(index),
        });
    }
    if update.generation != state.next_generation() || state.removed == Some(Removal::Deleted) {
        return None;
    }
    // An expired transcript is stored again, but the entries of its old generations are gone.
    if state.removed.take().is_some() {
        state.generations.clear();
    }
    let generation = Generation {
        number: update.generation,
        epoch: random::id(),
        total: 0,
        fingerprint: String::new(),
        joined: 0,
    };
    Some(TargetGeneration {
        generation,
        was_current: false,
    })
}

/// Puts the generation last in the list, and drops the oldest ones if there are too many.
fn make_current(state: &mut StoredState, generation: Generation) {
    state.generations.push(generation);
    let excess = state.generations.len().saturating_sub(MAX_GENERATIONS);
    state.generations.drain(..excess);
}

/// Returns a statement that inserts the chunks, and counts them in the generation and feed.
fn insert_chunks(
    lock: &mut WorkspaceLock<'_>,
    summary: &StoredSummary,
    generation: &mut Generation,
    chunks: Vec<Chunk>,
) -> Statement {
    let mut insert = Statement::insert_rows(
        "archive_chunks",
        "workspace, session, edition, first, entries, position, body",
    );
    for chunk in chunks {
        // A subagent's entries are not part of the workspace's feed.
        let mut feed_position = None;
        if summary.parent.is_none() {
            feed_position = Some(lock.feed_total);
            lock.feed_total += chunk.entries;
        }
        generation.total += chunk.entries;
        insert = insert
            .bind(lock.workspace)
            .bind(&summary.id)
            .bind(generation.number)
            .bind(chunk.first)
            .bind(chunk.entries)
            .bind(feed_position)
            .bind(chunk.body);
    }
    insert
}

fn merge_call_links(metadata: &mut TranscriptMetadata, earlier: TranscriptMetadata) {
    metadata.links.extend(earlier.links);
    metadata.links.sort_unstable();
    metadata.links.dedup();
    metadata.links.truncate(MAX_CALL_LINKS);
}
