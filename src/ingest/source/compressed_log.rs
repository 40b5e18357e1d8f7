//! A log that was compressed with Zstandard. It is decompressed into a temporary file.

use std::{
    fs::File,
    io::{self, Read, Write},
};

use super::{
    converted::ConvertedFiles, definition::Source, first_record::identify_by_first_record,
    records::Records,
};
use crate::ingest::{
    harness::Identity,
    jsonl::Limits,
    roots::{Location, OpenError, OpenFile, SessionId},
};

/// A file may expand to this many times its size, so that a small one cannot fill the disk.
const MAX_EXPANSION: u64 = 1000;
/// Any file may expand to this many bytes, however small it is.
const ALWAYS_ALLOWED_BYTES: u64 = 1 << 30;

pub(super) struct CompressedLog;

impl Source for CompressedLog {
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>> {
        identify_by_first_record(file, |opened| zstd::Decoder::new(opened.file))
    }

    fn open(
        &self,
        file: &Location,
        transcript: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        converted.open(file, transcript, |opened, out| {
            decompress(opened, out).map(|()| None)
        })
    }
}

/// Writes the decompressed text to `out`.
///
/// If the file is damaged, what could be read is followed by a line that gives the cause. That line
/// is not JSON, so it becomes a `damaged` entry.
fn decompress(opened: &OpenFile, out: &mut File) -> io::Result<()> {
    let limit = opened
        .stat
        .len
        .saturating_mul(MAX_EXPANSION)
        .max(ALWAYS_ALLOWED_BYTES);
    let mut text = zstd::Decoder::new(&opened.file)?.take(limit);
    let mut buffer = vec![0; Limits::default().buffer];
    loop {
        match text.read(&mut buffer) {
            Ok(0) if text.limit() == 0 => {
                return writeln!(
                    out,
                    "\nThe file unpacks to over {limit} bytes, and the rest is not read"
                );
            }
            Ok(0) => return Ok(()),
            Ok(len) => out.write_all(&buffer[..len])?,
            // A failed read, or a file that is still being written, may succeed on a later try.
            Err(cause) if cause.raw_os_error().is_some() || opened.stat.may_be_half_written() => {
                return Err(cause);
            }
            Err(cause) => {
                return writeln!(out, "\nThe rest of the file cannot be unpacked: {cause}");
            }
        }
    }
}
