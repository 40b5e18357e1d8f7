//! Identifies the bytes at a file's start, wherever the file moves.

use std::io;

use serde::{Deserialize, Serialize};

use crate::ingest::jsonl::{EdgeHash, ReadAt, digest};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub edges: EdgeHash,
    pub digest: u64,
}

impl Fingerprint {
    pub(super) const CHEAP_TO_HASH: u64 = 256 << 10;

    /// As it is stored beside entries, or their terms.
    pub fn to_text(self, numbering: u32) -> String {
        format!(
            "{:x}-{:x}-{:x}-{:x}",
            numbering, self.edges.len, self.edges.hash, self.digest
        )
    }

    /// `None` if the same bytes gave other entries then.
    pub fn from_text(text: &str, numbering: u32) -> Option<Self> {
        match text
            .split('-')
            .map(|number| u64::from_str_radix(number, 16).ok())
            .collect::<Option<Vec<_>>>()?[..]
        {
            [saved_numbering, len, hash, digest] if saved_numbering == u64::from(numbering) => {
                Some(Self {
                    edges: EdgeHash { len, hash },
                    digest,
                })
            }
            _ => None,
        }
    }

    pub fn len(&self) -> u64 {
        self.edges.len
    }

    /// `gained` is the digest of the bytes from this mark to `len`.
    pub(super) fn extended(self, file: &impl ReadAt, len: u64, gained: u64) -> io::Result<Self> {
        Ok(Self {
            edges: EdgeHash::of(file, len)?,
            digest: self.digest.wrapping_add(gained),
        })
    }

    pub(super) fn digest_matches(&self, file: &impl ReadAt) -> io::Result<bool> {
        Ok(digest(file, 0..self.len())? == self.digest)
    }

    /// Whether `later`, which holds in the file, begins with these bytes. Reads only what lies between.
    pub fn begins(&self, later: &Self, file: &impl ReadAt) -> io::Result<bool> {
        Ok(self.len() <= later.len()
            && self.edges.matches_file(file)?
            && self
                .digest
                .wrapping_add(digest(file, self.len()..later.len())?)
                == later.digest)
    }
}
