//! Parses a run of a file into outlines of its records, on every core if it is long.

use std::{io, ops::Range, sync::Arc};

use rayon::prelude::*;
use smallvec::SmallVec;

use super::RecordParser;
use crate::{
    ingest::{
        harness::{CallLink, Detail, Facts, Key},
        jsonl::{Digesting, Limits, Line, Lines, Piece, ReadAt, next_line_start, salvage},
    },
    model::{EntryType, Kind, ToolKind},
    support::{
        json::{decode_lossy, repair_surrogates},
        time::Time,
    },
};

const READS_PER_CHUNK: u64 = 8;
/// A shorter run is parsed on the caller's thread, where it cannot queue behind a long one.
const CHUNKS_WORTH_SHARING: u64 = 4;

/// An outline is larger than a short line. So a chunk with more items than its bytes warrant is not
/// held, but parsed again as it is folded.
const BYTES_PER_ITEM_HELD: u64 = 128;

#[expect(clippy::large_enum_variant, reason = "nearly every item is a record")]
pub(super) enum Item {
    Record(Range<u64>, Outline),
    Damage {
        extent: Range<u64>,
        first_in_line: bool,
    },
}

/// A record, less its text. Few own any memory, since to free it on the folding thread
/// would take the allocator's lock from a parsing one.
pub(super) struct Outline {
    pub key: Option<Key>,
    pub parent: Option<Key>,
    pub ordinal: Option<u64>,
    pub time: Option<Time>,
    pub sidechain: bool,
    pub setting: Setting,
    pub parts: SmallVec<[PartOutline; 2]>,
    pub facts: Facts,
}

/// The directory, the branch and the model. Nearly every record repeats them, so they are shared.
pub(super) type Setting = [Option<Arc<str>>; 3];

pub(super) struct Scanned {
    /// Where the next scan starts.
    pub end: u64,
    pub digest: u64,
}

pub(super) struct PartOutline {
    pub key: Option<Key>,
    pub r#type: EntryType,
    pub kind: Option<Kind>,
    /// The call that this is, or answers.
    pub call: Option<Key>,
    pub asks: bool,
    pub failed: bool,
    pub link: Option<CallLink>,
}

/// Hands over the items in file order.
pub(super) fn scan(
    file: &impl ReadAt,
    range: Range<u64>,
    format: RecordParser,
    limits: Limits,
    mut take: impl FnMut(Item) + Send,
) -> io::Result<Scanned> {
    let chunk = limits.buffer as u64 * READS_PER_CHUNK;
    if range.end - range.start <= chunk * CHUNKS_WORTH_SHARING {
        return scan_lines(file, range, format, limits, take);
    }
    let (mut at, mut all) = (
        range.start,
        Scanned {
            end: range.start,
            digest: 0,
        },
    );
    let most_held = (chunk / BYTES_PER_ITEM_HELD).max(4) as usize;
    let mut parsed: Vec<(Range<u64>, Vec<Item>, Scanned)> = Vec::new();
    while at < range.end || !parsed.is_empty() {
        let mut chunks = Vec::new();
        while at < range.end && chunks.len() < rayon::current_num_threads() * 16 {
            let start = at;
            at = next_line_start(file, (start + chunk).min(range.end)..range.end)?;
            chunks.push(start..at);
        }
        for (.., chunk) in &parsed {
            all = Scanned {
                end: chunk.end,
                digest: all.digest.wrapping_add(chunk.digest),
            };
        }
        let expected = parsed
            .iter()
            .map(|(_, items, _)| items.len())
            .max()
            .unwrap_or(512);
        let parse = |chunk: Range<u64>| {
            let mut items = Vec::with_capacity(expected);
            let hold = |item| {
                if items.len() < most_held {
                    items.push(item)
                }
            };
            scan_lines(file, chunk.clone(), format, limits, hold)
                .map(|scanned| (chunk, items, scanned))
        };
        let fold_the_last_batch = || {
            for (chunk, items, _) in parsed {
                if items.len() < most_held {
                    items.into_iter().for_each(&mut take);
                } else {
                    scan_lines(file, chunk, format, limits, &mut take)?;
                }
            }
            io::Result::Ok(())
        };
        let (folded, next) = rayon::join(fold_the_last_batch, || {
            chunks
                .into_par_iter()
                .with_max_len(1)
                .map(parse)
                .collect::<io::Result<_>>()
        });
        parsed = folded.and(next)?;
    }
    Ok(all)
}

fn scan_lines(
    file: &impl ReadAt,
    range: Range<u64>,
    format: RecordParser,
    limits: Limits,
    mut take: impl FnMut(Item),
) -> io::Result<Scanned> {
    let (mut lines, file) = (
        Lines::new(range.clone(), limits),
        Digesting::new(file, range.start),
    );
    let (mut end, mut latest) = (range.end, Setting::default());
    while let Some(line) = lines.next(&file)? {
        if !line.oversized
            && let Some(outline) = outline(line.bytes, format, &mut latest)
        {
            take(Item::Record(
                line.extent.start..line.extent.start + line.bytes.len() as u64,
                outline,
            ));
            continue;
        }
        let mut is_unfinished = false;
        if !line.terminated {
            salvage_items(&line, format, |item| {
                is_unfinished |= matches!(item, Item::Damage { .. })
            });
        }
        if is_unfinished {
            end = line.extent.start;
            break;
        }
        salvage_items(&line, format, &mut take);
    }
    Ok(Scanned {
        end,
        digest: file.finish(end)?,
    })
}

fn salvage_items(line: &Line, format: RecordParser, mut take: impl FnMut(Item)) {
    let start = line.extent.start;
    if line.oversized {
        return take(Item::Damage {
            extent: start..start + line.bytes.len() as u64,
            first_in_line: true,
        });
    }
    let is_record = |bytes: &[u8], could_be_nested| {
        format
            .harness
            .is_record(&repair_surrogates(decode_lossy(bytes)), could_be_nested)
    };
    let mut clean = true;
    let mut item = |piece| {
        let (outline, within) = match piece {
            Piece::Record(within) => (
                outline(&line.bytes[within.clone()], format, &mut Setting::default()),
                within,
            ),
            Piece::Damage(within) => (None, within),
        };
        let extent = start + within.start as u64..start + within.end as u64;
        match outline {
            Some(outline) => Item::Record(extent, outline),
            None => Item::Damage {
                extent,
                first_in_line: std::mem::take(&mut clean),
            },
        }
    };
    salvage(line.bytes, is_record, |piece| take(item(piece)));
}

fn outline(bytes: &[u8], format: RecordParser, latest: &mut Setting) -> Option<Outline> {
    format.read(bytes, Detail::Outline, |record| {
        let given = [&record.cwd, &record.branch, &record.model];
        let setting = std::array::from_fn(|index| {
            let text = given[index].as_deref().filter(|text| !text.is_empty())?;
            latest[index].take_if(|known| **known != *text);
            Some(latest[index].get_or_insert_with(|| text.into()).clone())
        });
        let parts = record.parts.iter().map(|part| PartOutline {
            key: part.key,
            r#type: part.r#type,
            kind: part.kind,
            call: part.tool.as_ref().map(|tool| Key::of(&tool.id)),
            link: part.link,
            asks: part.asks
                || part
                    .tool
                    .as_ref()
                    .is_some_and(|tool| tool.kind == Some(ToolKind::Ask.into())),
            failed: part.error,
        });
        Outline {
            key: record.key,
            parent: record.parent,
            ordinal: record.ordinal,
            time: record.time,
            sidechain: record.sidechain,
            setting,
            parts: parts.collect(),
            facts: record.facts,
        }
    })
}
