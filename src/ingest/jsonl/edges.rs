//! A cheap test that a file still begins with the bytes that were read from it.

use std::io;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ReadAt;

/// How many bytes are hashed at each end.
pub(super) const EDGE_BYTES: u64 = 4096;

/// A hash of the two ends of a file's first `len` bytes. It is stored, so the way it is computed
/// must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EdgeHash {
    pub len: u64,
    pub hash: u64,
}

impl EdgeHash {
    pub fn of(source: &impl ReadAt, len: u64) -> io::Result<Self> {
        if len == 0 {
            return Ok(Self::default());
        }
        let mut buffer = [0; EDGE_BYTES as usize];
        let edge = &mut buffer[..len.min(EDGE_BYTES) as usize];
        let mut hash = 0;
        for offset in [0, len - edge.len() as u64] {
            source.fill(edge, offset)?;
            hash = xxh3_64_with_seed(edge, hash);
        }
        Ok(Self { len, hash })
    }

    /// Returns whether the file still has at least `len` bytes, with the same two ends.
    pub fn matches_file(self, source: &impl ReadAt) -> io::Result<bool> {
        match Self::of(source, self.len) {
            Ok(now) => Ok(now == self),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            Err(error) => Err(error),
        }
    }
}
