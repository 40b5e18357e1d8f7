//! Makes random writes to a real file, and compares every tail with what a naive reader returns.

use std::{
    fs,
    fs::File,
    io::{self, Write},
};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;
use crate::ingest::{
    roots::Root,
    source::{ConvertedFiles, TranscriptFiles},
};

const MAX_RECORD_BYTES: usize = 300;

#[derive(Clone, Debug)]
enum Action {
    Append(Vec<u8>),
    /// Appends the bytes before the index now, and the others with the next action.
    AppendPartly(Vec<u8>, prop::sample::Index),
    TruncateAndAppend(prop::sample::Index, Vec<u8>),
    Rewrite(Vec<u8>),
    Replace(Vec<u8>),
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    let line = prop_oneof![
        6 => "[a-zé語\u{2028}\"\\\\]{0,40}".prop_map(|text| json!({"text": text}).to_string().into_bytes()),
        1 => (250..400_usize).prop_map(|len| json!({"long": "x".repeat(len)}).to_string().into_bytes()),
        1 => (0..400_usize).prop_map(|len| vec![b' '; len]),
        2 => prop::sample::select(vec![&b""[..], b"\t", b"[1]", b"{}{}", b"\0\0", b"{\"a\":\"\xff\"}", b" {} "]).prop_map(Vec::from),
    ];
    let ending = prop::sample::select(vec![&b"\n"[..], b"\n", b"\r\n"]);
    prop::collection::vec((line, ending), 0..12).prop_map(|lines| {
        lines
            .into_iter()
            .flat_map(|(line, ending)| [&line, ending].concat())
            .collect()
    })
}

fn action() -> impl Strategy<Value = Action> {
    let file = || {
        (any::<bool>(), text()).prop_map(|(has_bom, text)| {
            [if has_bom { "\u{feff}".as_bytes() } else { b"" }, &text].concat()
        })
    };
    prop_oneof![
        3 => text().prop_map(Action::Append),
        3 => (text(), any::<prop::sample::Index>()).prop_map(|(text, at)| Action::AppendPartly(text, at)),
        1 => (any::<prop::sample::Index>(), text()).prop_map(|(at, text)| Action::TruncateAndAppend(at, text)),
        1 => file().prop_map(Action::Rewrite),
        1 => file().prop_map(Action::Replace),
    ]
}

fn naive_records(file: &[u8]) -> Vec<Value> {
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let lines = text
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty());
    lines
        .map(|line| {
            if line.len() > MAX_RECORD_BYTES {
                return json!({"malformed": String::from_utf8_lossy(&line[..MAX_RECORD_BYTES])});
            }
            let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
            serde_json::from_str(&line)
                .ok()
                .filter(Value::is_object)
                .unwrap_or(json!({"malformed": line}))
        })
        .collect()
}

fn document(
    location: &Location,
    counts: &LineCounts,
    limits: TailLimits,
    buffer: usize,
) -> Vec<u8> {
    let head = TailHead::new(None, "claude", "s", location);
    let read_limits = Limits {
        buffer,
        record: MAX_RECORD_BYTES,
    };
    let mut tail =
        RawTail::read(head, location, open(location), counts, limits, read_limits).unwrap();
    let mut document = tail.first.to_vec();
    while let Some(rest) = tail.rest {
        tail = rest.write_piece(Vec::new()).unwrap();
        document.extend_from_slice(&tail.first);
    }
    document
}

fn open(location: &Location) -> Records {
    let converted = ConvertedFiles::new(location.root().path());
    TranscriptFiles::from(location.clone())
        .open(&"s".parse().unwrap(), &converted)
        .unwrap()
}

fn temp_location() -> (tempfile::TempDir, Location) {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::new(
        folder.path().into(),
        crate::ingest::harness::ALL[0].layout(),
    );
    let location = root.locate(&["-shop", "s.jsonl"]).unwrap();
    fs::create_dir(location.path().parent().unwrap()).unwrap();
    (folder, location)
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_tail_is_what_a_naive_reader_sees(steps in prop::collection::vec((action(), 0..20_u64, 200..1500_usize), 1..12)) {
        let (_folder, location) = temp_location();
        let path = location.path();
        let readers = [1, 7, 64, 4096].map(|buffer| (buffer, LineCounts::default()));
        let mut file = File::create(path).unwrap();
        let mut model = Vec::new();
        let mut withheld = Vec::new();
        for (action, records, bytes) in steps {
            let mut unchanged = model.len();
            model.append(&mut withheld);
            match action {
                Action::Append(text) => model.extend(text),
                Action::AppendPartly(mut text, at) => {
                    withheld = text.split_off(at.index(text.len() + 1));
                    model.extend(text);
                }
                Action::TruncateAndAppend(at, text) => {
                    unchanged = at.index(unchanged + 1);
                    model.splice(unchanged.., text);
                }
                Action::Rewrite(text) => (unchanged, model) = (0, text),
                Action::Replace(text) => {
                    (unchanged, model) = (0, text);
                    file = File::create(path.with_extension("new")).unwrap();
                    fs::rename(path.with_extension("new"), path).unwrap();
                }
            }
            file.set_len(unchanged as u64).unwrap();
            io::Seek::seek(&mut file, io::SeekFrom::End(0)).unwrap();
            file.write_all(&model[unchanged..]).unwrap();

            let all = naive_records(&model);
            let wanted = if records == 0 { all.len() } else { all.len().min(records as usize) };
            for (buffer, counts) in &readers {
                for bytes in [None, Some(bytes)] {
                    let json = document(&location, counts, TailLimits { records, bytes }, *buffer);
                    let tail: Value = serde_json::from_slice(&json).unwrap();
                    let entries = tail["entries"].as_array().unwrap();
                    prop_assert_eq!(&tail["totalLines"], all.len());
                    prop_assert_eq!(&tail["truncated"], entries.len() < all.len());
                    prop_assert_eq!(&entries[..], &all[all.len() - entries.len()..]);
                    match bytes {
                        None => prop_assert_eq!(entries.len(), wanted),
                        Some(bytes) => prop_assert!(json.len() <= bytes && entries.len() <= wanted),
                    }
                }
            }
        }
    }
}

#[test]
fn a_file_that_is_rewritten_midway_is_never_spliced() {
    let (_folder, location) = temp_location();
    fs::write(location.path(), "{\"old\":1}\n".repeat(100)).unwrap();
    let head = TailHead::new(None, "claude", "s", &location);
    let limits = TailLimits {
        records: 0,
        bytes: None,
    };
    let read_limits = Limits {
        buffer: 8,
        record: MAX_RECORD_BYTES,
    };
    let tail = RawTail::read(
        head,
        &location,
        open(&location),
        &LineCounts::default(),
        limits,
        read_limits,
    );
    fs::write(location.path(), "{\"new\":1}\n".repeat(200)).unwrap();
    assert!(tail.unwrap().rest.unwrap().write_piece(Vec::new()).is_err());
}
