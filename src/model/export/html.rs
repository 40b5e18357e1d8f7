//! One page with no script, which loads nothing.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{
    Item,
    markdown::{DIALECT, is_outward},
    showing::{Shown, escaped, facts, title},
};
use crate::model::{EntryType, Image, Summary, text::sanitize};

pub(super) const CLOSING: &str = "</main></body></html>\n";

pub(super) fn opening(summary: &Summary) -> String {
    let (title, facts, style) = (
        escaped(&title(summary)),
        escaped(&facts(summary).join(" · ")),
        include_str!("page.css"),
    );
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><meta name=\"referrer\" content=\"no-referrer\">\n\
         <title>{title}</title><style>\n{style}</style></head>\n<body><main><h1>{title}</h1><p class=\"note\">{facts}</p>\n"
    )
}

pub(super) fn item(item: &Item, images: &[Image], out: &mut String) {
    let (text, n) = (sanitize(&item.entry.content), item.entry.n);
    let _ = match item.shown() {
        Shown::Prose(speaker) if item.entry.known_type() == EntryType::User => {
            write!(
                out,
                "<section id=\"{n}\" class=\"user\"><h2>{speaker}</h2><p>{}</p></section>",
                escaped(&text)
            )
        }
        Shown::Prose(speaker) => {
            write!(
                out,
                "<section id=\"{n}\"><h2>{speaker}</h2>{}</section>",
                rendered(&text)
            )
        }
        Shown::AuditDetails => write!(out, "<p id=\"{n}\" class=\"note\">{}</p>", escaped(&text)),
        Shown::Folded(label) => write!(
            out,
            "<details id=\"{n}\"><summary>{label}</summary><pre>{}</pre></details>",
            escaped(&text)
        ),
        Shown::Call => {
            let verdict = if item.failed() { "<b>failed</b> " } else { "" };
            let blocks: String = item
                .blocks()
                .iter()
                .map(|(_, text)| format!("<pre>{}</pre>", escaped(text)))
                .collect();
            write!(
                out,
                "<details id=\"{n}\"><summary>{verdict}<code>{}</code></summary>{blocks}</details>",
                escaped(&text)
            )
        }
    };
    for Image { media_type, bytes } in images {
        let _ = write!(
            out,
            "<img alt=\"An image of entry {n}\" src=\"data:{media_type};base64,{}\">",
            BASE64_STANDARD.encode(bytes)
        );
    }
    for remark in item.remarks() {
        let _ = write!(out, "<p class=\"note\">{}</p>", escaped(&remark));
    }
    out.push('\n');
}

/// HTML stays text, an image becomes a link, and a link that is not to the web becomes its words.
fn rendered(markdown: &str) -> String {
    let mut kept = Vec::new();
    let events = Parser::new_ext(markdown, DIALECT).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(
            Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }
            | Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            },
        ) => {
            kept.push(is_outward(&dest_url));
            is_outward(&dest_url).then_some(Event::Start(Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => kept.pop()?.then_some(Event::End(TagEnd::Link)),
        Event::SoftBreak => Some(Event::HardBreak),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
