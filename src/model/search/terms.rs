//! Extracts the searchable text of an entry, and splits text into terms.
//!
//! A term is a run of letters and digits, in lower case. Entries and queries are split by the same
//! rule, so every database finds the same matches.

use std::{borrow::Cow, ops::Range};

use serde_json::Value;

use crate::model::{Entry, EntryType, Kind, text::sanitize};

/// A longer term is cut to this size, which is that of a SHA-256 hash in hex.
const MAX_TERM_BYTES: usize = 64;
/// A shorter run is never taken for base64. This is the shortest line that base64 is wrapped at.
const MIN_BASE64_BYTES: usize = 60;
/// This much of a side file is searched.
pub(crate) const MAX_SEARCHED_OUTPUT_BYTES: u64 = 4 << 20;
const ESCAPE: char = '\x1b';

/// Returns the text to index for an entry: the name and all input values of a tool call, or the
/// content of any other entry. Of the system entries, only errors and output are searched.
pub(crate) fn searchable_text(entry: &Entry) -> Option<Cow<'_, str>> {
    let is_searched_kind = matches!(entry.known_kind(), Some(Kind::Error | Kind::Output));
    if entry.known_type() == EntryType::System && !is_searched_kind {
        return None;
    }
    let text = if let Some(tool) = &entry.tool
        && let Some(input) = tool.parse_input()
    {
        let mut text = format!("{}:", tool.name.as_deref().unwrap_or_default());
        push_values(&input, &mut text);
        Cow::Owned(text)
    } else {
        Cow::Borrowed(entry.content.as_str())
    };
    // A terminal's colour code ends in a letter, which would become part of the word after it.
    if text.contains(ESCAPE) {
        return Some(sanitize(&text).into());
    }
    Some(text)
}

/// Appends every string and number in `value` to `text`, each after a space.
fn push_values(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| push_values(item, text)),
        Value::Object(fields) => fields.values().for_each(|field| push_values(field, text)),
        Value::String(words) => text.extend([" ", words]),
        Value::Number(number) => text.extend([" ", number.as_str()]),
        _ => {}
    }
}

/// Returns true for Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean. Spaces do not reliably
/// separate words in these scripts, so each character is a term and a word is searched as a phrase.
fn is_unspaced_script(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// Returns the length of the run of base64's characters at the start of `bytes`.
fn base64_alphabet_len(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
        .count()
}

/// Returns whether a run of base64's characters is encoded data. About two in five characters of
/// such data are capitals, far more than in a path or a name, so the threshold is two in nine.
fn looks_like_base64(run: &[u8]) -> bool {
    let capitals = || run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    run.len() >= MIN_BASE64_BYTES && capitals() * 9 > run.len() * 2
}

/// Returns the byte range of each term in `text`, skipping base64 data.
pub(super) fn term_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    // The text before this offset has been checked for base64, and need not be checked again.
    let mut checked_until = 0;
    let continues_word =
        |character: char| character.is_alphanumeric() && !is_unspaced_script(character);
    std::iter::from_fn(move || {
        loop {
            // Skip ASCII spaces and punctuation.
            at += bytes[at..]
                .iter()
                .position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
            let start = at;
            if at >= checked_until {
                checked_until = at + base64_alphabet_len(&bytes[at..]);
                if looks_like_base64(&bytes[at..checked_until]) {
                    at = checked_until;
                    continue;
                }
            }
            // Most words are ASCII, so characters are decoded only after a byte that is not.
            at += bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .count();
            if bytes.get(at).is_some_and(|byte| !byte.is_ascii()) {
                at += text[at..]
                    .find(|character| !continues_word(character))
                    .unwrap_or(text.len() - at);
            }
            if at == start {
                // No word starts here, so this character is either a term by itself or punctuation.
                let character = text[at..].chars().next()?;
                at += character.len_utf8();
                if !character.is_alphanumeric() {
                    continue;
                }
            }
            return Some(start..text.floor_char_boundary(at.min(start + MAX_TERM_BYTES)));
        }
    })
}

/// Appends the word in lower case. Greek has two lower-case forms of sigma, which are made one.
fn push_lowercase(word: &str, out: &mut String) {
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

/// Returns the terms of `text` in lower case, each followed by a space.
pub(crate) fn split_terms(text: &str) -> String {
    let mut terms = String::with_capacity(text.len() + 1);
    for span in term_spans(text) {
        push_lowercase(&text[span], &mut terms);
        terms.push(' ');
    }
    terms
}

#[cfg(test)]
mod tests {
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
}
