//! Fuzzes what `SUBJECT` names: `lines`, `salvage`, `hooks`, `patches`, a runtime, or a runtime and
//! then `-store`. `run.sh` starts it.
//!
//! It compiles loggia's own modules, so the library need make nothing public.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "it uses only a part of each module"
)]

#[path = "../src/ingest/mod.rs"]
mod ingest;
#[path = "../src/model/mod.rs"]
mod model;
#[path = "../src/support/mod.rs"]
mod support;

use std::sync::LazyLock;

use ingest::{harness, index, index::store_properties::Recordings, jsonl};

static SUBJECT: LazyLock<String> =
    LazyLock::new(|| std::env::var("SUBJECT").expect("SUBJECT is set"));

thread_local! {
    static STORE: Option<Recordings> = SUBJECT.strip_suffix("-store").map(|runtime| {
        let harness = harness::for_runtime(runtime).expect("SUBJECT starts with a runtime");
        Recordings::load(harness, "tests/fixtures".as_ref())
    });
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match (SUBJECT.as_str(), bytes) {
        ("lines", [buffer, record, file @ ..]) => {
            let limits = jsonl::Limits {
                buffer: usize::from(*buffer) + 8,
                record: usize::from(*record) * 8 + 1,
            };
            jsonl::properties::line_readers_agree(file, limits);
        }
        ("lines", _) => {}
        ("salvage", _) => bytes
            .split(|&byte| byte == b'\n')
            .for_each(jsonl::properties::salvage_loses_nothing),
        ("hooks", _) => harness::properties::reports_are_read_safely(bytes),
        ("patches", _) => {
            harness::properties::patches_agree_with_their_counts(&String::from_utf8_lossy(bytes))
        }
        (subject, _) if subject.ends_with("-store") => {
            STORE.with(|store| store.iter().for_each(|store| store.check_damage(bytes)))
        }
        (runtime, _) => {
            let harness = harness::for_runtime(runtime).expect("SUBJECT is one that run.sh names");
            index::properties::chunking_does_not_change_entries(harness, bytes);
        }
    }
});
