//! Makes untrusted text harmless to a terminal, wherever it is printed or saved.

use anstream::adapter::strip_str;
use serde::Serialize;

/// Controls, and the marks that reorder the text after them.
fn is_harmful(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The lines of untrusted text, with no escape sequences and no control character but tab.
pub(crate) fn sanitized_lines(text: &str) -> impl Iterator<Item = String> {
    // A line at a time, so that a sequence that never ends hides no more than that.
    text.lines().map(|line| {
        strip_str(line)
            .to_string()
            .replace(|character| character != '\t' && is_harmful(character), "")
    })
}

pub(super) fn sanitize(text: &str) -> String {
    sanitized_lines(text).collect::<Vec<_>>().join("\n")
}

/// JSON escapes only some controls, so the rest are escaped here.
pub(crate) fn sanitized_json(value: &impl Serialize) -> String {
    let mut line = String::new();
    for character in serde_json::to_string(value)
        .expect("JSON is written to memory")
        .chars()
    {
        match character {
            // Only between the tokens of a tool's input.
            '\t' | '\n' | '\r' => line.push(' '),
            _ if is_harmful(character) => line += &format!("\\u{:04x}", u32::from(character)),
            _ => line.push(character),
        }
    }
    line
}
