//! Tests that a file gives the same entries however its bytes arrive or are split for parsing.

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{SummaryFacts, properties};
use crate::ingest::{harness, jsonl::Limits};

/// Makes a prompt record. From 30 upwards it is padded, so that some records are long.
fn prompt(n: u8) -> String {
    let record = json!({
        "type": "user",
        "uuid": n.to_string(),
        "sessionId": "s",
        "message": {"content": format!("é語 {n}")},
        "padding": " ".repeat(usize::from(n / 30) * 3000),
    });
    record.to_string()
}

/// Generates a piece of a file: a record, a truncated record, a line break or junk.
fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let reply = |n: u8| {
        let blocks = json!([
            {"type": "text", "text": "a"},
            {"type": "tool_use", "id": n.to_string(), "name": "Bash", "input": {"command": "}"}},
        ]);
        let message =
            json!({"id": n.to_string(), "content": blocks, "usage": {"output_tokens": n}});
        json!({"type": "assistant", "sessionId": "s", "message": message}).to_string()
    };
    let truncated_reply =
        move |(n, cut): (u8, Index)| reply(n).as_bytes()[..cut.index(reply(n).len())].to_vec();
    let junk = vec![
        &b"\r\n"[..],
        b" ",
        b"\0\0\0",
        b"\xff",
        b"[1]",
        b"{\"type\":\"new\"}",
    ];
    prop_oneof![
        4 => (0..40_u8).prop_map(|n| prompt(n).into_bytes()),
        2 => (0..4_u8).prop_map(move |n| reply(n).into_bytes()),
        1 => (0..4_u8, any::<Index>()).prop_map(truncated_reply),
        6 => Just(b"\n".to_vec()),
        2 => prop::sample::select(junk).prop_map(Vec::from),
    ]
}

fn read(file: &[u8], lengths: &[usize], limits: Limits) -> (SummaryFacts, Vec<Value>) {
    let (facts, entries) = properties::index_in_steps(harness::ALL[0], file, lengths, limits);
    // A byte order mark moves every offset, and must change nothing else.
    (facts.without_offsets(), entries)
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn write_sizes_and_buffer_sizes_do_not_change_entries(
        fragments in prop::collection::vec(fragment(), 0..40),
        cuts in prop::collection::vec(any::<Index>(), 0..30),
        has_bom: bool,
        buffer in prop_oneof![8..64_usize, 4000..9000_usize]
    ) {
        let plain = [fragments.concat(), b"\n".to_vec()].concat();
        let file = [if has_bom { "\u{feff}".as_bytes() } else { b"" }, &plain].concat();
        let mut lengths: Vec<_> = cuts.iter().map(|cut| cut.index(file.len())).collect();
        lengths.push(file.len());
        lengths.sort_unstable();
        let small = Limits { buffer, ..Limits::default() };
        let expected = read(&plain, &[plain.len()], Limits::default());
        prop_assert_eq!(&read(&file, &lengths, small), &expected);
        prop_assert_eq!(&read(&file, &[file.len()], small), &expected);
    }
}

#[test]
fn reading_continues_after_an_oversized_record() {
    let file = format!(
        "{}\n{}\n{}",
        prompt(1),
        json!({"type": "user", "message": {"content": "x".repeat(500)}}),
        prompt(2)
    );
    let (facts, entries) = read(
        file.as_bytes(),
        &[file.len()],
        Limits {
            buffer: 16,
            record: 200,
        },
    );
    let kinds: Vec<_> = entries.iter().map(|entry| entry["kind"].as_str()).collect();
    assert_eq!(
        (kinds, facts.damaged, &entries[2]["content"]),
        (vec![None, Some("damaged"), None], 1, &json!("é語 2"))
    );
}

/// Returns the text of every file at or below `path`.
#[expect(clippy::disallowed_methods, reason = "these are fixtures")]
fn read_fixtures(path: &std::path::Path) -> Vec<String> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| read_fixtures(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(std::fs::read_to_string(path)),
    }
}

#[test]
fn no_damage_to_a_store_makes_its_reader_fail() {
    use proptest::{
        prelude::RngExt,
        test_runner::{RngAlgorithm, TestRng},
    };

    const INSERTED: [&[u8]; 7] = [
        b"",
        b"\"",
        b"\n",
        b"\xff\0",
        b"null",
        b"18446744073709551615",
        b"[{",
    ];
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[18; 32]);
    let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let all =
        harness::ALL.map(|harness| super::store_properties::Recordings::load(harness, &fixtures));
    let with_stores: Vec<_> = all
        .iter()
        .filter(|recordings| !recordings.targets.is_empty())
        .collect();
    assert_eq!(with_stores.len(), 10);
    for recordings in with_stores {
        for inserted in INSERTED.repeat(4) {
            let place: [u8; 4] = random.random();
            recordings.check_damage(&[&place[..], &[random.random_range(0..8)], inserted].concat());
        }
    }
}

#[test]
fn no_number_is_too_large_for_any_harness() {
    for harness in harness::ALL {
        let folder = format!(
            "{}/tests/fixtures/{}",
            env!("CARGO_MANIFEST_DIR"),
            harness.layout().runtime
        );
        for text in read_fixtures(folder.as_ref()) {
            // Every number that follows a key is replaced by the largest `u64`.
            let maximize_number = |after_a_key: &str| match after_a_key
                .trim_start_matches(|digit: char| digit.is_ascii_digit())
            {
                rest if rest.len() < after_a_key.len() => format!("{}{rest}", u64::MAX),
                rest => rest.into(),
            };
            let text = text
                .split("\":")
                .map(maximize_number)
                .collect::<Vec<_>>()
                .join("\":");
            properties::chunking_does_not_change_entries(harness, text.as_bytes());
        }
    }
}

#[test]
fn a_file_is_renumbered_only_if_the_first_release_made_other_entries_from_it() {
    let header = |fields: &[(&str, Value)]| {
        let mut record = json!({"type": "session_meta", "payload": {"id": "s"}});
        for (name, value) in fields {
            record["payload"][name] = value.clone();
        }
        record
    };
    let fork = || header(&[("forked_from_id", json!("original"))]);
    let based_on = |file| header(&[("history_base", json!({"thread_id": file}))]);
    let prompt = || json!({"id": "1", "type": "user", "content": "Fix the cart"});
    let reply = || json!({"id": "2", "type": "gemini", "content": "Done."});
    let cancel = json!({"id": "2", "type": "info", "content": "Request cancelled."});
    let rewind = || json!({"$rewindTo": "1"});
    for (runtime, records, is_renumbered) in [
        ("codex", vec![fork()], false),
        ("codex", vec![fork(), fork()], true),
        ("codex", vec![header(&[]), header(&[])], false),
        ("codex", vec![based_on("original")], false),
        ("codex", vec![header(&[]), based_on("s")], false),
        ("codex", vec![header(&[]), based_on("first-rewind")], true),
        ("gemini-cli", vec![prompt(), reply(), rewind()], false),
        ("gemini-cli", vec![prompt(), rewind()], true),
        ("gemini-cli", vec![prompt(), cancel, rewind()], true),
    ] {
        let lines: Vec<_> = records.iter().map(|record| format!("{record}\n")).collect();
        let file = lines.concat();
        let harness = harness::for_runtime(runtime).unwrap();
        let (facts, _) =
            properties::index_in_steps(harness, file.as_bytes(), &[file.len()], Limits::default());
        assert_eq!(
            facts.is_renumbered_since(1, file.len() as u64),
            is_renumbered,
            "{file}"
        );
    }
}
