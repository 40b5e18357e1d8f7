//! Helpers for JSON text that may be malformed, deeply nested or very large.

mod strict;
mod tree;

pub(crate) use strict::{MAX_DEPTH, closing_quote, embeddable, flatten, mend_surrogates, to_text};
pub(crate) use tree::{MOST_VALUES, tree};
