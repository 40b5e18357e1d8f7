//! Reads files that have one JSON record on each line.
//!
//! This folder knows nothing of harnesses and opens no files: it reads through [`ReadAt`].
//! `lines` reads lines forwards, `tail` finds the last ones, and `count` counts them. `salvage`
//! recovers records from a damaged line, and `strict_json` writes a line out as valid JSON. `edges`
//! and `digest` hash a file, to tell whether it was rewritten rather than appended to.

mod count;
mod digest;
mod edges;
mod limits;
mod lines;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod read_at;
mod salvage;
mod strict_json;
mod tail;
mod text;

pub(crate) use count::LineCount;
pub(crate) use digest::{DigestingReader, digest};
pub(crate) use edges::EdgeHash;
pub(crate) use limits::{EXCERPT_BYTES, Limits};
pub(crate) use lines::{Line, Lines, next_line_start};
pub(crate) use read_at::ReadAt;
pub(crate) use salvage::{Piece, salvage};
pub(crate) use strict_json::write_record;
pub(crate) use tail::start_of_last_lines;
use text::is_blank;
pub(crate) use text::text_start;
