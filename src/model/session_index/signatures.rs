//! A Bloom filter for each transcript, stored as one set of transcripts for each bit. Finding the
//! filters that have some bits then reads only those bits' sets.

use fixedbitset::FixedBitSet;

const TEXT_BITS_LOG2: u32 = 10;
pub(super) const TEXT_BITS: usize = 1 << TEXT_BITS_LOG2;
/// Growing a set by one slot at a time would take longer than all the rest of adding a filter.
const SLOTS_PER_GROWTH: usize = 512;

pub(super) struct Signatures<const BITS: usize>(Vec<FixedBitSet>);

impl<const BITS: usize> Default for Signatures<BITS> {
    fn default() -> Self {
        Self(vec![FixedBitSet::new(); BITS])
    }
}

impl<const BITS: usize> Signatures<BITS> {
    pub fn add(&mut self, slot: usize, bits: impl Iterator<Item = usize>) {
        let len = (slot + 1).next_multiple_of(SLOTS_PER_GROWTH);
        for bit in bits {
            self.0[bit].grow(len);
            self.0[bit].insert(slot);
        }
    }

    pub fn clear(&mut self, slot: usize) {
        for slots in self.0.iter_mut().filter(|slots| slots.contains(slot)) {
            slots.remove(slot);
        }
    }

    /// Returns the slots whose filters have all the bits, or `None` if no bit is given.
    pub fn having(&self, mut bits: impl Iterator<Item = usize>) -> Option<FixedBitSet> {
        let mut slots = self.0[bits.next()?].clone();
        bits.for_each(|bit| slots.intersect_with(&self.0[bit]));
        Some(slots)
    }
}

/// Gives a bit for each run of three bytes, so a text has all the bits of any part of it.
pub(super) fn text_bits(text: &str) -> impl Iterator<Item = usize> {
    /// This is 2^32 divided by the golden ratio, which spreads similar runs over the high bits.
    const MULTIPLIER: u32 = 0x9e37_79b9;
    text.as_bytes().array_windows().map(|&[a, b, c]| {
        let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(MULTIPLIER);
        (hash >> (u32::BITS - TEXT_BITS_LOG2)) as usize
    })
}
