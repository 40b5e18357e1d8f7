//! Makes a hit's snippet: one line of the entry's text, with the positions of the matches in it.

use std::ops::Range;

use super::{Phrases, split_terms, terms::term_spans};

/// How much text before the first match a snippet may include.
const MAX_BYTES_BEFORE_MATCH: usize = 60;
const MAX_SNIPPET_BYTES: usize = 240;

/// One line of text, and the start and end of each match in it, counted in characters.
pub(super) type Snippet = (String, Vec<[u32; 2]>);

impl Phrases {
    /// Returns one line of `text` around the first match, or `None` unless it has every phrase.
    pub fn snippet(&self, text: &str) -> Option<Snippet> {
        // With a space on both sides of every term, a substring search matches only whole terms,
        // and counting spaces counts terms.
        let terms = format!(" {}", split_terms(text));
        let needles: Vec<_> = self
            .each
            .iter()
            .map(|phrase| {
                if self.are_prefixes {
                    phrase.trim_end()
                } else {
                    phrase
                }
            })
            .map(|phrase| format!(" {phrase}"))
            .collect();
        let offsets: Option<Vec<_>> = needles.iter().map(|needle| terms.find(needle)).collect();
        let (terms_before, terms_from_match) = terms.split_at(offsets?.into_iter().min()?);

        let mut spans = term_spans(text)
            .skip(terms_before.matches(' ').count())
            .peekable();
        let first_match = spans.peek()?.start;
        let end = snippet_range(text, first_match).end;
        let spans: Vec<_> = spans.take_while(|span| span.end <= end).collect();
        let matches = find_matches(&spans, terms_from_match, &needles);
        Some(snippet_around(text, first_match, matches))
    }
}

/// Makes the snippet around `first_match`. `matches` are the byte ranges of all matches, in order.
pub(super) fn snippet_around(
    text: &str,
    first_match: usize,
    matches: impl IntoIterator<Item = Range<usize>>,
) -> Snippet {
    let Range { start, end } = snippet_range(text, first_match);
    let marks = matches
        .into_iter()
        .take_while(|span| span.start < end)
        .filter_map(|span| without_spacing(text, span.start..span.end.min(end)))
        .map(|span| position_in_snippet(text, start, span))
        .collect();
    let mut snippet = to_line(text, start..end);
    if end < text.len() {
        snippet.push('…');
    }
    (snippet, marks)
}

fn is_spacing(character: char) -> bool {
    character.is_whitespace() || character.is_control()
}

/// Trims a range of `text`, or returns `None` if it has nothing that a snippet shows.
fn without_spacing(text: &str, span: Range<usize>) -> Option<Range<usize>> {
    let start = span.end - text[span.clone()].trim_start_matches(is_spacing).len();
    let end = span.start + text[span].trim_end_matches(is_spacing).len();
    (start < end).then_some(start..end)
}

/// Returns the bytes of `text` to show for a match that starts at `match_start`.
fn snippet_range(text: &str, match_start: usize) -> Range<usize> {
    let mut start = text.floor_char_boundary(match_start.saturating_sub(MAX_BYTES_BEFORE_MATCH));
    if start > 0 {
        // Avoid starting in the middle of a word.
        start += text[start..match_start]
            .find(char::is_whitespace)
            .unwrap_or(0);
    }
    start..text.floor_char_boundary(start + MAX_SNIPPET_BYTES)
}

/// Returns the byte ranges of the text that match a needle, with overlapping ones merged.
///
/// `terms` is a run of the text's terms with a space before each. `spans` has the byte ranges in
/// the text of as many of those terms as fit in the snippet.
fn find_matches(spans: &[Range<usize>], terms: &str, needles: &[String]) -> Vec<Range<usize>> {
    let mut matches: Vec<Range<usize>> = Vec::new();
    let term_offsets = terms.match_indices(' ').map(|(offset, _)| offset);
    for (index, (span, offset)) in spans.iter().zip(term_offsets).enumerate() {
        let longest_match = needles
            .iter()
            .filter(|needle| terms[offset..].starts_with(needle.as_str()))
            .map(|needle| needle.split_whitespace().count())
            .max();
        let Some(term_count) = longest_match else {
            continue;
        };
        // A phrase may run past the end of the snippet.
        let last_term = (index + term_count).min(spans.len()) - 1;
        let end = spans[last_term].end;
        match matches.last_mut() {
            Some(previous) if previous.end > span.start => previous.end = previous.end.max(end),
            _ => matches.push(span.start..end),
        }
    }
    matches
}

/// Converts a byte range of `text` to character positions in the snippet that starts at `start`.
fn position_in_snippet(text: &str, start: usize, span: Range<usize>) -> [u32; 2] {
    let characters_until = |end: usize| to_line(text, start..end).chars().count() as u32;
    // `to_line` drops trailing whitespace, so the start is measured by including the match's first
    // character and then subtracting it.
    let after_first_character = text.ceil_char_boundary(span.start + 1);
    [
        characters_until(after_first_character) - 1,
        characters_until(span.end),
    ]
}

/// Returns part of `text` with single spaces between its words, and with `…` if text precedes it.
fn to_line(text: &str, range: Range<usize>) -> String {
    let words: Vec<_> = text[range.clone()]
        .split(is_spacing)
        .filter(|word| !word.is_empty())
        .collect();
    let line = words.join(" ");
    if range.start > 0 {
        format!("…{line}")
    } else {
        line
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn a_snippet_marks_each_match() {
        let query = Phrases::new("\"cart total\" é");
        assert_eq!(
            query.snippet("É:\n  the Cart\ntotal, cart"),
            Some(("É: the Cart total, cart".into(), vec![[0, 1], [7, 17]]))
        );
        assert_eq!(query.snippet("é total cart"), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_mark_is_on_what_was_asked_for(before in "[bÉ語 \n/İ🙂]{0,150}", after in "[bÉ語 \n/İ🙂]{0,300}") {
            let (snippet, marks) = Phrases::new("aé-語").snippet(&format!("{before} AÉ.語{after}")).unwrap();
            let [start, end] = marks[0].map(|at| at as usize);
            prop_assert_eq!(snippet.chars().take(end).skip(start).collect::<String>(), "AÉ.語");
        }
    }
}
