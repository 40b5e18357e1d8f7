//! Checks what a node sends, and packs it for storing. No I/O.

use std::collections::HashSet;

use super::{
    MAX_TRANSCRIPTS_IN_A_BATCH, STORED_ENTRY_LIMIT, TranscriptMetadata, TranscriptUpdate,
    UpdateBatch,
    chunks::{
        Chunk, {self},
    },
    json,
};
use crate::{
    ingest::roots::SessionId,
    model::{Entry, one_line},
    support::{
        error::{Code, Failure, Result},
        json::to_embeddable,
        time::Time,
    },
};

const METADATA_LIMIT: usize = 1 << 20;
const MAX_FINGERPRINT_BYTES: usize = 256;

/// A part that has been checked, with its entries in chunks.
pub(super) struct Packed {
    pub update: TranscriptUpdate,
    pub chunks: Vec<Chunk>,
    pub responses: Option<String>,
}

/// A push that no version of loggia would send.
#[derive(Debug, thiserror::Error)]
#[error("This is not a push that loggia would send: {0}.")]
pub(crate) struct InvalidUpdate(String);

impl InvalidUpdate {
    /// The reason is shortened, since a parser's message may quote the push.
    pub fn new(reason: &str) -> Self {
        Self(one_line(reason, 200))
    }
}

impl Failure for InvalidUpdate {
    fn code(&self) -> Code {
        Code::BadRequest
    }
}

/// Gives every transcript that it names, and its parts.
pub(super) fn check(
    UpdateBatch {
        sent,
        mut asks,
        updates,
    }: UpdateBatch,
) -> Result<(Vec<String>, Vec<Packed>)> {
    asks.extend(
        updates
            .iter()
            .map(|update| update.metadata.summary.id.clone()),
    );
    if asks.len() > MAX_TRANSCRIPTS_IN_A_BATCH
        || asks.iter().collect::<HashSet<_>>().len() < asks.len()
    {
        return Err(InvalidUpdate::new("it names too many transcripts, or one twice").into());
    }
    check_ids(&asks)?;
    Ok((
        asks,
        updates
            .into_iter()
            .map(|update| pack(update, sent))
            .collect::<Result<_>>()?,
    ))
}

fn check_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> Result<()> {
    ids.into_iter()
        .try_for_each(|id| id.parse::<SessionId>().map(drop))
        .map_err(|_| InvalidUpdate::new("an id is ill-formed").into())
}

fn pack(mut update: TranscriptUpdate, sent: Time) -> Result<Packed> {
    let TranscriptMetadata {
        summary,
        top,
        links,
        activity,
        ..
    } = &mut update.metadata;
    check_ids(
        summary
            .parent
            .iter()
            .chain(&summary.subagents)
            .chain([&*top])
            .chain(links.iter().map(|(_, id)| id)),
    )?;
    // Silence is measured by the gateway's clock.
    activity.silent_from =
        Time(Time::now().0 - sent.0.saturating_sub(activity.silent_from.0).max(0));
    let first = update.after.as_ref().map_or(0, |(total, _)| *total);
    if update.fingerprint.len() > MAX_FINGERPRINT_BYTES
        || update.generation.max(first) > u32::MAX.into()
        || update.metadata.summary.runtime.len() > 64
        || json(&update.metadata).len() > METADATA_LIMIT
    {
        return Err(InvalidUpdate::new("a summary or a position is too large").into());
    }
    let mut lines = Vec::new();
    for (n, json) in (first..).zip(std::mem::take(&mut update.entries)) {
        let mut entry: Entry = serde_json::from_str(json.get())
            .map_err(|error| InvalidUpdate::new(&error.to_string()))?;
        if entry.n != n || entry.session != update.metadata.summary.id {
            return Err(
                InvalidUpdate::new("an entry is out of order, or from another transcript").into(),
            );
        }
        check_ids(&entry.subagent)?;
        if let Some(tool) = &mut entry.tool {
            tool.input = tool
                .input
                .take()
                .and_then(|input| to_embeddable(input.get()));
        }
        lines.push((entry.known_type(), entry.encode(STORED_ENTRY_LIMIT)));
    }
    let responses =
        (!update.responses.is_empty()).then(|| json(&std::mem::take(&mut update.responses)));
    Ok(Packed {
        update,
        chunks: chunks::pack(first, lines),
        responses,
    })
}
