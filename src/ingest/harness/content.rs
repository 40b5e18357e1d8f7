//! Reads the content of a message in the forms that the models' own APIs use, and that most
//! harnesses therefore store: a string, or a list of blocks.

use super::{
    detail::Detail,
    fact::TurnEvent,
    json::{Field, Shape, schema},
    record::{EncodedImage, Part, Record},
    tool_names,
};
use crate::model::{EntryType, Kind};

schema! { "snake_case";
    Block {
        r#type, text, thinking, id, name, input, tool_use_id, is_error, content, data, source,
        #[keys("mime", "mimeType", "mediaType", "media_type", "mime_type")] mime,
        #[keys("image_url", "imageUrl")] image_url,
        image_urls, url, uri,
    }
}

pub(super) type Blocks<'a> = Shape<'a, Block<'a>>;

#[derive(Default)]
pub(super) struct Content<'a> {
    pub text: String,
    pub images: Vec<EncodedImage<'a>>,
}

impl<'a> Content<'a> {
    /// Reads a string or a list of blocks. Any other value is shown as its JSON.
    pub fn of(content: Field<'a>) -> Self {
        match content.json_or_empty().bytes().next() {
            Some(b'[') => {
                Self::of_blocks(&content.parse::<Blocks>().unwrap_or_default().into_items())
            }
            _ => Self {
                text: content
                    .as_str()
                    .unwrap_or(content.json_or_empty().into())
                    .into(),
                images: Vec::new(),
            },
        }
    }

    pub fn of_blocks(blocks: &[Block<'a>]) -> Self {
        let texts: Vec<_> = blocks
            .iter()
            .filter_map(|block| block.text.as_str())
            .collect();
        Self {
            text: texts.join("\n"),
            images: blocks.iter().flat_map(images_in).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }

    /// Makes this the text and the images of `part`.
    pub fn into_part(self, part: Part<'a>) -> Part<'a> {
        Part {
            content: self.text,
            images: self.images,
            ..part
        }
    }
}

/// An image that a block only links to is left out, because loggia serves no other file.
fn images_in<'a>(block: &Block<'a>) -> Vec<EncodedImage<'a>> {
    let source: Block = block.source.object();
    let encoded = [block, &source]
        .into_iter()
        .filter(|block| block.mime.starts_with("image") && block.data.has_text());
    let urls = [block.url, block.uri, block.image_url.get("url")]
        .into_iter()
        .chain(block.image_urls.items());
    let inline = urls.filter(|url| url.starts_with("data:image"));
    let encoded = encoded.map(|block| EncodedImage::new(block.mime, block.data));
    encoded
        .chain(inline.map(EncodedImage::from_data_url))
        .collect()
}

/// Builds a result. Its content is not decoded for an outline.
pub(super) fn tool_result<'a>(
    call: Field,
    content: Field<'a>,
    failed: bool,
    detail: Detail,
) -> Part<'a> {
    let part = Part::tool_result(call.str_or_empty().into(), String::new(), failed);
    match detail {
        Detail::Full => Content::of(content).into_part(part),
        Detail::Outline => part,
    }
}

impl<'a> Record<'a> {
    /// Adds the user's prompt, unless it is empty.
    pub(super) fn add_prompt_of(&mut self, content: Content<'a>) {
        if !content.is_empty() {
            self.add_prompt(content.text, content.images);
        }
    }

    /// Adds an entry of a special kind, unless it is empty.
    pub(super) fn add_entry_of(&mut self, kind: Kind, content: Content<'a>) {
        if !content.is_empty() {
            self.parts.push(content.into_part(Part::of_kind(kind, "")));
        }
    }

    /// Adds the text, the thinking and the calls of a reply in Anthropic's format.
    pub(super) fn add_reply_blocks(&mut self, blocks: Blocks<'a>, detail: Detail) {
        if let Shape::Text(text) = blocks {
            return self.add_decoded_entry(EntryType::Agent, text.into());
        }
        for block in blocks.into_items() {
            match &*block.r#type.str_or_empty() {
                "text" => self.add_text_entry(EntryType::Agent, block.text, detail),
                "thinking" => self.add_text_entry(EntryType::Thinking, block.thinking, detail),
                "tool_use" => {
                    let name = block.name.str_or_empty();
                    self.parts
                        .push(tool_names::call(block.id, &name, block.input, detail));
                }
                "redacted_thinking" => {}
                other => self.add_unknown_type(format!("assistant/{other}")),
            }
        }
    }

    /// Ends the turn, unless the record has a call. This is for a record that is a whole reply.
    pub(super) fn end_turn_unless_calling(&mut self) {
        let is_calling = self
            .parts
            .iter()
            .any(|part| part.r#type == EntryType::ToolCall);
        self.add_turn_event(if is_calling {
            TurnEvent::Continued
        } else {
            TurnEvent::Ended
        });
    }
}
