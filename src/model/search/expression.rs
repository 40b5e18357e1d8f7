//! A regular expression that a caller searches for.

use std::{str::FromStr, sync::Arc, time::Instant};

use regex::Regex;
use regex_syntax::hir::{Hir, HirKind};

use super::{
    literals::required_words,
    snippet::{Snippet, snippet_around},
};
use crate::support::error::{Code, Error};

/// At worst, the time to search a text grows with this length as well as with the text's.
const MAX_EXPANDED_LENGTH: u64 = 1024;

/// Its copies share the compiled expressions, and with them the states that searching has cached.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    regex: Arc<Regex>,
    /// Every match has one of these words in it, in some case. It is empty if no such words exist.
    words: Vec<String>,
    /// Finds any of `words`.
    word_finder: Option<Arc<regex::bytes::Regex>>,
    /// From this time on, it matches nothing.
    deadline: Option<Instant>,
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let regex = Regex::new(text).map_err(|error| {
            // The library's report draws the expression on several lines, and ends with the cause.
            let report = error.to_string();
            let cause = report.lines().last().unwrap_or_default();
            let cause = cause.trim_start_matches("error: ").trim_end_matches('.');
            Code::BadRequest.with(format!("This is not a valid regular expression: {cause}."))
        })?;
        let syntax = regex_syntax::parse(text).ok();
        if syntax.as_ref().map(expanded_length) > Some(MAX_EXPANDED_LENGTH) {
            let message = format!(
                "With its repetitions written out, an expression may have {MAX_EXPANDED_LENGTH} characters at most."
            );
            return Err(Code::BadRequest.with(message));
        }
        let words = syntax.as_ref().and_then(required_words).unwrap_or_default();
        // A terminal's colour code can split a word, and is removed before the text is searched.
        let finder = format!(r"(?i-u){}|\\u001b", words.join("|"));
        let word_finder = (!words.is_empty()).then(|| regex::bytes::Regex::new(&finder).ok());
        Ok(Self {
            regex: regex.into(),
            words,
            deadline: None,
            word_finder: word_finder.flatten().map(Arc::new),
        })
    }
}

fn expanded_length(syntax: &Hir) -> u64 {
    let of_parts = syntax
        .kind()
        .subs()
        .iter()
        .map(expanded_length)
        .fold(0, u64::saturating_add);
    match syntax.kind() {
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Repetition(repeated) => {
            of_parts.saturating_mul(repeated.max.unwrap_or(repeated.min).max(1).into())
        }
        _ => of_parts.max(1),
    }
}

impl Expression {
    /// Returns a copy that gives up at `deadline`, so that a reader need not watch the time itself.
    pub(super) fn until(&self, deadline: Instant) -> Self {
        Self {
            deadline: Some(deadline),
            ..self.clone()
        }
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() > deadline)
    }

    /// Returns false only if no text in this JSON can match. That is far quicker to tell than
    /// decoding the JSON is.
    pub fn may_match_json(&self, json: &[u8]) -> bool {
        self.word_finder
            .as_ref()
            .is_none_or(|finder| finder.is_match(json))
    }

    /// Returns whether a match could rest on a word of `text`, which must be in lower case.
    pub fn may_use_word_of(&self, text: &str) -> bool {
        self.words.iter().any(|word| text.contains(word))
    }

    /// Returns one line of `text` around the first match, or `None` if there is no match.
    pub(super) fn snippet(&self, text: &str) -> Option<Snippet> {
        let first = self.regex.find(text)?;
        let matches = self.regex.find_iter(text).map(|found| found.range());
        Some(snippet_around(text, first.start(), matches))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    const PIECES: &str = r"(abc|ABC|b_1|é|\\d|\\s|\.|[a-c]|\(\?i\)|\||\?|\*|\+|\{0,2\}|\(abc\)|\(ab\|b_1\)|\\b|/){1,6}";

    proptest! {
        #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_quick_check_never_rules_out_a_match(pattern in PIECES, text in "(abc|ABC|ab|b_1|é|7|/| |\n|\"){0,8}") {
            if let Ok(expression) = pattern.parse::<Expression>()
                && let Some((snippet, marks)) = expression.snippet(&text)
            {
                let json = serde_json::to_string(&text).unwrap().replace('/', r"\/").replace('é', r"\u00e9");
                prop_assert!(expression.may_match_json(json.as_bytes()));
                let length = snippet.chars().count() as u32;
                prop_assert!(marks.iter().all(|[start, end]| start < end && *end <= length));
            }
        }
    }

    #[test]
    fn the_quick_check_rules_out_text_without_the_expressions_words() {
        for pattern in [
            r"E\d+ in cart_\w+",
            r"(?i)(cart_total|basket)\(",
            "(cart_)+x?",
        ] {
            let expression: Expression = pattern.parse().unwrap();
            assert!(
                !expression.may_match_json(br#""E12 in total(""#),
                "{pattern}"
            );
        }
    }
}
