//! Writes a transcript as a single HTML page, which has no script and loads nothing.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{
    markdown::{MARKDOWN_OPTIONS, is_web_link},
    pairing::Item,
    presentation::{CodeBlock, DIFF, Layout, escape_html, facts, title},
};
use crate::model::{EntryType, Image, Summary, text::sanitize};

pub(super) const FOOTER: &str = "</main></body></html>\n";

pub(super) fn header(summary: &Summary) -> String {
    let title = escape_html(&title(summary));
    let facts = escape_html(&facts(summary).join(" · "));
    let style = include_str!("page.css");
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><meta name=\"referrer\" content=\"no-referrer\">\n\
         <title>{title}</title><style>\n{style}</style></head>\n<body><main><h1>{title}</h1><p class=\"note\">{facts}</p>\n"
    )
}

pub(super) fn subagent_header(summary: &Summary) -> String {
    let title = escape_html(&title(summary));
    let facts = escape_html(&facts(summary).join(" · "));
    format!("<hr><h1>Subagent: {title}</h1><p class=\"note\">{facts}</p>\n")
}

pub(super) fn write_item(item: &Item, images: &[Image], anchor_prefix: &str, out: &mut String) {
    let text = sanitize(&item.entry.content);
    let n = escape_html(&format!("{anchor_prefix}{}", item.entry.n));
    // Writing to a `String` cannot fail.
    let _ = match item.layout() {
        Layout::Prose(speaker) if item.entry.known_type() == EntryType::User => {
            write!(
                out,
                "<section id=\"{n}\" class=\"user\"><h2>{speaker}</h2><p>{}</p></section>",
                escape_html(&text)
            )
        }
        Layout::Prose(speaker) => {
            write!(
                out,
                "<section id=\"{n}\"><h2>{speaker}</h2>{}</section>",
                render_markdown(&text)
            )
        }
        Layout::Note => write!(
            out,
            "<p id=\"{n}\" class=\"note\">{}</p>",
            escape_html(&text)
        ),
        Layout::Folded(label) => write!(
            out,
            "<details id=\"{n}\"><summary>{label}</summary><pre>{}</pre></details>",
            escape_html(&text)
        ),
        Layout::Call => {
            let failure_label = if item.failed() { "<b>failed</b> " } else { "" };
            let blocks: String = item.call_blocks().iter().map(render_block).collect();
            write!(
                out,
                "<details id=\"{n}\"><summary>{failure_label}<code>{}</code></summary>{blocks}</details>",
                escape_html(&text)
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
    for note in item.notes() {
        let _ = write!(out, "<p class=\"note\">{}</p>", escape_html(&note));
    }
    out.push('\n');
}

fn render_block(block: &CodeBlock) -> String {
    let mut html = String::new();
    if let Some(caption) = &block.caption {
        html += &format!("<p class=\"note\">{}</p>", escape_html(caption));
    }
    if block.language != DIFF {
        return html + &format!("<pre>{}</pre>", escape_html(&block.text));
    }
    html += "<pre>";
    for line in block.text.lines().map(escape_html) {
        html += &match line.as_bytes().first() {
            Some(b'+') => format!("<ins>{line}</ins>\n"),
            Some(b'-') => format!("<del>{line}</del>\n"),
            _ => format!("{line}\n"),
        };
    }
    html + "</pre>"
}

/// Renders untrusted Markdown. HTML in it is shown as text, an image becomes a link, and a link
/// that does not go to the web is replaced by its text.
fn render_markdown(markdown: &str) -> String {
    // For each link that has started and not ended, this says whether it is kept as a link.
    let mut open_links = Vec::new();
    let events = Parser::new_ext(markdown, MARKDOWN_OPTIONS).filter_map(|event| match event {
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
            let is_kept = is_web_link(&dest_url);
            open_links.push(is_kept);
            is_kept.then_some(Event::Start(Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            open_links.pop()?.then_some(Event::End(TagEnd::Link))
        }
        Event::SoftBreak => Some(Event::HardBreak),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
