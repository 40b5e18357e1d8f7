//! The data that loggia itself stores, in its data folder or in PostgreSQL.

pub(crate) mod access;
pub(crate) mod archive;
pub(crate) mod audit;
pub(crate) mod data_dir;
pub(crate) mod db;
pub(crate) mod search;
