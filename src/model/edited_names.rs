//! A small summary of the files that a transcript has edited.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Directory;

const WORDS: usize = 8;

/// A Bloom filter of every file and folder name in the edited paths. It is stored and pushed, so the
/// way in which a name is hashed must not change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct EditedNames([u64; WORDS]);

impl EditedNames {
    pub const BITS: usize = WORDS * 64;
    /// Stands for a transcript that may have edited anything.
    pub const ANY: Self = Self([u64::MAX; WORDS]);

    pub fn of_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut filter = Self::default();
        names.into_iter().for_each(|name| filter.add(name));
        filter
    }

    /// Returns the names that every absolute spelling of this path has.
    pub fn of_path(path: Directory) -> Self {
        let path = path.usual_spelling();
        let names = Directory::new(&path).names().map(|(name, _)| name);
        Self::of_names(names.filter(|name| *name != "."))
    }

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

    /// Lists the bits that are set.
    pub fn bits(self) -> impl Iterator<Item = usize> {
        let words = self.0.into_iter().enumerate();
        words.flat_map(|(index, word)| {
            let without_lowest = |rest: &u64| Some(rest & rest.wrapping_sub(1));
            std::iter::successors(Some(word), without_lowest)
                .take_while(|rest| *rest != 0)
                .map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }
}

fn bits_of(name: &str) -> [(usize, u64); 2] {
    // Windows ignores case. Most names are already in lower case, and need no copy.
    let has_capitals = if name.is_ascii() {
        name.bytes().any(|byte| byte.is_ascii_uppercase())
    } else {
        name.chars().any(char::is_uppercase)
    };
    let hash = if has_capitals {
        xxh3_64(name.to_lowercase().as_bytes())
    } else {
        xxh3_64(name.as_bytes())
    };
    let bits = [hash, hash >> 32].map(|hash| (hash % EditedNames::BITS as u64) as usize);
    bits.map(|bit| (bit / 64, 1 << (bit % 64)))
}
