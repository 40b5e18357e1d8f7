//! A small summary of the files that a transcript has edited.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Directory;

const WORDS: usize = 8;
const BITS: u64 = WORDS as u64 * 64;

/// A Bloom filter of every file and folder name in the edited paths. It is stored and pushed, so the
/// way in which a name is hashed must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EditedNames([u64; WORDS]);

impl EditedNames {
    pub fn add(&mut self, path: &str) {
        for name in path.split(['/', '\\']) {
            for (word, mask) in bits_of(name) {
                self.0[word] |= mask;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns false only if no edited path has the last name of `path` in it.
    pub fn may_include(&self, path: &str) -> bool {
        let bits = bits_of(Directory::new(path).name());
        bits.iter().all(|(word, mask)| self.0[*word] & mask != 0)
    }
}

fn bits_of(name: &str) -> [(usize, u64); 2] {
    // Windows ignores case. Most names are already in lower case, and need no copy.
    let hash = if name.chars().any(char::is_uppercase) {
        xxh3_64(name.to_lowercase().as_bytes())
    } else {
        xxh3_64(name.as_bytes())
    };
    [hash % BITS, (hash >> 32) % BITS].map(|bit| (bit as usize / 64, 1 << (bit % 64)))
}
