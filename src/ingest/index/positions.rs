//! The map from every key that a transcript has had to a position among its entries.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::ingest::harness::Key;

/// A smaller map than this takes too little memory for its doubling to matter.
const MIN_FULL_LEN: usize = 100_000;

/// A hash map takes three times its memory while it doubles. So a large one that is full stays as
/// it is, and new keys go into another. Each full map is as large as all those before it together,
/// which keeps them few.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Positions {
    full: Vec<HashMap<Key, u32>>,
    newest: HashMap<Key, u32>,
}

impl Positions {
    pub fn get(&self, key: Key) -> Option<u32> {
        let older = || self.full.iter().rev().find_map(|map| map.get(&key));
        self.newest.get(&key).or_else(older).copied()
    }

    pub fn insert(&mut self, key: Key, position: u32) {
        let len = self.newest.len();
        if len == self.newest.capacity()
            && len >= MIN_FULL_LEN
            && len >= self.full.iter().map(HashMap::len).sum()
        {
            self.full.push(std::mem::take(&mut self.newest));
        }
        self.newest.insert(key, position);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_in_every_map_and_the_latest_position_counts() {
        let count = 3 * MIN_FULL_LEN as u32;
        let mut positions = Positions::default();
        (0..count).for_each(|n| positions.insert(Key(n.into()), n));
        assert_eq!(positions.full.len(), 2);
        assert!((0..count).all(|n| positions.get(Key(n.into())) == Some(n)));
        assert_eq!(positions.get(Key(count.into())), None);

        positions.insert(Key(0), 7);
        assert_eq!(positions.get(Key(0)), Some(7));
    }
}
