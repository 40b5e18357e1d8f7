//! Works out the statements that add one update to a stored transcript. It runs none of them.

use super::{
    Generation, Removal, StoredState, TranscriptMetadata, TranscriptUpdate,
    chunks::Chunk,
    format::{StoredSummary, hash_metadata},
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

    pub fn is_deleted(&self) -> bool {
        self.state.removed == Some(Removal::Deleted)
    }

    pub fn has_entries(&self) -> bool {
        self.metadata_json.is_some()
    }

    /// Returns what a receipt says of the transcript.
    pub fn into_receipt(self) -> StoredState {
        StoredState {
            accepts_corrections: true,
            metadata_hash: self
                .metadata_json
                .map(|json| hash_metadata(json.as_bytes())),
            ..self.state
        }
    }

    /// Marks a transcript that has no entries as deleted, and returns the statement to store that.
    pub fn mark_deleted(&mut self, lock: &WorkspaceLock<'_>, session: &str) -> Statement {
        self.state.removed = Some(Removal::Deleted);
        sql!(
            "INSERT INTO archive_transcripts VALUES ($1, $2, $3, '', 0, 0, 0, 0, $4, NULL)
             ON CONFLICT (workspace, session) DO UPDATE SET stored = $4",
            lock.workspace,
            session,
            lock.revision,
            to_json(&self.state),
        )
    }
}

#[derive(PartialEq, Eq)]
enum Placement {
    InFeed,
    OutsideFeed,
}

/// The generation that an update adds to.
struct TargetGeneration {
    generation: Generation,
    was_current: bool,
}

/// Returns the statements that store an update, and adjusts `row` and the workspace's totals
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
    let joined_before = row.state.generations.last().map(|current| current.joined);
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

    let earlier: Option<TranscriptMetadata> =
        row.metadata_json.as_deref().map(from_json).transpose()?;
    let has_new_entries = !chunks.is_empty() || !was_current;
    // A correction is not activity, so it does not put off the transcript's expiry.
    if has_new_entries && !(update.is_correction && earlier.is_some()) {
        row.grown_at = Some(now);
    }
    let has_other_labels = earlier.as_ref().is_some_and(|earlier| {
        let (then, now) = (&earlier.summary, &metadata.summary);
        (&then.title, &then.cwd) != (&now.title, &now.cwd)
    });
    // The index is kept by epoch, so a generation that takes another is indexed again.
    let new_epoch = update.epoch.filter(|epoch| *epoch != generation.epoch);
    if has_new_entries || has_other_labels || new_epoch.is_some() {
        if lock.replaces_backlog {
            statements.push(sql!(
                "DELETE FROM archive_backlog WHERE workspace = $1 AND session = $2",
                lock.workspace,
                &metadata.summary.id
            ));
        }
        statements.push(sql!(
            "INSERT INTO archive_backlog VALUES ($1, $2, $3)",
            lock.workspace,
            &metadata.summary.id,
            lock.revision
        ));
    }
    if generation.total == 0 {
        generation.joined = joined_before
            .filter(|_| update.is_correction)
            .unwrap_or(lock.feed_total);
    }
    if !chunks.is_empty() {
        // A subagent's entries are not part of the workspace's feed.
        let placement = if metadata.summary.parent.is_some() || update.is_correction {
            Placement::OutsideFeed
        } else {
            Placement::InFeed
        };
        statements.push(insert_chunks(
            lock,
            &metadata.summary,
            placement,
            &mut generation,
            chunks,
        ));
    }
    if update.replaces_usage {
        statements.push(sql!(
            "DELETE FROM archive_usage WHERE workspace = $1 AND session = $2",
            lock.workspace,
            &metadata.summary.id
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
    generation.epoch = new_epoch.unwrap_or(generation.epoch);
    make_current(&mut row.state, generation);

    let replaced_bytes = row
        .metadata_json
        .as_ref()
        .map_or(0, |json| json.len() as u64);
    if let Some(earlier) = earlier {
        merge_call_links(&mut metadata, earlier);
    }
    let metadata_json = to_json(&metadata);
    added_bytes += metadata_json.len() as u64;
    let bytes = (row.bytes + added_bytes).saturating_sub(replaced_bytes);
    lock.bytes = (lock.bytes + bytes).saturating_sub(row.bytes);
    // The `parent` column says under which transcript this one is listed. A subagent whose parent
    // is neither on its node nor in the archive is listed at the top level.
    statements.push(sql!(
        "INSERT INTO archive_transcripts VALUES (
             $1, $2, $3,
             CASE WHEN $11 = 1 AND NOT EXISTS (
                 SELECT 1 FROM archive_transcripts WHERE workspace = $1 AND session = $4
             ) THEN '' ELSE $4 END,
             $5, $6, $7, $8, $9, $10
         )
         ON CONFLICT (workspace, session) DO UPDATE SET revision = $3, parent = excluded.parent,
             updated = $5, heard = $6, grown = $7, bytes = $8, stored = $9, card = $10",
        lock.workspace,
        metadata.summary.id,
        lock.revision,
        metadata.summary.parent.unwrap_or_default(),
        metadata.summary.updated.unwrap_or_default(),
        now,
        row.grown_at,
        bytes,
        to_json(&row.state),
        &metadata_json,
        u64::from(metadata.summary.parent_gone),
    ));
    (row.metadata_json, row.bytes) = (Some(metadata_json), bytes);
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
    placement: Placement,
    generation: &mut Generation,
    chunks: Vec<Chunk>,
) -> Statement {
    let mut insert = Statement::insert_rows(
        "archive_chunks",
        "workspace, session, edition, first, entries, position, earliest, latest, body",
    );
    for chunk in chunks {
        let mut feed_position = None;
        if placement == Placement::InFeed {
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
            .bind(chunk.times.map(|(earliest, _)| earliest))
            .bind(chunk.times.map(|(_, latest)| latest))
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
