//! A hash of a whole file that can be extended after an append by reading only the new bytes.
//!
//! The digest is the wrapping sum of the hashes of the file's whole blocks, each seeded with its
//! block number. Digests are stored, so the way they are computed must not change.

use std::{io, ops::Range};

use parking_lot::Mutex;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ReadAt, edges::EDGE_BYTES};

/// A block is as long as an edge, so an `EdgeHash` covers the bytes after the last whole block.
const BLOCK_BYTES: u64 = EDGE_BYTES;
const BLOCKS_PER_READ: u64 = 32;

/// Returns the amount to add, wrapping, to a file's digest when its length grows from `grown.start`
/// to `grown.end`.
pub(crate) fn digest(source: &impl ReadAt, grown: Range<u64>) -> io::Result<u64> {
    let blocks = grown.start / BLOCK_BYTES..grown.end / BLOCK_BYTES;
    let hash_from = |buffer: &mut Vec<u8>, first_block: u64| {
        let block_count = (blocks.end - first_block).min(BLOCKS_PER_READ);
        buffer.resize((block_count * BLOCK_BYTES) as usize, 0);
        source.fill(buffer, first_block * BLOCK_BYTES)?;
        Ok(hash_blocks(buffer, first_block))
    };
    if blocks.end - blocks.start <= BLOCKS_PER_READ {
        return hash_from(&mut Vec::new(), blocks.start);
    }
    let first_blocks: Vec<u64> = blocks.clone().step_by(BLOCKS_PER_READ as usize).collect();
    first_blocks
        .into_par_iter()
        .map_init(Vec::new, hash_from)
        .try_reduce(|| 0, |sum, hash| Ok(sum.wrapping_add(hash)))
}

fn hash_blocks(bytes: &[u8], first_block: u64) -> u64 {
    bytes
        .chunks_exact(BLOCK_BYTES as usize)
        .zip(first_block..)
        .map(|(block, seed)| xxh3_64_with_seed(block, seed))
        .fold(0, u64::wrapping_add)
}

/// Wraps a source that is being read forwards, and computes its digest from those same reads.
pub(crate) struct DigestingReader<'a, S> {
    source: &'a S,
    progress: Mutex<Progress>,
}

struct Progress {
    /// The offset up to which the source has been hashed.
    end: u64,
    sum: u64,
}

impl<'a, S: ReadAt> DigestingReader<'a, S> {
    pub fn new(source: &'a S, start: u64) -> Self {
        Self {
            source,
            progress: Mutex::new(Progress { end: start, sum: 0 }),
        }
    }

    /// Returns the same value as `digest(source, start..end)`, reading only what it has to.
    pub fn finish(self, end: u64) -> io::Result<u64> {
        let hashed = self.progress.into_inner();
        Ok(if hashed.end <= end {
            hashed
                .sum
                .wrapping_add(digest(self.source, hashed.end..end)?)
        } else {
            hashed
                .sum
                .wrapping_sub(digest(self.source, end..hashed.end)?)
        })
    }
}

impl<S: ReadAt> ReadAt for DigestingReader<'_, S> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.source.fill(buffer, offset)?;
        let mut hashed = self.progress.lock();
        let block_start = offset.next_multiple_of(BLOCK_BYTES);
        let end = offset + buffer.len() as u64;
        if (hashed.end..end).contains(&block_start) {
            // A block that was split between two reads has to be read again.
            let before_buffer = digest(self.source, hashed.end..block_start)?;
            let in_buffer = hash_blocks(
                &buffer[(block_start - offset) as usize..],
                block_start / BLOCK_BYTES,
            );
            hashed.sum = hashed
                .sum
                .wrapping_add(before_buffer)
                .wrapping_add(in_buffer);
            hashed.end = end;
        }
        Ok(())
    }
}
