//! Extracts the text and images from the content of a Claude Code message or tool result.

use std::borrow::Cow;

use super::schema::Content;
use crate::ingest::harness::{json::Shape, record::EncodedImage};

#[derive(Default)]
pub(super) struct TextsAndImages<'a> {
    pub texts: Vec<Cow<'a, str>>,
    pub images: Vec<EncodedImage<'a>>,
}

/// Sorts content into texts and images. An unknown block with no text is shown as `[<its type>]`.
pub(super) fn split(content: Content<'_>) -> TextsAndImages<'_> {
    let mut found = TextsAndImages::default();
    if let Shape::Text(text) = content {
        found.texts.push(text);
        return found;
    }
    for block in content.into_items() {
        match &*block.r#type.str_or_empty() {
            "image" => {
                let source = block.source.into_object();
                found
                    .images
                    .push(EncodedImage::new(source.media_type, source.data));
            }
            "text" => found.texts.push(block.text.str_or_empty()),
            "tool_reference" => found.texts.push(block.tool_name.str_or_empty()),
            other => {
                let text = block
                    .text
                    .as_str()
                    .unwrap_or_else(|| format!("[{other}]").into());
                found.texts.push(text);
            }
        }
    }
    found
}

pub(super) fn join_lines(texts: &[impl AsRef<str>]) -> String {
    texts
        .iter()
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join("\n")
}
