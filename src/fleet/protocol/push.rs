//! The request and the answer of `POST /internal/v1/push/{workspace}`.
//!
//! The request's body is JSON compressed with Zstandard. `store::archive::UpdateBatch` and
//! `StoredState` document what the fields mean. Metadata, responses and entries travel in the form
//! in which they are stored, which `store::archive::format` defines.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    ops::Not,
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    store::archive::{
        Generation, InvalidUpdate, Receipt, Removal, StoredResponse, StoredState,
        TranscriptMetadata, TranscriptUpdate, UpdateBatch,
    },
    support::{
        error::{Code, Result},
        json::{decode_lossy, repair_surrogates},
        time::Time,
    },
};

/// The most bytes that a push may have, both compressed and decompressed.
pub(crate) const MAX_PUSH_BYTES: usize = 16 << 20;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Serialize, Deserialize)]
struct PushRequest {
    sent: Time,
    asks: Vec<String>,
    #[serde(rename = "parts")]
    updates: Vec<PushedUpdate>,
}

#[derive(Serialize, Deserialize)]
struct PushedUpdate {
    #[serde(rename = "card")]
    metadata: TranscriptMetadata,
    #[serde(rename = "edition")]
    generation: u64,
    after: Option<(u64, String)>,
    #[serde(rename = "mark")]
    fingerprint: String,
    #[serde(rename = "correction", default, skip_serializing_if = "Not::not")]
    is_correction: bool,
    #[serde(rename = "replacesUsage", default, skip_serializing_if = "Not::not")]
    replaces_usage: bool,
    entries: Vec<Box<RawValue>>,
    responses: Vec<StoredResponse>,
}

/// Makes the body of a push.
pub(crate) fn encode_push(batch: UpdateBatch) -> io::Result<Vec<u8>> {
    let to_wire = |update: TranscriptUpdate| PushedUpdate {
        metadata: update.metadata,
        generation: update.generation,
        after: update.after,
        fingerprint: update.fingerprint,
        is_correction: update.is_correction,
        replaces_usage: update.replaces_usage,
        entries: update.entries,
        responses: update.responses,
    };
    let request = PushRequest {
        sent: batch.sent.unwrap_or_else(Time::now),
        asks: batch.asks,
        updates: batch.updates.into_iter().map(to_wire).collect(),
    };
    zstd::bulk::compress(&serde_json::to_vec(&request)?, COMPRESSION_LEVEL)
}

/// Reads the body of a push. The archive checks its contents when it stores them.
pub(crate) fn decode_push(body: &[u8]) -> Result<UpdateBatch> {
    let json = decompress(body)
        .map_err(|cause| InvalidUpdate::new(&format!("its body is not Zstandard ({cause})")))?;
    if json.len() > MAX_PUSH_BYTES {
        return Err(Code::TooLarge.with(format!(
            "A push is at most {MAX_PUSH_BYTES} bytes once it is unpacked."
        )));
    }
    let request: PushRequest = serde_json::from_str(&repair_surrogates(decode_lossy(&json)))
        .map_err(|error| InvalidUpdate::new(&error.to_string()))?;
    let to_update = |sent: PushedUpdate| TranscriptUpdate {
        metadata: sent.metadata,
        generation: sent.generation,
        after: sent.after,
        fingerprint: sent.fingerprint,
        epoch: None,
        is_correction: sent.is_correction,
        replaces_usage: sent.replaces_usage,
        entries: sent.entries,
        responses: sent.responses,
    };
    Ok(UpdateBatch {
        sent: Some(request.sent),
        asks: request.asks,
        updates: request.updates.into_iter().map(to_update).collect(),
    })
}

/// Decompresses at most one byte past the limit, so a small body cannot expand to fill memory.
fn decompress(body: &[u8]) -> io::Result<Vec<u8>> {
    let mut decoder = zstd::Decoder::with_buffer(body)?;
    decoder.window_log_max(MAX_PUSH_BYTES.ilog2())?;
    let mut json = Vec::new();
    decoder
        .take(MAX_PUSH_BYTES as u64 + 1)
        .read_to_end(&mut json)?;
    Ok(json)
}

/// What the gateway has committed of each transcript that the push named, by its id.
#[derive(Serialize, Deserialize)]
pub(crate) struct PushReceipt(BTreeMap<String, Committed>);

#[derive(Serialize, Deserialize)]
struct Committed {
    #[serde(rename = "editions")]
    generations: Vec<CommittedGeneration>,
    /// It is `deleted` or `expired` if the transcript's entries were removed.
    removed: Option<String>,
    #[serde(rename = "corrections", default, skip_serializing_if = "Not::not")]
    accepts_corrections: bool,
}

#[derive(Serialize, Deserialize)]
struct CommittedGeneration {
    number: u64,
    epoch: String,
    total: u64,
    #[serde(rename = "mark")]
    fingerprint: String,
    joined: u64,
}

impl From<Receipt> for PushReceipt {
    fn from(receipt: Receipt) -> Self {
        Self(
            receipt
                .into_iter()
                .map(|(id, state)| (id, state.into()))
                .collect(),
        )
    }
}

impl From<PushReceipt> for Receipt {
    fn from(receipt: PushReceipt) -> Self {
        receipt
            .0
            .into_iter()
            .map(|(id, committed)| (id, committed.into()))
            .collect()
    }
}

impl From<StoredState> for Committed {
    fn from(state: StoredState) -> Self {
        let to_wire = |stored: Generation| CommittedGeneration {
            number: stored.number,
            epoch: stored.epoch,
            total: stored.total,
            fingerprint: stored.fingerprint,
            joined: stored.joined,
        };
        let removed = state.removed.map(|removal| match removal {
            Removal::Deleted => "deleted".into(),
            Removal::Expired => "expired".into(),
        });
        Self {
            generations: state.generations.into_iter().map(to_wire).collect(),
            removed,
            accepts_corrections: state.accepts_corrections,
        }
    }
}

impl From<Committed> for StoredState {
    fn from(committed: Committed) -> Self {
        let to_stored = |sent: CommittedGeneration| Generation {
            number: sent.number,
            epoch: sent.epoch,
            total: sent.total,
            fingerprint: sent.fingerprint,
            joined: sent.joined,
        };
        // If a newer gateway gives an unknown reason, it is safest not to send the entries again.
        let removed = committed.removed.map(|reason| match reason.as_str() {
            "expired" => Removal::Expired,
            _ => Removal::Deleted,
        });
        Self {
            generations: committed.generations.into_iter().map(to_stored).collect(),
            removed,
            accepts_corrections: committed.accepts_corrections,
            metadata_hash: None,
        }
    }
}
