//! A tool's output that the harness saved in a side file, leaving only a preview in its record.

use super::Reader;
use crate::support::*;

/// In the recorded session, entry 2 is an output of 5,000 lines. Its preview lacks the last one.
const SESSION: u32 = 4;
const LAST_LINE: &str = "order line 5000";

/// A node serves a side file with the uncut entry, and its pages have only the preview.
/// An archive has no side files, so it stores their text in the entry.
pub fn side_files_are_served_with_their_entry(reader: Reader) {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    let deployment = reader.start(&machine);
    let id = scenario(SESSION);
    let has_last_line = |entry: &Value| entry["content"].as_str().unwrap().contains(LAST_LINE);
    assert!(has_last_line(&deployment.get_in(&id, "lines/2").ok()));

    let in_page = &deployment.page(&id, "since=2&limit=1")["lines"][0];
    assert_eq!(has_last_line(in_page), !reader.has_files());
    assert_eq!(in_page["cut"].is_u64(), reader.has_files());

    let words = LAST_LINE.replace(' ', "+");
    for query in [format!("%22{words}%22"), format!("{words}%5Cb&match=regex")] {
        let hits = deployment.search(&query);
        assert_eq!(each(&hits, "/session"), [&*id], "{query}");
        assert_eq!(hits[0]["n"], 2);
    }
}
