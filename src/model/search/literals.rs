//! Finds words that every match of a regular expression must contain.
//!
//! A word has only ASCII letters, digits and `_`, because JSON never escapes those.

use regex_syntax::hir::{Class, Hir, HirKind};

/// A shorter word occurs almost everywhere, so looking for it would save nothing.
const MIN_WORD_BYTES: usize = 3;
const MAX_WORDS: usize = 32;

/// Returns words in lower case, one of which is in every match, or `None` if there are none.
pub(super) fn required_words(expression: &Hir) -> Option<Vec<String>> {
    match expression.kind() {
        HirKind::Literal(_) => best_in_sequence(std::slice::from_ref(expression)),
        HirKind::Concat(parts) => best_in_sequence(parts),
        HirKind::Capture(group) => required_words(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required_words(&repeated.sub),
        HirKind::Alternation(choices) => {
            let words = choices
                .iter()
                .map(required_words)
                .collect::<Option<Vec<_>>>()?;
            Some(words.concat()).filter(|words| words.len() <= MAX_WORDS)
        }
        _ => None,
    }
}

/// Any part of a sequence is in every match, so this chooses the one whose words are longest.
fn best_in_sequence(parts: &[Hir]) -> Option<Vec<String>> {
    let mut candidates = Vec::new();
    // A space stands for whatever is not known.
    let mut known = String::new();
    for part in parts {
        if let HirKind::Literal(literal) = part.kind() {
            known += &String::from_utf8_lossy(&literal.0);
        } else if let Some(letter) = letter_in_any_case(part) {
            known.push(letter);
        } else {
            known.push(' ');
            candidates.extend(required_words(part));
        }
    }
    let words =
        known.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let long_words = words.filter(|word| word.len() >= MIN_WORD_BYTES);
    candidates.extend(long_words.map(|word| vec![word.to_ascii_lowercase()]));
    candidates
        .into_iter()
        .max_by_key(|words| words.iter().map(String::len).min())
}

/// `(?i)` turns a letter into a class of its cases.
fn letter_in_any_case(expression: &Hir) -> Option<char> {
    let HirKind::Class(Class::Unicode(class)) = expression.kind() else {
        return None;
    };
    let letters: Vec<_> = class
        .iter()
        .flat_map(|range| range.start()..=range.end())
        .take(4)
        .collect();
    match letters[..] {
        // Unicode gives `k` and `s` a third form each, which transcripts do not use for them.
        [upper, lower] | [upper @ 'K', lower, '\u{212a}'] | [upper @ 'S', lower, '\u{17f}']
            if upper.is_ascii_uppercase() && upper.to_ascii_lowercase() == lower =>
        {
            Some(lower)
        }
        _ => None,
    }
}
