//! Presents every way of storing a transcript as the same thing: append-only records, one on each
//! line.
//!
//! [`Source`](definition::Source) has an implementation for each kind of file. Code outside this
//! folder uses [`TranscriptFiles`] and [`Records`], and never learns which kind it is reading.
//!
//! A `database` and a `file_set` change in place. `assembly` turns either into records that only
//! grow, `record_order` lets it do so again after a restart, and `assemblies` keeps the results.

mod assemblies;
mod assembly;
mod companions;
mod compressed_log;
mod connections;
mod converted;
mod database;
mod database_health;
mod definition;
mod document;
mod error;
mod file_set;
mod files;
mod first_record;
mod line_writer;
mod log;
mod record_order;
mod records;

pub(crate) use companions::companions_of;
pub(crate) use converted::ConvertedFiles;
pub(crate) use database::Database;
pub(crate) use error::{FileError, MAX_READ_ATTEMPTS, was_rewritten};
pub(crate) use files::{
    OnConflict, TranscriptFiles, database_at, holds_transcript, is_database, is_successor,
    is_unreadable, transcripts_in,
};
pub(crate) use records::Records;
