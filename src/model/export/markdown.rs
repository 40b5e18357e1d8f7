//! Markdown for a pull request. No text can close its block, add HTML or load an image.

use std::fmt::Write;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{
    Item,
    showing::{Shown, escaped, facts, title},
};
use crate::model::{Summary, one_line, text::sanitize};

pub(super) const DIALECT: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// Escaping one construct can uncover another.
const ROUNDS: usize = 4;

pub(super) fn opening(summary: &Summary) -> String {
    format!(
        "# {}\n\n{}\n",
        literal(&title(summary)),
        literal(&facts(summary).join(" · "))
    )
}

pub(super) fn item(item: &Item, out: &mut String) {
    let text = sanitize(&item.entry.content);
    let _ = match item.shown() {
        Shown::Prose(speaker) => write!(out, "\n**{speaker}**\n\n{}", quoted(&text)),
        Shown::AuditDetails => write!(out, "\n{}", quoted(&text)),
        Shown::Folded(label) => write!(
            out,
            "\n<details><summary>{label}</summary>\n\n{}\n</details>\n",
            fenced("text", &text)
        ),
        Shown::Call => {
            let (line, verdict) = (
                escaped(&one_line(&text, 120)),
                if item.failed() { " <b>failed</b>" } else { "" },
            );
            let blocks: String = item
                .blocks()
                .iter()
                .map(|(language, text)| fenced(language, text) + "\n")
                .collect();
            write!(
                out,
                "\n<details><summary><code>{line}</code>{verdict}</summary>\n\n{blocks}</details>\n"
            )
        }
    };
    for remark in item.remarks() {
        let _ = write!(out, "\n*{}*\n", literal(&remark));
    }
}

fn literal(line: &str) -> String {
    line.chars()
        .flat_map(|character| {
            "\\`*_[]<>#!&~|$"
                .contains(character)
                .then_some('\\')
                .into_iter()
                .chain([character])
        })
        .collect()
}

/// The fence is longer than any run of backticks inside.
fn fenced(language: &str, text: &str) -> String {
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

pub(super) fn is_outward(destination: &str) -> bool {
    ["https://", "http://"]
        .iter()
        .any(|scheme| destination.starts_with(scheme))
}

/// A quotation ends whatever was left open inside it.
fn quoted(text: &str) -> String {
    let mut quote: String = text.lines().map(|line| format!("> {line}\n")).collect();
    for _ in 0..ROUNDS {
        let parser = Parser::new_ext(&quote, DIALECT).into_offset_iter();
        // A definition would reach into other entries' text.
        let mut signs: Vec<usize> = parser
            .reference_definitions()
            .iter()
            .filter_map(|(_, defined)| {
                Some(defined.span.start + quote[defined.span.clone()].find('[')?)
            })
            .collect();
        for (event, span) in parser {
            match event {
                Event::Html(_) | Event::InlineHtml(_) => signs.extend(
                    quote[span.clone()]
                        .match_indices('<')
                        .map(|(at, _)| span.start + at),
                ),
                Event::Start(Tag::Image { .. }) => signs.push(span.start),
                Event::Start(Tag::Link { dest_url, .. }) if !is_outward(&dest_url) => {
                    signs.push(span.start)
                }
                _ => {}
            }
        }
        if signs.is_empty() {
            return quote;
        }
        signs.sort_unstable();
        signs.dedup();
        let (mut mended, mut done) = (String::new(), 0);
        for at in signs {
            let sign = quote[at..].chars().next().unwrap_or_default();
            let _ = write!(mended, "{}&#{};", &quote[done..at], u32::from(sign));
            done = at + sign.len_utf8();
        }
        quote = mended + &quote[done..];
    }
    fenced("text", text)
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
            for block in [quoted(&text), fenced("text", &text)] {
                let document = format!("{block}\n![a]\n\n# end\n");
                let events: Vec<_> = Parser::new_ext(&document, DIALECT).collect();
                let is_active = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. } | Tag::Link { .. }));
                prop_assert!(!events.iter().any(is_active), "{document}");
                prop_assert!(matches!(events.last(), Some(Event::End(pulldown_cmark::TagEnd::Heading(_)))), "{document}");
            }
        }
    }
}
