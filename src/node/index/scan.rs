//! Parses a run of a file into outlines of its records, on every core if it is long.

use std::{io, ops::Range};

use rayon::prelude::*;

use super::Format;
use crate::{
    harness::{Detail, Fact, Key},
    jsonl::{
        Limits, Line, Lines, Piece, Source, mend_surrogates, next_line_start, salvage, to_text,
    },
    time::Time,
    transcript::{EntryType, Kind},
};

const READS_PER_CHUNK: u64 = 8;
/// A shorter run is parsed on the caller's thread, where it cannot queue behind a long one.
const CHUNKS_WORTH_SHARING: u64 = 4;

pub(super) enum Item {
    Record(Range<u64>, Outline),
    Damage { extent: Range<u64>, first_in_line: bool },
}

/// A record, less its text.
pub(super) struct Outline {
    pub key: Option<Key>,
    pub parent: Option<Key>,
    pub time: Option<Time>,
    pub sidechain: bool,
    pub parts: Vec<PartOutline>,
    pub facts: Vec<Fact>,
}

pub(super) struct PartOutline {
    pub key: Option<Key>,
    pub r#type: EntryType,
    pub kind: Option<Kind>,
    /// The call that this is, or answers.
    pub call: Option<Key>,
}

/// Hands over the items in file order, and gives the position that the next scan starts from.
pub(super) fn scan(
    file: &impl Source,
    range: Range<u64>,
    format: Format,
    limits: Limits,
    mut take: impl FnMut(Item) + Send,
) -> io::Result<u64> {
    let chunk = limits.buffer as u64 * READS_PER_CHUNK;
    if range.end - range.start <= chunk * CHUNKS_WORTH_SHARING {
        return scan_lines(file, range, format, limits, take);
    }
    let (mut at, mut end) = (range.start, range.start);
    let mut parsed: Vec<(Vec<Item>, u64)> = Vec::new();
    while at < range.end || !parsed.is_empty() {
        let mut chunks = Vec::new();
        while at < range.end && chunks.len() < rayon::current_num_threads() * 8 {
            let start = at;
            at = next_line_start(file, (start + chunk).min(range.end)..range.end)?;
            chunks.push(start..at);
        }
        end = parsed.last().map_or(end, |(_, end)| *end);
        let parse = |chunk| {
            let mut items = Vec::new();
            scan_lines(file, chunk, format, limits, |item| items.push(item)).map(|end| (items, end))
        };
        let fold_the_last_batch =
            || parsed.into_iter().flat_map(|(items, _)| items).for_each(&mut take);
        parsed = rayon::join(fold_the_last_batch, || {
            chunks.into_par_iter().with_max_len(1).map(parse).collect::<io::Result<_>>()
        })
        .1?;
    }
    Ok(end)
}

fn scan_lines(
    file: &impl Source,
    range: Range<u64>,
    format: Format,
    limits: Limits,
    mut take: impl FnMut(Item),
) -> io::Result<u64> {
    let mut lines = Lines::new(range.clone(), limits);
    while let Some(line) = lines.next(file)? {
        if !line.oversized
            && let Some(outline) = outline(line.bytes, format)
        {
            take(Item::Record(
                line.extent.start..line.extent.start + line.bytes.len() as u64,
                outline,
            ));
            continue;
        }
        let items = salvaged(&line, format);
        if !line.terminated && items.iter().any(|item| matches!(item, Item::Damage { .. })) {
            return Ok(line.extent.start);
        }
        items.into_iter().for_each(&mut take);
    }
    Ok(range.end)
}

fn salvaged(line: &Line, format: Format) -> Vec<Item> {
    let start = line.extent.start;
    if line.oversized {
        return vec![Item::Damage {
            extent: start..start + line.bytes.len() as u64,
            first_in_line: true,
        }];
    }
    let is_record = |bytes: &[u8], could_be_nested| {
        format.harness.is_record(&mend_surrogates(to_text(bytes)), could_be_nested)
    };
    let mut clean = true;
    let item = |piece| {
        let (outline, within) = match piece {
            Piece::Record(within) => (outline(&line.bytes[within.clone()], format), within),
            Piece::Damage(within) => (None, within),
        };
        let extent = start + within.start as u64..start + within.end as u64;
        match outline {
            Some(outline) => Item::Record(extent, outline),
            None => Item::Damage { extent, first_in_line: std::mem::take(&mut clean) },
        }
    };
    salvage(line.bytes, is_record).into_iter().map(item).collect()
}

fn outline(bytes: &[u8], format: Format) -> Option<Outline> {
    format.read(bytes, Detail::Outline, |record| {
        let parts = record.parts.iter().map(|part| PartOutline {
            key: part.key,
            r#type: part.entry.r#type,
            kind: part.entry.kind,
            call: part.entry.tool.as_ref().map(|tool| Key::of(&tool.id)),
        });
        Outline {
            key: record.key,
            parent: record.parent,
            time: record.time,
            sidechain: record.sidechain,
            parts: parts.collect(),
            facts: record.facts,
        }
    })
}
