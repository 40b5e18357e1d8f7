//! Compares the index, after random changes, with a plain list of the same transcripts.

use std::{cmp::Reverse, collections::BTreeMap, ops::Bound};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{Level, NewSession, SessionGroup, SessionIndex};
use crate::support::time::Time;

fn group(number: u64) -> SessionGroup {
    SessionGroup {
        runtime: "pi".into(),
        cwd: Some(format!("/{}", number % 2).into()),
        project: None,
        repository: None,
        level: [Level::Top, Level::Subagent][usize::from(number == 9)],
    }
}

#[test]
fn the_index_agrees_with_a_plain_list() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut index = SessionIndex::default();
    let mut plain = BTreeMap::new();
    for _ in 0..20_000 {
        let [id, updated, kind, word] = [8000, 500, 12, 30].map(|limit| random.next_u64() % limit);
        let id = format!("s{id}");
        if kind >= 10 {
            index.remove(&id);
            plain.remove(&id);
            continue;
        }
        let session = NewSession {
            id: id.as_str().into(),
            group: group(kind),
            started: None,
            updated: Some(Time(updated as i64)),
            live_until: Time(updated as i64),
            text: format!("word{word}x"),
            edited_names: None,
            value: id.clone(),
        };
        index.put(session, Time(0));
        plain.insert(id, (updated, kind, word));
    }
    assert_eq!(index.len(), plain.len());

    let mut in_order: Vec<_> = plain
        .iter()
        .filter(|(_, (_, kind, _))| *kind != 9)
        .collect();
    in_order.sort_by_key(|(_, (updated, ..))| Reverse(*updated));
    let check = |candidates, is_wanted: fn(&(u64, u64, u64)) -> bool| {
        let mut found = Vec::new();
        let mut from = Bound::Unbounded;
        while let [page @ .., last] = &index.newest(Option::as_ref(&candidates), from, 700)[..] {
            found.extend(page.iter().chain([last]).map(|slot| &slot.value));
            from = Bound::Excluded(&last.key);
        }
        let wanted = in_order.iter().filter(|(_, facts)| is_wanted(facts));
        assert_eq!(found, Vec::from_iter(wanted.map(|(id, _)| *id)));
    };
    check(None, |_| true);
    // This group is large enough to be picked out of the whole order, and the others are sorted.
    check(Some(index.in_groups([&group(0)])), |(_, kind, _)| {
        kind % 2 == 0
    });
    check(Some(index.live_at(Time(450))), |(updated, ..)| {
        *updated >= 450
    });
    check(index.with_words("WORD17X"), |(.., word)| *word == 17);
}
