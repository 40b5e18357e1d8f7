mod bearer;
mod hardship;
mod lines;
mod machine;
mod postgres;
mod relay;
mod service;
mod transcript;
mod upstream;

use std::time::{Duration, Instant};

pub use bearer::Bearer;
pub use lines::{Events, Running};
pub use machine::{Machine, copy, fixture, one_line_failure, stdout};
pub use postgres::Postgres;
pub use relay::ForgetfulRelay;
pub use serde_json::{Value, json};
pub use service::{Reply, Service};
pub use transcript::Transcript;
pub use upstream::Upstream;

pub const CWD: &str = "/home/dev/shop";
pub const REF: &str = "github:octo/shop#35";

pub const FEED: &str = "/workspaces/shop/transcript";

/// Long enough that only a hang reaches it.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn numbered(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|n| format!("prompt {n}")).collect()
}

/// The id of a recorded scenario.
pub fn scenario(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// One field of each object in an array.
pub fn each(array: &Value, pointer: &str) -> Vec<Value> {
    let items = array
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {array}"));
    items
        .iter()
        .map(|item| item.pointer(pointer).cloned().unwrap_or_default())
        .collect()
}

/// The `content` of each entry in a page, or in an array of them.
pub fn contents(entries: &Value) -> Vec<Value> {
    each(entries.get("lines").unwrap_or(entries), "/content")
}

/// Says that a test was skipped, where the test runner does not hide it. CI skips nothing.
pub fn skip(why: &str) {
    assert!(
        std::env::var_os("LOGGIA_TEST_EVERYTHING").is_none(),
        "{why}"
    );
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {why}\n").as_bytes(),
    );
}

/// A port for a server that must be found again after a restart. It is below those that port 0 picks from.
pub fn free_port() -> u16 {
    static TRIED: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    let next = || {
        10_000
            + ((std::process::id() * 50 + TRIED.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
                % 20_000) as u16
    };
    std::iter::repeat_with(next)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// Runs a test on SQLite, and on PostgreSQL if that is installed.
pub fn on_both_databases(test: impl Fn(&Machine)) {
    test(&Machine::new());
    if let Some(postgres) = Postgres::start() {
        test(&Machine::on(&postgres));
    }
}
