//! The security boundary: the only code that opens a harness's files.
//!
//! Keys and credentials lie beside transcripts, so a caller's path is never opened. A [`Root`] is a
//! folder with a [`Layout`], which lists the files that may be read in it. A [`Location`] is a path
//! that the layout allows. Opening one, in `open`, also checks that the file is inside its root at
//! that moment, and `database` does the same for an SQLite file.
//!
//! `glob` finds locations by pattern, [`SessionId`] is an id that is safe to put in a
//! path, and [`FileStat`] tells whether a file has changed. `survey` counts what is not read.

mod database;
mod glob;
mod id;
mod layout;
mod location;
mod open;
mod root;
mod stat;
mod survey;

pub(crate) use database::{Locking, database_of_log, describe_database_error};
pub(crate) use id::SessionId;
pub(crate) use layout::{Layout, PathRole};
pub(crate) use location::Location;
pub(crate) use open::{OpenError, OpenFile};
pub(crate) use root::Root;
pub(crate) use stat::Assembled;
pub(crate) use stat::FileStat;
