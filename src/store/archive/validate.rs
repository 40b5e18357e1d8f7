//! Checks the updates that a node sends, and packs their entries for storing. It does no I/O.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::{
    InvalidUpdate, MAX_STORED_ENTRY_BYTES, MAX_TRANSCRIPTS_IN_A_BATCH, TranscriptMetadata,
    TranscriptUpdate, UpdateBatch,
    chunks::{self, Chunk, ChunkEntry},
    json::to_json,
};
use crate::{
    ingest::roots::SessionId,
    model::Entry,
    support::{error::Result, json::to_embeddable, time::Time},
};

const MAX_METADATA_BYTES: usize = 1 << 20;
const MAX_FINGERPRINT_BYTES: usize = 256;
const MAX_RUNTIME_BYTES: usize = 64;

pub(super) struct ValidBatch {
    /// The id of every transcript that the batch names, with or without an update.
    pub ids: Vec<String>,
    pub updates: Vec<PackedUpdate>,
}

/// A valid update. Its entries and responses have been moved out of `update` and encoded.
pub(super) struct PackedUpdate {
    pub update: TranscriptUpdate,
    pub chunks: Vec<Chunk>,
    pub responses_json: Option<String>,
}

pub(super) fn validate_batch(batch: UpdateBatch) -> Result<ValidBatch> {
    let mut ids = batch.asks;
    for update in &batch.updates {
        ids.push(update.metadata.summary.id.clone());
    }
    if ids.len() > MAX_TRANSCRIPTS_IN_A_BATCH || has_duplicates(&ids) {
        return Err(InvalidUpdate::new("it names too many transcripts, or one twice").into());
    }
    check_ids(&ids)?;
    let updates = batch
        .updates
        .into_iter()
        .map(|update| pack(update, batch.sent))
        .collect::<Result<_>>()?;
    Ok(ValidBatch { ids, updates })
}

fn has_duplicates(ids: &[String]) -> bool {
    ids.iter().collect::<HashSet<_>>().len() < ids.len()
}

fn check_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> Result<()> {
    if ids.into_iter().any(|id| id.parse::<SessionId>().is_err()) {
        return Err(InvalidUpdate::new("an id is ill-formed").into());
    }
    Ok(())
}

fn check_related_ids(metadata: &TranscriptMetadata) -> Result<()> {
    check_ids(&metadata.summary.parent)?;
    check_ids(&metadata.summary.subagents)?;
    check_ids(
        metadata
            .summary
            .conflicts
            .iter()
            .map(|conflict| &conflict.session),
    )?;
    check_ids([&metadata.top])?;
    check_ids(metadata.links.iter().map(|(_, subagent)| subagent))
}

fn pack(mut update: TranscriptUpdate, sent: Option<Time>) -> Result<PackedUpdate> {
    // Earlier versions of loggia do not do this before they send.
    update.metadata.limit_subagents();
    check_related_ids(&update.metadata)?;
    // The node's clock may be wrong, so the start of the silence is converted to this machine's.
    if let Some(sent) = sent {
        let activity = &mut update.metadata.activity;
        let silent_for_ms = sent.0.saturating_sub(activity.silent_from.0).max(0);
        activity.silent_from = Time(Time::now().0 - silent_for_ms);
    }

    let first = update.after.as_ref().map_or(0, |(total, _)| *total);
    if update.fingerprint.len() > MAX_FINGERPRINT_BYTES
        || update.generation.max(first) > u32::MAX.into()
        || update.metadata.summary.runtime.len() > MAX_RUNTIME_BYTES
        || to_json(&update.metadata).len() > MAX_METADATA_BYTES
    {
        return Err(InvalidUpdate::new("a summary or a position is too large").into());
    }
    let mut entries = Vec::new();
    for (n, json) in (first..).zip(std::mem::take(&mut update.entries)) {
        entries.push(reencode_entry(&json, &update.metadata.summary.id, n)?);
    }
    let responses = std::mem::take(&mut update.responses);
    Ok(PackedUpdate {
        update,
        chunks: chunks::pack(first, entries),
        responses_json: (!responses.is_empty()).then(|| to_json(&responses)),
    })
}

/// Checks that `json` is entry `n` of `session`. The entry is encoded again because the stored text
/// is later served as it is, so it must not be text that the sender chose.
fn reencode_entry(json: &RawValue, session: &str, n: u64) -> Result<ChunkEntry> {
    let mut entry: Entry =
        serde_json::from_str(json.get()).map_err(|error| InvalidUpdate::new(&error.to_string()))?;
    if entry.n != n || entry.session != session {
        return Err(
            InvalidUpdate::new("an entry is out of order, or from another transcript").into(),
        );
    }
    check_ids(&entry.subagent)?;
    if let Some(tool) = &mut entry.tool
        && let Some(input) = tool.input.take()
    {
        tool.input = to_embeddable(input.get());
    }
    Ok(ChunkEntry {
        r#type: entry.known_type(),
        time: entry.time,
        json: entry.encode(MAX_STORED_ENTRY_BYTES),
    })
}
