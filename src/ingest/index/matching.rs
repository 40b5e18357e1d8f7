//! Rules out the records that cannot match a regular expression, without parsing them.

use std::{io, ops::Range};

use memchr::memmem;
use rayon::prelude::*;

use super::IndexTables;
use crate::{
    ingest::{harness::Harness, jsonl::ReadAt},
    model::{Block, ENTRIES_PER_BLOCK, Expression},
    support::time::Time,
};

/// The words that loggia itself puts in searched text, and that a record may therefore lack.
const ADDED_WORDS: &str = "api error apply_patch exec_command image_generation tool_search \
    web_search shell mcp__ declined skill image";
const PIECE_BYTES: u64 = 128 << 10;
/// Pieces overlap by the length of the longest query, so that no word is cut in two.
const OVERLAP_BYTES: u64 = 1024;

pub(crate) struct RecordFilter<'a> {
    /// This is `None` if no record can be ruled out.
    expression: Option<&'a Expression>,
    output_file_marker: Option<&'static str>,
}

impl<'a> RecordFilter<'a> {
    pub fn new(expression: &'a Expression, harness: &dyn Harness) -> Self {
        Self {
            expression: Some(expression)
                .filter(|expression| !expression.may_use_word_of(ADDED_WORDS)),
            output_file_marker: harness.features().output_files.map(|files| files.marker()),
        }
    }

    /// Returns false only if no entry of the records in these bytes matches, nor any side file.
    pub fn may_match(&self, file: &impl ReadAt, bytes: Range<u64>) -> io::Result<bool> {
        let Some(expression) = self.expression else {
            return Ok(true);
        };
        let check_piece =
            |piece: &mut Vec<u8>, start: u64| {
                piece.resize(
                    (bytes.end - start).min(PIECE_BYTES + OVERLAP_BYTES) as usize,
                    0,
                );
                file.fill(piece, start)?;
                let is_in_piece = |marker: &str| memmem::find(piece, marker.as_bytes()).is_some();
                Ok(expression.may_match_json(piece)
                    || self.output_file_marker.is_some_and(is_in_piece))
            };
        let starts: Vec<_> = bytes.clone().step_by(PIECE_BYTES as usize).collect();
        if let [only] = starts[..] {
            return check_piece(&mut Vec::new(), only);
        }
        let outcomes = starts.into_par_iter().map_init(Vec::new, check_piece);
        outcomes
            .find_any(|outcome| !matches!(outcome, Ok(false)))
            .unwrap_or(Ok(false))
    }
}

impl IndexTables {
    /// Returns the bytes from the record of the first of these entries to that of the last.
    pub fn extent(&self, entries: Range<u64>) -> Range<u64> {
        match self.slots.get(entries.start as usize..entries.end as usize) {
            Some(slots @ [first, ..]) => {
                let last = slots[slots.len() - 1];
                first.offset..last.offset + u64::from(last.len)
            }
            _ => 0..0,
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        let total = self.slots.len() as u64;
        let starts = (0..total).step_by(ENTRIES_PER_BLOCK as usize).enumerate();
        let to_block = |(index, start): (usize, u64)| Block {
            entries: start..total.min(start + ENTRIES_PER_BLOCK),
            times: self.block_times.get(index).copied().flatten(),
        };
        starts.map(to_block).collect()
    }

    /// Widens the times of the block that has entry `n`.
    pub(super) fn note_time(&mut self, n: u64, time: Time) {
        let index = (n / ENTRIES_PER_BLOCK) as usize;
        if self.block_times.len() <= index {
            self.block_times.resize(index + 1, None);
        }
        let (earliest, latest) = self.block_times[index].get_or_insert((time, time));
        (*earliest, *latest) = (time.min(*earliest), time.max(*latest));
    }
}
