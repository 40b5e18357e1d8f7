//! One JSON value that its harness rewrites whole. It is converted to lines in a temporary file.

use std::io::{self, Write};

use super::{
    converted::ConvertedFiles, definition::Source, first_record::identify_by_first_record,
    records::Records,
};
use crate::{
    ingest::{
        harness::{ConvertedDocument, DocumentFormat, Identity, Labels},
        jsonl::Limits,
        roots::{Location, OpenError, OpenFile, SessionId},
    },
    support::json::repair_surrogates,
};

impl Source for DocumentFormat {
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>> {
        identify_by_first_record(file, |opened| {
            convert(self, &opened).map(|document| io::Cursor::new(document.lines))
        })
    }

    fn open(
        &self,
        file: &Location,
        transcript: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        converted.open(file, transcript, |opened, out| {
            let document = convert(self, opened)?;
            out.write_all(document.lines.as_bytes())?;
            Ok(Some(document.labels))
        })
    }
}

fn convert(format: &DocumentFormat, opened: &OpenFile) -> io::Result<ConvertedDocument> {
    let text = opened.read_text(Limits::default().record as u64)?;
    match (format.convert)(&repair_surrogates(text.as_str().into())) {
        Some(document) => Ok(document),
        None if opened.stat.may_be_half_written() => Err(io::Error::other("it is being rewritten")),
        // The document is damaged. Joined into one line, its whole messages can still be salvaged.
        None => Ok(ConvertedDocument {
            lines: text.replace(['\r', '\n'], " ") + "\n",
            labels: Labels::default(),
        }),
    }
}
