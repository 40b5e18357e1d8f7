//! Turns the bytes that a harness wrote into numbered entries.
//!
//! `roots` opens files, and `source` presents each kind of file as lines of records. `jsonl` splits
//! those lines, `harness` interprets one record at a time, and `index` numbers the entries.

pub(crate) mod harness;
pub(crate) mod index;
pub(crate) mod jsonl;
pub(crate) mod roots;
pub(crate) mod source;
