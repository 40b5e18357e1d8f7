//! What is searched for, and in. Text and queries are split into terms by the same rule.

use std::{borrow::Cow, ops::Range, str::FromStr};

use serde_json::Value;

use super::{Entry, EntryType, text::sanitize};
use crate::support::error::{Code, Error};

const LONGEST_QUERY: usize = 1024;
/// A SHA-256 in hex.
const LONGEST_TERM: usize = 64;
/// The shortest line that base64 is wrapped at.
const SHORTEST_BASE64: usize = 60;
const SNIPPET_BEFORE: usize = 60;
const SNIPPET_BYTES: usize = 240;

/// An entry's text, or all of a call's input. `None` for what is not searched.
pub(crate) fn searchable_text(entry: &Entry) -> Option<Cow<'_, str>> {
    let text = match &entry.tool {
        _ if entry.known_type() == EntryType::System => return None,
        Some(tool) if let Some(input) = tool.input_tree() => {
            let mut text = format!("{}:", tool.name.as_deref().unwrap_or_default());
            push_values(&input, &mut text);
            Cow::Owned(text)
        }
        _ => Cow::Borrowed(entry.content.as_str()),
    };
    Some(if text.contains('\x1b') {
        sanitize(&text).into()
    } else {
        text
    })
}

fn push_values(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| push_values(item, text)),
        Value::Object(fields) => fields.values().for_each(|field| push_values(field, text)),
        Value::String(words) => text.extend([" ", words]),
        Value::Number(number) => text.extend([" ", number.as_str()]),
        _ => {}
    }
}

/// In these scripts words are not spaced, so each character is a term and a word is a phrase.
fn stands_alone(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// The length of the run of base64's characters that `bytes` starts with, and whether it is base64.
/// Two in five of its characters are capitals, which is far more than in a path or a name.
fn base64_run(bytes: &[u8]) -> (usize, bool) {
    let len = bytes
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
        .count();
    let capitals = || {
        bytes[..len]
            .iter()
            .filter(|byte| byte.is_ascii_uppercase())
            .count()
    };
    (len, len >= SHORTEST_BASE64 && capitals() * 9 > len * 2)
}

fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at, mut checked) = (text.as_bytes(), 0, 0);
    let is_word = |character: char| character.is_alphanumeric() && !stands_alone(character);
    std::iter::from_fn(move || {
        loop {
            at += bytes[at..]
                .iter()
                .position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
            let start = at;
            if at >= checked {
                let (len, is_base64) = base64_run(&bytes[at..]);
                checked = at + len;
                if is_base64 {
                    at = checked;
                    continue;
                }
            }
            at += bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .count();
            if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
                at += text[at..]
                    .find(|character| !is_word(character))
                    .unwrap_or(text.len() - at);
            }
            if at == start {
                let character = text[at..].chars().next()?;
                at += character.len_utf8();
                if !character.is_alphanumeric() {
                    continue;
                }
            }
            return Some(start..text.floor_char_boundary(at.min(start + LONGEST_TERM)));
        }
    })
}

fn push_folded(word: &str, out: &mut String) {
    if word.is_ascii() {
        let start = out.len();
        out.push_str(word);
        out[start..].make_ascii_lowercase();
    } else {
        out.extend(
            word.chars()
                .flat_map(char::to_lowercase)
                .map(|letter| if letter == 'ς' { 'σ' } else { letter }),
        );
    }
}

/// In lower case, each followed by a space.
pub(crate) fn split_terms(text: &str) -> String {
    let mut terms = String::with_capacity(text.len() + 1);
    for span in spans(text) {
        push_folded(&text[span], &mut terms);
        terms.push(' ');
    }
    terms
}

/// A query. Each word, and each part in quotes, is a run of terms that must all be found.
#[derive(Clone, Debug)]
pub(crate) struct Phrases {
    pub typed: String,
    /// As `split_terms` gives them.
    pub each: Vec<String>,
}

