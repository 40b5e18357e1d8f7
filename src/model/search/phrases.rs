//! Parses the words of a search into phrases.

use super::split_terms;

/// The phrases that an entry must all contain to match a search.
///
/// A phrase is a run of terms that must be next to each other. Each part in quotation marks is a
/// phrase, and so is each other word: `main.rs` is the term `main` followed by the term `rs`.
#[derive(Clone, Debug)]
pub(crate) struct Phrases {
    /// The phrases, each in the form that [`split_terms`] returns, without repeats.
    pub each: Vec<String>,
    /// Whether the last term of each phrase need only be the start of a term.
    pub are_prefixes: bool,
}

impl Phrases {
    pub fn new(text: &str) -> Self {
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
        Self {
            each: phrases,
            are_prefixes: false,
        }
    }
}
