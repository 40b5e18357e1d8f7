//! Identifies a file that holds one transcript, reading its first record only if the harness asks.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Read},
};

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
) -> io::Result<Vec<Identity>> {
    let failure = Cell::new(None);
    let read = || {
        first_record(file, &to_lines).unwrap_or_else(|cause| {
            failure.set(Some(cause));
            None
        })
    };
    let identity = harness::for_root(file.root()).identify(file, &read);
    failure.take().map_or(Ok(Vec::from_iter(identity)), Err)
}

/// Returns `None` until the file has a complete first record.
fn first_record<R: Read>(
    file: &Location,
    to_lines: impl Fn(OpenFile) -> io::Result<R>,
) -> io::Result<Option<String>> {
    let Some(opened) = file.open_if_available()? else {
        return Ok(None);
    };
    let stat = opened.stat;
    let mut lines = match to_lines(opened) {
        Ok(lines) => BufReader::new(lines.take(Limits::default().record as u64)),
        Err(cause) if cause.raw_os_error().is_some() => return Err(cause),
        Err(_) => return Ok(None),
    };
    let mut line = Vec::new();
    loop {
        line.clear();
        match lines.read_until(b'\n', &mut line) {
            Ok(0) => return Ok(None),
            Ok(_) => {}
            Err(cause) if cause.raw_os_error().is_some() => return Err(cause),
            Err(_) if stat.may_be_half_written() => return Ok(None),
            // A damaged file must still be listed. With no record, the harness goes by its name.
            Err(_) => return Ok(Some(String::new())),
        }
        let text = decode_lossy(&line);
        let record = text.trim_start_matches('\u{feff}').trim();
        if record.is_empty() {
            continue;
        }
        let is_complete = line.ends_with(b"\n")
            || harness::for_root(file.root()).is_record(record, false)
            || !stat.may_be_half_written();
        return Ok(is_complete.then(|| repair_surrogates(record.into()).into_owned()));
    }
}