impl FromStr for Phrases {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        if typed.len() > LONGEST_QUERY {
            return Err(Code::BadRequest.with(format!("A query is at most {LONGEST_QUERY} bytes.")));
        }
        let parts: Vec<_> = typed.split(['"', '“', '”']).collect();
        let words = parts.iter().enumerate().flat_map(|(index, part)| {
            let is_quoted = index % 2 == 1 && index + 1 < parts.len();
            part.split(move |character: char| !is_quoted && character.is_whitespace())
        });
        let mut each: Vec<_> = words
            .map(split_terms)
            .filter(|terms| !terms.is_empty())
            .collect();
        each.sort_unstable();
        each.dedup();
        Ok(Self {
            typed: typed.into(),
            each,
        })
    }
}

impl Phrases {
    /// One line around the first match, and the matches in it, in characters. `None` unless all are found.
    pub fn snippet(&self, text: &str) -> Option<(String, Vec<[u32; 2]>)> {
        let terms = format!(" {}", split_terms(text));
        let needles: Vec<_> = self
            .each
            .iter()
            .map(|phrase| format!(" {phrase}"))
            .collect();
        let first = needles
            .iter()
            .map(|needle| terms.find(needle))
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .min()?;
        let mut near = spans(text)
            .skip(terms[..first].matches(' ').count())
            .peekable();
        let found = near.peek()?.start;
        let start = text.floor_char_boundary(found.saturating_sub(SNIPPET_BEFORE));
        let start = start
            + text[start..found]
                .find(char::is_whitespace)
                .filter(|_| start > 0)
                .unwrap_or(0);
        let end = text.floor_char_boundary(start + SNIPPET_BYTES);
        let near: Vec<_> = near.take_while(|span| span.end <= end).collect();

        let mut marked: Vec<Range<usize>> = Vec::new();
        for ((index, span), (offset, _)) in near
            .iter()
            .enumerate()
            .zip(terms[first..].match_indices(' '))
        {
            let here = needles
                .iter()
                .filter(|needle| terms[first + offset..].starts_with(needle.as_str()));
            if let Some(count) = here.map(|needle| needle.matches(' ').count() - 1).max() {
                let last = near[(index + count).min(near.len()) - 1].end;
                match marked.last_mut().filter(|earlier| earlier.end > span.start) {
                    Some(earlier) => earlier.end = earlier.end.max(last),
                    None => marked.push(span.start..last),
                }
            }
        }
        let line = |until: usize| {
            let words = text[start..until]
                .split(|character: char| character.is_whitespace() || character.is_control());
            let line = words
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            if start > 0 {
                format!("…{line}")
            } else {
                line
            }
        };
        // Measured from a term's end, since spaces before it may be dropped.
        let place = |span: &Range<usize>| {
            let first_end = text.ceil_char_boundary(span.start + 1);
            [
                line(first_end).chars().count() as u32 - 1,
                line(span.end).chars().count() as u32,
            ]
        };
        Some((
            line(end) + if end < text.len() { "…" } else { "" },
            marked.iter().map(place).collect(),
        ))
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
    fn terms_are_words_and_unspaced_characters_but_not_base64() {
        let blob =
            "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEUlEQVR4nGM4oKCAFTEMLQkAKj9AAXjm1WM";
        let path = "/Users/dev/Projects/Storefront2/src/Components/Checkout/PaymentForm";
        assert_eq!(
            split_terms(&format!("CAFÉ src/main.rs a_b 购物ok—{blob}= ΟΔΟΣ")),
            "café src main rs a b 购 物 ok οδοσ "
        );
        assert!(split_terms(path).ends_with("checkout paymentform "));
    }

    #[test]
    fn a_snippet_marks_each_match() {
        let query: Phrases = "\"cart total\" é".parse().unwrap();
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
            let (snippet, marks) = "aé-語".parse::<Phrases>().unwrap().snippet(&format!("{before} AÉ.語{after}")).unwrap();
            let [start, end] = marks[0].map(|at| at as usize);
            prop_assert_eq!(snippet.chars().take(end).skip(start).collect::<String>(), "AÉ.語");
        }
    }
}
