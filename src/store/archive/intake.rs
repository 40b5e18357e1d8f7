//! Checks what a node sends, and packs it for storing. No I/O.

use std::{collections::HashSet, io::Read};

use super::{
    Card, PUSH_LIMIT, Part, Push, STORED_ENTRY_LIMIT, TRANSCRIPTS_IN_A_PUSH,
    chunks::{
        Chunk, {self},
    },
    json,
};
use crate::{
    ingest::roots::SessionId,
    support::{
        error::{Code, Error, Result},
        json::{decode_lossy, repair_surrogates, to_embeddable},
        time::Time,
    },
};

const CARD_LIMIT: usize = 1 << 20;
const LONGEST_MARK: usize = 256;

/// A part that has been checked, with its entries in chunks.
pub(super) struct Packed {
    pub part: Part,
    pub chunks: Vec<Chunk>,
    pub responses: Option<String>,
}

fn refusal(why: &str) -> Error {
    Code::BadRequest.with(format!("This is not a push that loggia would send: {why}."))
}

pub(super) fn unpack(body: &[u8]) -> Result<Push> {
    let mut text = Vec::new();
    let read = zstd::Decoder::with_buffer(body).and_then(|mut decoder| {
        decoder.window_log_max(PUSH_LIMIT.ilog2())?;
        decoder.take(PUSH_LIMIT as u64 + 1).read_to_end(&mut text)
    });
    read.map_err(|cause| refusal(&format!("its body is not Zstandard ({cause})")))?;
    if text.len() > PUSH_LIMIT {
        return Err(Code::TooLarge.with(format!(
            "A push is at most {PUSH_LIMIT} bytes once it is unpacked."
        )));
    }
    serde_json::from_str(&repair_surrogates(decode_lossy(&text)))
        .map_err(|error| refusal(crate::model::one_line(&error.to_string(), 200).as_str()))
}

/// Gives every transcript that it names, and its parts.
pub(super) fn check(
    Push {
        sent,
        mut asks,
        parts,
    }: Push,
) -> Result<(Vec<String>, Vec<Packed>)> {
    asks.extend(parts.iter().map(|part| part.card.summary.id.clone()));
    if asks.len() > TRANSCRIPTS_IN_A_PUSH || asks.iter().collect::<HashSet<_>>().len() < asks.len()
    {
        return Err(refusal("it names too many transcripts, or one twice"));
    }
    check_ids(&asks)?;
    Ok((
        asks,
        parts
            .into_iter()
            .map(|part| pack(part, sent))
            .collect::<Result<_>>()?,
    ))
}

fn check_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> Result<()> {
    ids.into_iter()
        .try_for_each(|id| id.parse::<SessionId>().map(drop))
        .map_err(|_| refusal("an id is ill-formed"))
}

fn pack(mut part: Part, sent: Time) -> Result<Packed> {
    let Card {
        summary,
        top,
        links,
        activity,
        ..
    } = &mut part.card;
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
    let first = part.after.as_ref().map_or(0, |(total, _)| *total);
    if part.mark.len() > LONGEST_MARK
        || part.edition.max(first) > u32::MAX.into()
        || part.card.summary.runtime.len() > 64
        || json(&part.card).len() > CARD_LIMIT
    {
        return Err(refusal("a summary or a position is too large"));
    }
    let mut lines = Vec::new();
    for (n, mut entry) in (first..).zip(std::mem::take(&mut part.entries)) {
        if entry.n != n || entry.session != part.card.summary.id {
            return Err(refusal(
                "an entry is out of order, or from another transcript",
            ));
        }
        check_ids(&entry.subagent)?;
        if let Some(tool) = &mut entry.tool {
            tool.input = tool
                .input
                .take()
                .and_then(|input| to_embeddable(input.get()));
        }
        lines.push((entry.r#type, entry.encode(STORED_ENTRY_LIMIT)));
    }
    let responses =
        (!part.responses.is_empty()).then(|| json(&std::mem::take(&mut part.responses)));
    Ok(Packed {
        part,
        chunks: chunks::pack(first, lines),
        responses,
    })
}
