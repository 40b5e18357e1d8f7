//! One JSON value that its harness rewrites whole. It is converted to lines in a temporary file.

use std::io::{self, Write};

use super::{
    converted::ConvertedFiles, definition::Source, first_record::identify_by_first_record,
    records::Records,
};
use crate::{
    ingest::{
        harness::{DocumentFormat, Identity},
        jsonl::Limits,
        roots::{Location, OpenError, OpenFile, SessionId},
    },
    support::json::repair_surrogates,
};

impl Source for DocumentFormat {
    fn transcripts(&self, file: &Location) -> Vec<Identity> {
        identify_by_first_record(file, |opened| {
            read_as_lines(self, &opened).map(io::Cursor::new)
        })
    }

    fn open(
        &self,
        file: &Location,
        transcript: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        converted.open(file, transcript, |opened, out| {
            out.write_all(read_as_lines(self, opened)?.as_bytes())
        })
    }
}

fn read_as_lines(format: &DocumentFormat, opened: &OpenFile) -> io::Result<String> {
    let text = opened.read_text(Limits::default().record as u64)?;
    match (format.to_lines)(&repair_surrogates(text.as_str().into())) {
        Some(lines) => Ok(lines),
        None if opened.stat.may_be_half_written() => Err(io::Error::other("it is being rewritten")),
        // The document is damaged. Joined into one line, its whole messages can still be salvaged.
        None => Ok(text.replace(['\r', '\n'], " ") + "\n"),
    }
}
