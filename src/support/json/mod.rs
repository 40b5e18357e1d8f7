//! Helpers for JSON text that may be malformed, deeply nested or very large.
//!
//! `strict` repairs text so that any client can parse it, `tree` parses it in bounded memory, and
//! `unknown` keeps the fields and values that a newer version of loggia wrote.

mod strict;
mod tree;
mod unknown;

pub(crate) use strict::{
    MAX_DEPTH, closing_quote, decode_lossy, limit_depth, repair_surrogates, to_embeddable,
};
pub(crate) use tree::{MAX_VALUES, parse_bounded};
pub(crate) use unknown::{MaybeKnown, UnknownFieldCollector, UnknownFields, keep_unknown_fields};
