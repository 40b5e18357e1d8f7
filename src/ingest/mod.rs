//! Turns the bytes that a harness wrote into numbered entries.
//!
//! `roots` opens files, `jsonl` splits lines, `harness` interprets one record, and `index` numbers
//! the entries.

pub(crate) mod harness;
pub(crate) mod index;
pub(crate) mod jsonl;
pub(crate) mod roots;
