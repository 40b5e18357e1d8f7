//! The files that make up one transcript, each read through the source for its kind.

use std::{io, ops::Deref, sync::Arc};

use super::{
    compressed_log::CompressedLog, converted::ConvertedFiles, database::Database,
    definition::Source, file_set::FileSet, log::Log, records::Records,
};
use crate::ingest::{
    harness::{self, FileFormat, Identity, Segment},
    roots::{FileStat, Location, OpenError, PathRole, SessionId},
};

/// Lists the transcripts that a file holds. It is empty if they cannot be identified yet.
pub(crate) fn transcripts_in(file: &Location) -> io::Result<Vec<Identity>> {
    with_source(file, |source| source.transcripts(file))
}

pub(crate) fn holds_transcript(file: &Location, id: &SessionId) -> io::Result<bool> {
    with_source(file, |source| source.holds(file, id))
}

/// Returns whether a transcript's file, or a folder, may exist but cannot be read.
pub(crate) fn is_unreadable(location: &Location) -> bool {
    match location.role() {
        PathRole::Transcript => with_source(location, |source| source.is_unreadable(location)),
        _ => location.fails_to_open(),
    }
}

pub(crate) fn is_database(file: &Location) -> bool {
    matches!(segment_of(file).format, FileFormat::Database(_))
}

/// Returns the database that this file is, if it is one.
pub(crate) fn database_at(file: &Location) -> Option<Database> {
    match segment_of(file).format {
        FileFormat::Database(format) => Some(Database::new(file, format)),
        _ => None,
    }
}

fn with_source<T>(file: &Location, action: impl FnOnce(&dyn Source) -> T) -> T {
    match segment_of(file).format {
        FileFormat::Log => action(&Log),
        FileFormat::CompressedLog => action(&CompressedLog),
        FileFormat::Document(format) => action(format),
        FileFormat::FileSet(format) => action(&FileSet(format)),
        FileFormat::Database(format) => action(&Database::new(file, format)),
    }
}

fn segment_of(file: &Location) -> Segment<'_> {
    let segments = harness::for_root(file.root()).features().file_formats;
    segments
        .map(|segments| segments.segment(file))
        .unwrap_or_default()
}

/// A transcript's files, in the order in which they are read. Clones share the list.
#[derive(Clone)]
pub(crate) struct TranscriptFiles(Arc<[Location]>);

/// Which file to keep when two hold the same segment of a transcript.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnConflict {
    KeepExisting,
    Replace,
}

impl TranscriptFiles {
    /// Adds a file in its place, and returns whether it was accepted.
    pub fn add(&mut self, file: Location, on_conflict: OnConflict) -> bool {
        let mut files = self.to_vec();
        match files.binary_search_by_key(&segment_of(&file).name, |known| segment_of(known).name) {
            Ok(index) if on_conflict == OnConflict::Replace => files[index] = file,
            Err(index) if files.iter().all(|known| is_same_installation(known, &file)) => {
                files.insert(index, file)
            }
            _ => return false,
        }
        self.0 = files.into();
        true
    }

    /// Returns a value that changes whenever the records may have, or `None` if a file is gone.
    pub fn stat(&self, transcript: &SessionId) -> Option<FileStat> {
        self.iter()
            .map(|file| with_source(file, |source| source.stat(file, transcript)))
            .reduce(|combined, next| Some(combined?.followed_by(next?)))?
    }

    pub fn open(
        &self,
        transcript: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError> {
        let open = |file| with_source(file, |source| source.open(file, transcript, converted));
        let (first, rest) = self.split_first().ok_or(OpenError::Missing)?;
        let mut records = open(first)?;
        for file in rest {
            records = records
                .followed_by(open(file)?)
                .map_err(OpenError::Unreadable)?;
        }
        Ok(records)
    }
}

/// Returns whether `log` took over from `document`. A harness that moves from documents to logs
/// writes the log under the same name, and leaves the document behind.
pub(crate) fn is_successor(log: &Location, document: &Location) -> bool {
    let is_document = |file| matches!(segment_of(file).format, FileFormat::Document(_));
    !is_document(log)
        && is_document(document)
        && log.path().with_extension("") == document.path().with_extension("")
}

/// A root and its archive share a parent folder. Files from elsewhere never join one transcript.
fn is_same_installation(a: &Location, b: &Location) -> bool {
    a.root().path().parent() == b.root().path().parent()
}

impl Deref for TranscriptFiles {
    type Target = [Location];

    fn deref(&self) -> &[Location] {
        &self.0
    }
}

/// The files must already be in order.
impl FromIterator<Location> for TranscriptFiles {
    fn from_iter<I: IntoIterator<Item = Location>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

impl From<Location> for TranscriptFiles {
    fn from(file: Location) -> Self {
        Self([file].into())
    }
}
