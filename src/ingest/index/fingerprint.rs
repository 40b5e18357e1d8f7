//! Identifies the first bytes of a file by their content, so that an append can be told from a
//! rewrite even after the file has moved.

use std::io;

use serde::{Deserialize, Serialize};

use crate::ingest::jsonl::{EdgeHash, ReadAt, digest};

/// Identifies the first [`len`](Self::len) bytes of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    /// The number of bytes, and a hash of the first and last of them. It is cheap to check.
    pub edges: EdgeHash,
    /// A hash of all the bytes. The digests of adjacent ranges add up to the digest of the whole,
    /// so an append does not need the earlier bytes to be read again.
    pub digest: u64,
}

impl Fingerprint {
    /// Returns the form that is stored beside archived entries and search terms.
    /// `numbering` is the harness's numbering version.
    pub fn to_text(self, numbering: u32) -> String {
        format!(
            "{:x}-{:x}-{:x}-{:x}",
            numbering, self.edges.len, self.edges.hash, self.digest
        )
    }

    /// Parses the result of [`to_text`](Self::to_text) into the fingerprint and its numbering.
    /// Any further numbers are ignored.
    pub fn from_text(text: &str) -> Option<(Self, u32)> {
        let numbers: Vec<u64> = text
            .split('-')
            .map(|number| u64::from_str_radix(number, 16).ok())
            .collect::<Option<_>>()?;
        let [numbering, len, hash, digest, ..] = numbers[..] else {
            return None;
        };
        let edges = EdgeHash { len, hash };
        Some((Self { edges, digest }, numbering.try_into().ok()?))
    }

    pub fn len(&self) -> u64 {
        self.edges.len
    }

    /// Returns the fingerprint of the file's first `len` bytes. `added_digest` is the digest of
    /// the bytes between the end of this fingerprint and `len`.
    pub(super) fn extended(
        self,
        file: &impl ReadAt,
        len: u64,
        added_digest: u64,
    ) -> io::Result<Self> {
        Ok(Self {
            edges: EdgeHash::of(file, len)?,
            digest: self.digest.wrapping_add(added_digest),
        })
    }

    /// Reads all the bytes that the fingerprint covers, and returns whether they are unchanged.
    pub(super) fn digest_matches(&self, file: &impl ReadAt) -> io::Result<bool> {
        Ok(digest(file, 0..self.len())? == self.digest)
    }

    /// Returns whether these bytes are a prefix of the bytes of `later`, which must match `file`.
    /// It reads only the edges and the bytes between the two lengths.
    pub fn is_prefix_of(&self, later: &Self, file: &impl ReadAt) -> io::Result<bool> {
        if self.len() > later.len() || !self.edges.matches_file(file)? {
            return Ok(false);
        }
        let added_digest = digest(file, self.len()..later.len())?;
        Ok(self.digest.wrapping_add(added_digest) == later.digest)
    }
}
