//! A hash of all of a file's whole blocks, which an append extends at its own cost.

use std::{io, ops::Range};

use parking_lot::Mutex;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ReadAt, edges::EDGE_BYTES};

/// The bytes after the last whole block are within the last edge, which has its own hash.
const BLOCK: u64 = EDGE_BYTES;
const BLOCKS_PER_READ: u64 = 32;

/// What to add, wrapping, to the digest of a file of `grown.start` bytes for one of `grown.end`.
pub(crate) fn digest(source: &impl ReadAt, grown: Range<u64>) -> io::Result<u64> {
    let blocks = grown.start / BLOCK..grown.end / BLOCK;
    let read = |buffer: &mut Vec<u8>, first: u64| {
        buffer.resize(
            ((blocks.end - first).min(BLOCKS_PER_READ) * BLOCK) as usize,
            0,
        );
        source.fill(buffer, first * BLOCK)?;
        Ok(hash_blocks(buffer, first))
    };
    if blocks.end - blocks.start <= BLOCKS_PER_READ {
        return read(&mut Vec::new(), blocks.start);
    }
    let firsts: Vec<u64> = blocks.clone().step_by(BLOCKS_PER_READ as usize).collect();
    firsts
        .into_par_iter()
        .map_init(Vec::new, read)
        .try_reduce(|| 0, |sum, hash| Ok(sum.wrapping_add(hash)))
}

fn hash_blocks(bytes: &[u8], first: u64) -> u64 {
    bytes
        .chunks_exact(BLOCK as usize)
        .zip(first..)
        .map(|(block, seed)| xxh3_64_with_seed(block, seed))
        .fold(0, u64::wrapping_add)
}

/// Takes the digest of a source while it is read forwards for something else.
pub(crate) struct Digesting<'a, S> {
    source: &'a S,
    /// How far the digest reaches, and what it is.
    so_far: Mutex<(u64, u64)>,
}

impl<'a, S: ReadAt> Digesting<'a, S> {
    pub fn new(source: &'a S, start: u64) -> Self {
        Self {
            source,
            so_far: Mutex::new((start, 0)),
        }
    }

    /// The same as `digest(source, start..end)`.
    pub fn finish(self, end: u64) -> io::Result<u64> {
        let (reach, sum) = self.so_far.into_inner();
        Ok(if reach <= end {
            sum.wrapping_add(digest(self.source, reach..end)?)
        } else {
            sum.wrapping_sub(digest(self.source, end..reach)?)
        })
    }
}

impl<S: ReadAt> ReadAt for Digesting<'_, S> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.source.fill(buffer, offset)?;
        let (reach, sum) = &mut *self.so_far.lock();
        let (aligned, end) = (offset.next_multiple_of(BLOCK), offset + buffer.len() as u64);
        if (*reach..end).contains(&aligned) {
            let whole_blocks = hash_blocks(&buffer[(aligned - offset) as usize..], aligned / BLOCK);
            *sum = sum
                .wrapping_add(digest(self.source, *reach..aligned)?)
                .wrapping_add(whole_blocks);
            *reach = end;
        }
        Ok(())
    }
}
