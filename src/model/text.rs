//! Prepares untrusted text for display, by removing what could control a terminal and by fitting it
//! on one line.

use anstream::adapter::strip_str;
use serde::Serialize;

/// Returns true for control characters, and for the Unicode marks that reorder the text after them.
fn is_harmful(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the lines of the text, without escape sequences or any control character except tab.
pub(crate) fn sanitized_lines(text: &str) -> impl Iterator<Item = String> {
    // Each line is stripped separately, so an escape sequence with no end hides only one line.
    text.lines().map(|line| {
        strip_str(line)
            .to_string()
            .replace(|character| character != '\t' && is_harmful(character), "")
    })
}

/// Like [`sanitized_lines`], with the lines joined again.
pub(super) fn sanitize(text: &str) -> String {
    sanitized_lines(text).collect::<Vec<_>>().join("\n")
}

/// Returns the value as one line of JSON that is safe to print. JSON itself escapes only some
/// harmful characters, so the rest are escaped here.
pub(crate) fn sanitized_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("JSON is written to memory");
    // An entry may be very large, so it is copied only if it must be.
    if !json.contains(is_harmful) {
        return json;
    }
    let mut line = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            // These are unescaped only as whitespace between the JSON tokens of a tool's input.
            '\t' | '\n' | '\r' => line.push(' '),
            _ if is_harmful(character) => line += &format!("\\u{:04x}", u32::from(character)),
            _ => line.push(character),
        }
    }
    line
}

/// Returns the text on one line. Anything after `max_characters` is replaced by `…`.
pub(crate) fn one_line(text: &str, max_characters: usize) -> String {
    let lines = text
        .split(['\n', '\r', '\u{2028}', '\u{2029}'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut joined = lines
        .flat_map(|line| " ".chars().chain(line.chars()))
        .skip(1);
    let mut line: String = joined.by_ref().take(max_characters).collect();
    if joined.next().is_some() {
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_and_cut_between_characters() {
        assert_eq!(one_line("  cd  a &&\r\n\n   ls\n", 20), "cd  a && ls");
        assert_eq!(
            (one_line("語🙂語", 3), one_line("語🙂語", 2)),
            ("語🙂語".into(), "語🙂…".into())
        );
    }
}
