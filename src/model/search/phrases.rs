//! Parses the words of a search into phrases.

use std::str::FromStr;

use super::split_terms;
use crate::support::error::{Code, Error};

const MAX_QUERY_BYTES: usize = 1024;

/// The phrases that an entry must all contain to match a search.
///
/// A phrase is a run of terms that must be next to each other. Each part in quotation marks is a
/// phrase, and so is each other word: `main.rs` is the term `main` followed by the term `rs`.
#[derive(Clone, Debug)]
pub(crate) struct Phrases {
    /// The words as the caller typed them.
    pub text: String,
    /// The phrases, each in the form that [`split_terms`] returns, without repeats.
    pub each: Vec<String>,
}

impl FromStr for Phrases {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_QUERY_BYTES {
            let message = format!("A query is at most {MAX_QUERY_BYTES} bytes.");
            return Err(Code::BadRequest.with(message));
        }
        let parts: Vec<_> = text.split(['"', '“', '”']).collect();
        let mut phrases = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            // Every second part is between quotation marks, unless the closing one is missing.
            let is_quoted = index % 2 == 1 && index + 1 < parts.len();
            if is_quoted {
                phrases.push(split_terms(part));
            } else {
                phrases.extend(part.split_whitespace().map(split_terms));
            }
        }
        phrases.retain(|phrase| !phrase.is_empty());
        phrases.sort_unstable();
        phrases.dedup();
        Ok(Self {
            text: text.into(),
            each: phrases,
        })
    }
}
