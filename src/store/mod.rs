//! The data that loggia itself stores, in its data folder or in PostgreSQL.
//!
//! `db` hides the differences between SQLite and PostgreSQL. On top of it, `audit` keeps the event
//! log, `access` keeps workspaces and tokens, `search` keeps the full-text index, and `archive`
//! keeps copies of transcripts. `data_dir` manages the files in the data folder.

pub(crate) mod access;
pub(crate) mod archive;
pub(crate) mod audit;
pub(crate) mod data_dir;
pub(crate) mod db;
pub(crate) mod search;
