//! Writes a transcript as Markdown that can be pasted into a pull request.
//!
//! Transcript text is untrusted, so none of it can end its block, add HTML or load an image.

use std::fmt::Write;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{
    pairing::Item,
    presentation::{Layout, escape_html, facts, title},
};
use crate::model::{Summary, one_line, text::sanitize};

pub(super) const MARKDOWN_OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// Escaping one piece of syntax can uncover another, so escaping is repeated up to this many times.
const MAX_ESCAPE_PASSES: usize = 4;
const MAX_CALL_LINE_CHARACTERS: usize = 120;

pub(super) fn header(summary: &Summary) -> String {
    format!(
        "# {}\n\n{}\n",
        escape_markdown(&title(summary)),
        escape_markdown(&facts(summary).join(" · "))
    )
}

pub(super) fn subagent_header(summary: &Summary) -> String {
    header(summary).replacen("# ", "\n## Subagent: ", 1)
}

pub(super) fn write_item(item: &Item, out: &mut String) {
    let text = sanitize(&item.entry.content);
    // Writing to a `String` cannot fail.
    let _ = match item.layout() {
        Layout::Prose(speaker) => write!(out, "\n**{speaker}**\n\n{}", block_quote(&text)),
        Layout::Note => write!(out, "\n{}", block_quote(&text)),
        Layout::Folded(label) => write!(
            out,
            "\n<details><summary>{label}</summary>\n\n{}\n</details>\n",
            code_block("text", &text)
        ),
        Layout::Call => {
            let line = escape_html(&one_line(&text, MAX_CALL_LINE_CHARACTERS));
            let failure_label = if item.failed() { " <b>failed</b>" } else { "" };
            let blocks: String = item
                .call_blocks()
                .iter()
                .map(|block| {
                    let caption = block.caption.as_deref().map(escape_markdown);
                    let caption = caption.map(|caption| format!("**{caption}**\n\n"));
                    caption.unwrap_or_default() + &code_block(block.language, &block.text) + "\n"
                })
                .collect();
            write!(
                out,
                "\n<details><summary><code>{line}</code>{failure_label}</summary>\n\n{blocks}</details>\n"
            )
        }
    };
    for note in item.notes() {
        let _ = write!(out, "\n*{}*\n", escape_markdown(&note));
    }
}

/// Escapes a line so that Markdown shows it exactly as it is.
fn escape_markdown(line: &str) -> String {
    let mut escaped = String::new();
    for character in line.chars() {
        if "\\`*_[]<>#!&~|$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Returns the text in a fence that is longer than any run of backticks inside it.
fn code_block(language: &str, text: &str) -> String {
    let longest_run = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

pub(super) fn is_web_link(destination: &str) -> bool {
    ["https://", "http://"]
        .iter()
        .any(|scheme| destination.starts_with(scheme))
}

/// Returns the text as a block quote, whose end also ends anything that the text left open. Unsafe
/// syntax is escaped. If some remains after several passes, a code block is returned instead.
fn block_quote(text: &str) -> String {
    let mut quote: String = text.lines().map(|line| format!("> {line}\n")).collect();
    for _ in 0..MAX_ESCAPE_PASSES {
        let offsets = find_unsafe_syntax(&quote);
        if offsets.is_empty() {
            return quote;
        }
        quote = escape_characters_at(&quote, &offsets);
    }
    code_block("text", text)
}

/// Returns the offsets, in order, of the characters that start HTML, an image, a link that does not
/// go to the web, or a link definition. A definition would also apply to other entries' text.
fn find_unsafe_syntax(markdown: &str) -> Vec<usize> {
    let parser = Parser::new_ext(markdown, MARKDOWN_OPTIONS).into_offset_iter();
    let mut offsets = Vec::new();
    for (_, definition) in parser.reference_definitions().iter() {
        if let Some(bracket) = markdown[definition.span.clone()].find('[') {
            offsets.push(definition.span.start + bracket);
        }
    }
    for (event, span) in parser {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => {
                let brackets = markdown[span.clone()].match_indices('<');
                offsets.extend(brackets.map(|(at, _)| span.start + at));
            }
            Event::Start(Tag::Image { .. }) => offsets.push(span.start),
            Event::Start(Tag::Link { dest_url, .. }) if !is_web_link(&dest_url) => {
                offsets.push(span.start)
            }
            _ => {}
        }
    }
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// Replaces the character at each offset with a numeric character reference, such as `&#60;`.
fn escape_characters_at(text: &str, offsets: &[usize]) -> String {
    let mut escaped = String::new();
    let mut copied_until = 0;
    for &at in offsets {
        let character = text[at..].chars().next().unwrap_or_default();
        let _ = write!(
            escaped,
            "{}&#{};",
            &text[copied_until..at],
            u32::from(character)
        );
        copied_until = at + character.len_utf8();
    }
    escaped + &text[copied_until..]
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_text_escapes_its_block(text in r"(```|`|~~~|\n|\n\n|\t|    |<b>|</details>|<!--|<div|!|\[a\]|\(x\)|: x|<js:a>|\\|- |> |\||é){0,14}") {
            for block in [block_quote(&text), code_block("text", &text)] {
                let document = format!("{block}\n![a]\n\n# end\n");
                let events: Vec<_> = Parser::new_ext(&document, MARKDOWN_OPTIONS).collect();
                let is_active = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. } | Tag::Link { .. }));
                prop_assert!(!events.iter().any(is_active), "{document}");
                prop_assert!(matches!(events.last(), Some(Event::End(pulldown_cmark::TagEnd::Heading(_)))), "{document}");
            }
        }
    }
}
