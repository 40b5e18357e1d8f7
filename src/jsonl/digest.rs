//! A hash of all of a file's whole blocks, which an append extends at its own cost.

use std::{io, ops::Range};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Source, edges::EDGE_BYTES};

/// The bytes after the last whole block are within the last edge, which has its own hash.
const BLOCK: u64 = EDGE_BYTES;
const BLOCKS_PER_READ: u64 = 32;

/// What to add, wrapping, to the digest of a file of `grown.start` bytes for one of `grown.end`.
pub(crate) fn digest(source: &impl Source, grown: Range<u64>) -> io::Result<u64> {
    let blocks = grown.start / BLOCK..grown.end / BLOCK;
    let read = |buffer: &mut Vec<u8>, first: u64| {
        buffer.resize(((blocks.end - first).min(BLOCKS_PER_READ) * BLOCK) as usize, 0);
        source.fill(buffer, first * BLOCK)?;
        let hashes = buffer
            .chunks(BLOCK as usize)
            .zip(first..)
            .map(|(block, seed)| xxh3_64_with_seed(block, seed));
        Ok(hashes.fold(0, u64::wrapping_add))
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
