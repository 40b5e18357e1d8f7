//! Holds each transcript in a numbered slot, and finds slots by order, group, state and content.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    hash::BuildHasher,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use super::{
    SessionGroup,
    signatures::{Signatures, TEXT_BITS, text_bits},
};
use crate::{model::EditedNames, support::time::Time};

/// Up to this many candidates are sorted. More are picked out while walking the whole order.
const MAX_SORTED_CANDIDATES: usize = 2000;
const MIN_SLOTS_WORTH_FREEING: usize = 500;

/// A transcript's place in a list, from its last activity and its id.
pub(super) type ListKey = (Reverse<Time>, Arc<str>);

/// What the index is told about a transcript. `value` is what queries return for it.
pub(crate) struct NewSession<T> {
    pub id: Arc<str>,
    pub group: SessionGroup,
    pub started: Option<Time>,
    pub updated: Option<Time>,
    /// From this time on, its state is `ended` unless the index is told of it again.
    pub live_until: Time,
    /// The text in which a list's words are looked for, in lower case.
    pub text: String,
    /// This is `None` if it is not known which files were edited.
    pub edited_names: Option<EditedNames>,
    pub value: T,
}

pub(super) struct Slot<T> {
    pub key: ListKey,
    pub group: Arc<SessionGroup>,
    pub value: T,
    live_until: Time,
    /// The hash of what the signatures were made from, which most updates leave as it is.
    signed: u64,
}

#[derive(Default)]
struct Members {
    slots: HashSet<u32>,
    first_started: Option<Time>,
}

/// A group, with its number of transcripts and the earliest time at which one has started.
pub(super) struct GroupSize {
    pub group: Arc<SessionGroup>,
    pub len: usize,
    pub first_started: Option<Time>,
}

pub(crate) struct SessionIndex<T> {
    slots: Vec<Option<Slot<T>>>,
    free: Vec<u32>,
    by_id: HashMap<Arc<str>, u32>,
    /// The transcripts that are listed at the top level.
    listed: BTreeMap<ListKey, u32>,
    groups: HashMap<Arc<SessionGroup>, Members>,
    /// The transcripts that had not ended when they were put here, by when they will have.
    live: BTreeSet<(Time, u32)>,
    words: Signatures<TEXT_BITS>,
    edited_names: Signatures<{ EditedNames::BITS }>,
}

impl<T> Default for SessionIndex<T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            by_id: HashMap::default(),
            listed: BTreeMap::new(),
            groups: HashMap::default(),
            live: BTreeSet::new(),
            words: Signatures::default(),
            edited_names: Signatures::default(),
        }
    }
}

impl<T> SessionIndex<T> {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Returns whether so many transcripts were removed that a new index would be much smaller.
    pub fn is_mostly_unused(&self) -> bool {
        self.free.len() > MIN_SLOTS_WORTH_FREEING.max(3 * self.len())
    }

