//! A session that lies in one or more files whose items change in place.

use std::io;

use super::{
    companions::with_companions, converted::ConvertedFiles, definition::Source, records::Records,
};
use crate::{
    ingest::{
        harness::{Cursor, FileSetFormat, Identity, RecordSink},
        roots::{FileStat, Location, OpenError, SessionId},
    },
    support::time::Time,
};

pub(super) struct FileSet(pub &'static dyn FileSetFormat);

impl Source for FileSet {
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>> {
        match self.0.identify(file) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => Ok(Vec::new()),
            identity => identity.map(Vec::from_iter),
        }
    }

    fn stat(&self, file: &Location, _: &SessionId) -> Option<FileStat> {
        // A harness that renames a new file over the old one has not replaced the session.
        Some(with_companions(file.stat()?.without_identity(), file))
    }

    fn open(
        &self,
        file: &Location,
        id: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        converted.assemblies.open(file, id, |slot| {
            let now = Time::now();
            let stat = with_companions(file.open()?.stat.without_identity(), file);
            let read = |from: &Cursor, sink: &mut dyn RecordSink| self.0.read(file, from, sink);
            slot.update(stat, now, &read).map_err(OpenError::Unreadable)
        })
    }
}
