//! A file with one record on each line. It is read in place.

use std::io;

use super::{
    companions::with_companions, converted::ConvertedFiles, definition::Source,
    first_record::identify_by_first_record, records::Records,
};
use crate::ingest::{
    harness::Identity,
    roots::{FileStat, Location, OpenError, SessionId},
};

pub(super) struct Log;

impl Source for Log {
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>> {
        identify_by_first_record(file, |opened| Ok(opened.file))
    }

    fn stat(&self, file: &Location, _: &SessionId) -> Option<FileStat> {
        Some(with_companions(file.stat()?, file))
    }

    fn open(
        &self,
        file: &Location,
        _: &SessionId,
        _: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        let opened = file.open()?;
        Ok(Records::new(
            opened.file.into(),
            with_companions(opened.stat, file),
        ))
    }
}
