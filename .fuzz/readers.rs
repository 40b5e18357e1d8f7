//! Fuzzes what `SUBJECT` names: `lines`, `salvage` or a runtime. `run.sh` starts it.
//!
//! It compiles loggia's own modules, so the library need make nothing public.

#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "it uses only a part of each module"
)]

#[path = "../src/error.rs"]
mod error;
#[path = "../src/harness/mod.rs"]
mod harness;
#[path = "../src/jsonl/mod.rs"]
mod jsonl;
#[path = "../src/node"]
mod node {
    pub mod index;
}
#[path = "../src/random.rs"]
mod random;
#[path = "../src/roots/mod.rs"]
mod roots;
#[path = "../src/time.rs"]
mod time;
#[path = "../src/transcript/mod.rs"]
mod transcript;

use std::sync::LazyLock;

static SUBJECT: LazyLock<String> =
    LazyLock::new(|| std::env::var("SUBJECT").expect("SUBJECT is set"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match (SUBJECT.as_str(), bytes) {
        ("lines", [buffer, record, file @ ..]) => {
            let limits = jsonl::Limits {
                buffer: usize::from(*buffer) + 8,
                record: usize::from(*record) * 8 + 1,
            };
            jsonl::properties::lines_are_split_alike(file, limits);
        }
        ("lines", _) => {}
        ("salvage", _) => bytes
            .split(|&byte| byte == b'\n')
            .for_each(jsonl::properties::salvage_loses_nothing),
        (runtime, _) => {
            let harness =
                harness::reading(runtime).expect("SUBJECT is lines, salvage or a runtime");
            node::index::properties::reads_alike_in_pieces(harness, bytes);
        }
    }
});
