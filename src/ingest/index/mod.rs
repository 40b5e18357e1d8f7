//! The index of one transcript: where each entry's record lies, and the facts for its summary.
//!
//! An index holds almost no text. It has a small [`IndexHeader`], which a node keeps in memory,
//! and large [`IndexTables`], which are loaded only while the transcript is in use.
//!
//! [`IndexHeader::extend`], in `header`, adds a file's new bytes to an index in three steps:
//!
//! 1. `scan` splits the bytes into lines, and `outline` reduces each record to what the index
//!    needs. `parser` calls the harness to parse a record.
//! 2. `fold` takes the outlines in order, drops repeats and numbers the entries. `positions` tells
//!    it which records it has seen, `history` which are copies, and `call_links` which belong to one
//!    call. `fold_facts` then updates `tables` and `summary_facts`, with help from `tokens`, `ledger`,
//!    `inline_subagents` and `workflows`. `steps` and `edited_files` note what a review needs.
//! 3. The few entries whose text a summary shows are read again, for `quote`, `blocker` and
//!    `awaited`.
//!
//! `render` later builds a whole entry by reading its record again. `fingerprint` tells whether a
//! file still holds the bytes that were indexed, and `checkpoint` saves indexes across restarts.
//! `conversation` compares two files that hold the same transcript, and `matching` speeds up a
//! search for a regular expression.
//!
//! Throughout, `n` is an entry's number in its transcript, counted from 0. A *part* is a piece of
//! a record that becomes one entry, unless it repeats an earlier part.

mod awaited;
mod blocker;
mod call_links;
mod checkpoint;
mod conversation;
mod edited_files;
mod fingerprint;
mod fold;
mod fold_facts;
mod header;
mod history;
mod inline_subagents;
mod ledger;
mod matching;
mod outline;
mod parser;
mod positions;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod quote;
mod recent;
mod render;
mod scan;
mod steps;
#[cfg(any(test, fuzzing))]
pub(crate) mod store_properties;
mod summary_facts;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;
mod workflows;

pub(crate) use awaited::OpenCall;
pub(crate) use checkpoint::{Checkpoints, LastLocation};
pub(crate) use conversation::Conversation;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use header::{Continuity, IndexHeader};
pub(crate) use ledger::UsageLedger;
pub(crate) use matching::RecordFilter;
pub(crate) use parser::RecordParser;
pub(crate) use quote::LINE_CHARACTERS;
pub(crate) use render::{RenderedEntry, Renderer, holds_large_record};
pub(crate) use summary_facts::SummaryFacts;
pub(crate) use tables::IndexTables;
