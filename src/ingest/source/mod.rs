//! Presents every way of storing a transcript as the same thing: append-only records, one on each
//! line.
//!
//! [`Source`](definition::Source) has an implementation for each kind of file. Code outside this
//! folder uses [`TranscriptFiles`] and [`Records`], and never learns which kind it is reading.

mod compressed_log;
mod converted;
mod definition;
mod document;
mod error;
mod files;
mod first_record;
mod log;
mod records;

pub(crate) use converted::ConvertedFiles;
pub(crate) use error::{FileError, MAX_READ_ATTEMPTS, was_rewritten};
pub(crate) use files::{OnConflict, TranscriptFiles, is_successor, transcripts_in};
pub(crate) use records::Records;
