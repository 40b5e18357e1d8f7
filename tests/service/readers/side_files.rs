//! A tool's output that the harness saved in a side file, leaving only a preview in its record.

use super::Reader;
use crate::support::*;

/// In the recorded session, entry 2 is an output of 5,000 lines. Its preview lacks the last one.
const SESSION: u32 = 4;
const LAST_LINE: &str = "order line 5000";

fn machine_with_a_side_file() -> Machine {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    machine
}

/// A page's `content` depends only on the records. The side file is served with the uncut entry.
pub fn pages_show_only_the_preview_of_a_side_file(reader: Reader) {
    let machine = machine_with_a_side_file();
    let deployment = reader.start(&machine);
    let id = scenario(SESSION);
    let has_last_line = |entry: &Value| entry["content"].as_str().unwrap().contains(LAST_LINE);
    assert!(has_last_line(&deployment.get_in(&id, "lines/2").ok()));

    let in_page = &deployment.page(&id, "since=2&limit=1")["lines"][0];
    assert!(
        !has_last_line(in_page),
        "the page holds the whole side file"
    );
    assert!(in_page["cut"].is_u64());
}

pub fn search_covers_the_text_of_a_side_file(reader: Reader) {
    let machine = machine_with_a_side_file();
    let deployment = reader.start(&machine);
    let hits = deployment.search(&format!("%22{}%22", LAST_LINE.replace(' ', "+")));
    assert_eq!(each(&hits, "/session"), [scenario(SESSION)]);
    assert_eq!(hits[0]["n"], 2);
}
