//! Helpers that all the tests share.
//!
//! A test makes a `Machine`, writes a `Transcript` on it, starts a `Service` there, and sends
//! requests to that, either with no token or through a `Bearer`.

mod background;
mod bearer;
mod download;
mod events;
mod hooks;
mod line_reader;
mod log;
mod lossy_proxy;
mod machine;
mod pgbouncer;
mod postgres;
mod process;
mod receiver;
mod resource_limits;
mod service;
mod store;
mod system;
mod transcript;
mod upstream;

use std::{
    io::Write,
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant},
};

pub use background::BackgroundMachine;
pub use bearer::{Bearer, search_hits};
pub use download::Download;
pub use events::Events;
pub use hooks::hook_payload;
pub use log::{CheckedOutput, Log};
pub use lossy_proxy::LossyProxy;
pub use machine::{Machine, copy, fixture, one_line_failure, stdout};
pub use pgbouncer::PgBouncer;
pub use postgres::Postgres;
pub use process::Process;
pub use receiver::Receiver;
pub use serde_json::{Value, json};
pub use service::{Reply, Service};
pub use store::Store;
pub use system::{symlink, write_at};
pub use transcript::Transcript;
pub use upstream::Upstream;

/// The working directory of most test transcripts, and of the recorded ones.
pub const CWD: &str = "/home/dev/shop";
/// The work item that tests register sessions to.
pub const REF: &str = "github:octo/shop#35";

/// The routes of the workspace `shop`, which most tests of workspaces use.
pub const SHOP: &str = "/workspaces/shop";
/// The feed of the workspace `shop`.
pub const FEED: &str = "/workspaces/shop/transcript";

/// How long a test waits for anything. It is long enough that only a hang reaches it.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// For a transcript that starts as an empty file.
pub const NO_PROMPTS: &[&str] = &[];

/// Calls `check` until it returns a value. The test fails if that takes longer than `TIMEOUT`.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(
            Instant::now() < deadline,
            "timed out waiting for a condition"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Calls `condition` until it is true. The test fails if that takes longer than `TIMEOUT`.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    eventually(|| condition().then_some(()));
}

/// The path of a transcript's pages in the workspace `shop`, ready for a query to be added.
pub fn shop_lines(id: &str) -> String {
    format!("{SHOP}/transcripts/{id}/lines?")
}

/// The texts `prompt 0`, `prompt 1` and so on.
pub fn numbered(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|n| format!("prompt {n}")).collect()
}

/// The id of a numbered session in the Claude Code fixtures.
pub fn scenario(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// The value at a JSON pointer in each item of an array, or null where there is none.
pub fn each(array: &Value, pointer: &str) -> Vec<Value> {
    let items = array
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {array}"));
    items
        .iter()
        .map(|item| item.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

/// Checks that `actual` has each field of the object `expected`. A null there means "absent".
#[track_caller]
pub fn assert_fields(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert!(
            actual[name] == *value,
            "`{name}` should be {value} in {actual}"
        );
    }
}

/// The `content` of each entry in a page, or in an array of them.
pub fn contents(entries: &Value) -> Vec<Value> {
    each(entries.get("lines").unwrap_or(entries), "/content")
}

/// Reports that a test was skipped. In CI, which sets `LOGGIA_TEST_EVERYTHING`, it fails instead.
pub fn skip(why: &str) {
    assert!(
        std::env::var_os("LOGGIA_TEST_EVERYTHING").is_none(),
        "{why}"
    );
    // The test runner would hide the output of `eprintln!`.
    let line = format!("skipped: {why}\n");
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// Finds a program on the `PATH` or in `/usr/sbin`. If it is missing, this reports that the test is
/// skipped and returns `None`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders
        .map(|folder| folder.join(name))
        .find(|program| program.exists());
    if found.is_none() {
        skip(&format!(
            "{}, since {name} is not installed",
            std::thread::current().name().unwrap()
        ));
    }
    found
}

/// Waits until a server that the test has started accepts connections.
pub fn wait_until_listening(port: u16) {
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
}

/// A port for a server that must have the same address after a restart. It is below the range
/// that port 0 picks from, so no other test's server takes it in between.
pub fn free_port() -> u16 {
    static ATTEMPTS: AtomicU32 = AtomicU32::new(0);
    loop {
        // The process id keeps two runs of the tests from trying the same ports.
        let offset = std::process::id() * 50 + ATTEMPTS.fetch_add(1, Ordering::Relaxed);
        let port = 10_000 + (offset % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

/// Runs a test on SQLite, and on PostgreSQL if that is installed.
pub fn on_both_databases(test: impl Fn(&Machine)) {
    test(&Machine::new());
    if let Some(postgres) = Postgres::start() {
        test(&Machine::with_postgres(&postgres));
    }
}