    /// Adds a transcript, or replaces what is known of it.
    pub fn put(&mut self, session: NewSession<T>, now: Time) {
        let names = session.edited_names.unwrap_or(EditedNames::ANY);
        let signed = self.by_id.hasher().hash_one((&session.text, names));
        let number = *self.by_id.entry(session.id.clone()).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.slots.len() as u32 - 1
            })
        });
        let earlier = self.unlink(number, Some(&session.group));
        if earlier != Some(signed) {
            if earlier.is_some() {
                self.clear_signatures(number);
            }
            self.words.add(number as usize, text_bits(&session.text));
            self.edited_names.add(number as usize, names.bits());
        }

        let known = self.groups.get_key_value(&session.group);
        let group = known.map_or_else(|| Arc::new(session.group), |(known, _)| known.clone());
        let members = self.groups.entry(group.clone()).or_default();
        members.slots.insert(number);
        let starts = [members.first_started, session.started];
        members.first_started = starts.into_iter().flatten().min();
        let key = (Reverse(session.updated.unwrap_or_default()), session.id);
        if group.is_listed() {
            self.listed.insert(key.clone(), number);
        }
        if session.live_until > now {
            self.live.insert((session.live_until, number));
        }
        self.slots[number as usize] = Some(Slot {
            key,
            group,
            value: session.value,
            live_until: session.live_until,
            signed,
        });
    }

    pub fn remove(&mut self, id: &str) {
        if let Some(number) = self.by_id.remove(id) {
            self.unlink(number, None);
            self.clear_signatures(number);
            self.free.push(number);
        }
    }

    /// Empties a slot but for its signatures, and returns their hash if the slot was in use.
    fn unlink(&mut self, number: u32, next_group: Option<&SessionGroup>) -> Option<u64> {
        let slot = self.slots[number as usize].take()?;
        self.listed.remove(&slot.key);
        self.live.remove(&(slot.live_until, number));
        if next_group != Some(&slot.group)
            && let Some(members) = self.groups.get_mut(&slot.group)
            && members.slots.remove(&number)
            && members.slots.is_empty()
        {
            self.groups.remove(&slot.group);
        }
        Some(slot.signed)
    }

    fn clear_signatures(&mut self, number: u32) {
        self.words.clear(number as usize);
        self.edited_names.clear(number as usize);
    }

    pub(super) fn get(&self, id: &str) -> Option<&Slot<T>> {
        self.slots[*self.by_id.get(id)? as usize].as_ref()
    }

    pub(super) fn groups(&self) -> Vec<GroupSize> {
        let size = |(group, members): (&Arc<SessionGroup>, &Members)| GroupSize {
            group: group.clone(),
            len: members.slots.len(),
            first_started: members.first_started,
        };
        self.groups.iter().map(size).collect()
    }

    pub(super) fn members(&self, group: &SessionGroup) -> impl Iterator<Item = &Slot<T>> {
        let numbers = self.member_numbers(group);
        numbers.filter_map(|number| self.slots[number].as_ref())
    }

    fn member_numbers(&self, group: &SessionGroup) -> impl Iterator<Item = usize> {
        let members = self.groups.get(group).into_iter();
        members.flat_map(|members| members.slots.iter().map(|number| *number as usize))
    }

    pub(super) fn in_groups<'a>(
        &self,
        groups: impl IntoIterator<Item = &'a SessionGroup>,
    ) -> FixedBitSet {
        let numbers = groups
            .into_iter()
            .flat_map(|group| self.member_numbers(group));
        self.set_of(numbers)
    }

    /// Returns the slots that may not have ended by `now`.
    pub(super) fn live_at(&self, now: Time) -> FixedBitSet {
        let live = self.live.range((now, 0)..);
        self.set_of(live.map(|(_, number)| *number as usize))
    }

    fn set_of(&self, numbers: impl Iterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.slots.len());
        set.extend(numbers);
        set
    }

    /// Returns the slots that may have all the words, or `None` if the words are too short to tell.
    pub(super) fn with_words(&self, words: &str) -> Option<FixedBitSet> {
        let words = words.to_lowercase();
        self.words
            .having(words.split_whitespace().flat_map(text_bits))
    }

    /// Returns the slots that may have edited paths with all these names.
    pub(super) fn with_edited(&self, names: EditedNames) -> FixedBitSet {
        self.edited_names.having(names.bits()).unwrap_or_default()
    }

    pub(super) fn slots_in(&self, set: &FixedBitSet) -> impl Iterator<Item = &Slot<T>> {
        set.ones().filter_map(|number| self.slots[number].as_ref())
    }

    /// Returns listed slots in order. With `candidates`, it returns only those. It stops at `limit`
    /// unless the candidates are few.
    pub(super) fn newest(
        &self,
        candidates: Option<&FixedBitSet>,
        from: Bound<&ListKey>,
        limit: usize,
    ) -> Vec<&Slot<T>> {
        let range = (from, Bound::Unbounded);
        if let Some(few) = candidates.filter(|set| set.count_ones(..) <= MAX_SORTED_CANDIDATES) {
            let is_listed = |slot: &&Slot<T>| slot.group.is_listed() && range.contains(&slot.key);
            let mut slots: Vec<_> = self.slots_in(few).filter(is_listed).collect();
            slots.sort_unstable_by_key(|slot| &slot.key);
            return slots;
        }
        let numbers = self.listed.range(range).map(|(_, number)| *number as usize);
        numbers
            .filter(|number| candidates.is_none_or(|set| set.contains(*number)))
            .filter_map(|number| self.slots[number].as_ref())
            .take(limit)
            .collect()
    }
}
