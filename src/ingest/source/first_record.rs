//! Identifies a file that holds one transcript, reading its first record only if the harness asks.

use std::io::{self, BufRead, BufReader, Read};

use crate::{
    ingest::{
        harness::{self, Identity},
        jsonl::Limits,
        roots::{Location, OpenFile},
    },
    support::json::{decode_lossy, repair_surrogates},
};

/// `to_lines` turns the open file into a stream of lines.
pub(super) fn identify_by_first_record<R: Read>(
    file: &Location,
    to_lines: impl Fn(OpenFile) -> io::Result<R>,
) -> Vec<Identity> {
    let identity = harness::for_root(file.root()).identify(file, &|| first_record(file, &to_lines));
    identity.into_iter().collect()
}

/// Returns `None` until the file has a complete first record.
fn first_record<R: Read>(
    file: &Location,
    to_lines: impl Fn(OpenFile) -> io::Result<R>,
) -> Option<String> {
    let opened = file.open().ok()?;
    let stat = opened.stat;
    let mut lines = BufReader::new(to_lines(opened).ok()?.take(Limits::default().record as u64));
    let mut line = Vec::new();
    loop {
        line.clear();
        match lines.read_until(b'\n', &mut line) {
            Ok(0) => return None,
            Ok(_) => {}
            Err(_) if stat.may_be_half_written() => return None,
            // A damaged file must still be listed. With no record, the harness goes by its name.
            Err(_) => return Some(String::new()),
        }
        let text = decode_lossy(&line);
        let record = text.trim_start_matches('\u{feff}').trim();
        if record.is_empty() {
            continue;
        }
        let is_complete = line.ends_with(b"\n")
            || harness::for_root(file.root()).is_record(record, false)
            || !stat.may_be_half_written();
        return is_complete.then(|| repair_surrogates(record.into()).into_owned());
    }
}
