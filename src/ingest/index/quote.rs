//! The one-line extracts from entries that a summary shows.

use serde::{Deserialize, Serialize};

use crate::model::one_line;

/// The maximum length of a line of text in a summary, such as a title or a branch name.
pub(crate) const LINE_CHARACTERS: usize = 200;

/// The start of an entry's content, on one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Quote {
    /// The entry that is quoted. It is kept so that the same entry is not read twice.
    pub n: u64,
    text: Box<str>,
}

impl Quote {
    pub fn new(n: u64, content: &str) -> Self {
        Self {
            n,
            text: one_line(content, LINE_CHARACTERS).into(),
        }
    }

    /// Returns the text, unless it is empty.
    pub fn text(&self) -> Option<String> {
        (!self.text.is_empty()).then(|| self.text.to_string())
    }
}
