//! Extracts text, images and tool results from the content of a Gemini CLI message or tool call.

use super::schema::{Binary, Call, Content, Outcome, Response};
use crate::ingest::harness::{
    Detail, Part, Record,
    json::{Field, Shape},
    record::EncodedImage,
    text::{file_name, first_bytes, is_nonzero_after, last_bytes},
};

pub(super) const SHELL_TOOL: &str = "run_shell_command";
pub(super) const OUTPUT_FILE_LABEL: &str = "For full output see: ";
/// How many bytes at the end of a command's output are searched for its exit code.
const EXIT_TRAILER_BYTES: usize = 200;
/// How many bytes at the start of an output are searched for the name of the file with all of it.
const OUTPUT_HEADER_BYTES: usize = 1000;

/// What content holds apart from tool results.
pub(super) struct TextAndImages<'a> {
    pub text: Option<String>,
    pub images: Vec<EncodedImage<'a>>,
}

/// Returns whether the content's first text starts with `prefix`, without decoding that text.
pub(super) fn starts_with(content: &Content, prefix: &str) -> bool {
    match content {
        Shape::Text(text) => text.starts_with(prefix),
        Shape::Array(blocks) => blocks
            .first()
            .is_some_and(|block| block.text.starts_with(prefix)),
        _ => false,
    }
}

/// Returns the content's text blocks, decoded.
pub(super) fn texts(content: &Content) -> Vec<String> {
    match content {
        Shape::Text(text) => vec![text.to_string()],
        Shape::Array(blocks) => blocks
            .iter()
            .filter_map(|block| block.text.non_empty_string())
            .collect(),
        _ => Vec::new(),
    }
}

/// Adds the tool results in `content` to the record, and returns the rest of the content.
/// `call` is the call whose result the content is, or `None` for the content of a message.
pub(super) fn extract_results<'a>(
    record: &mut Record<'a>,
    content: Content<'a>,
    call: Option<&Call>,
    detail: Detail,
) -> TextAndImages<'a> {
    let mut images = Vec::new();
    if let Shape::Text(text) = content {
        let text = (!text.is_empty()).then(|| text.into());
        return TextAndImages { text, images };
    }
    let mut texts = Vec::new();
    for block in content.into_items() {
        if block.thought.is_true() {
            continue;
        }
        if let Some(text) = block.text.non_empty_string() {
            texts.push(text);
        }
        if let Some(image) = to_image(block.inline_data) {
            images.push(image);
        }
        if let Shape::Object(response) = block.function_response {
            record.parts.push(tool_result(response, call, detail));
        }
    }
    let text = (!texts.is_empty()).then(|| texts.join("\n"));
    TextAndImages { text, images }
}

fn to_image<'a>(binary: Shape<'a, Binary<'a>>) -> Option<EncodedImage<'a>> {
    let Binary { data, mime_type } = binary.into_object();
    let is_image = mime_type.str_or_empty().starts_with("image/");
    is_image.then_some(EncodedImage::new(mime_type, data))
}

/// A result is written twice: inside its call, and again in a `user` message. The first is kept.
fn tool_result<'a>(response: Response<'a>, call: Option<&Call>, detail: Detail) -> Part<'a> {
    let id = call.map_or(response.id, |call| call.id).str_or_empty();
    let Outcome { output, error } = response.response.into_object();
    let has_error = error.json().is_some();
    let tool_name = response.name.str_or_empty();
    let failed = has_error
        || call.is_some_and(|call| matches!(&*call.status.str_or_empty(), "error" | "cancelled"))
        || (tool_name == SHELL_TOOL && ends_with_error_code(output));
    let mut part =
        Part::tool_result(id.to_string(), String::new(), failed).deduplicated("result", &id);
    if detail == Detail::Outline {
        return part;
    }
    part.content = unwrap_output(if has_error { error } else { output }, &tool_name);
    part.output_file = output_file_name(&part.content).map(Into::into);
    let blocks = response.parts.parse::<Content>().unwrap_or_default();
    part.images = blocks
        .into_items()
        .into_iter()
        .filter_map(|block| to_image(block.inline_data))
        .collect();
    part
}

/// A command that fails still has the status `success`. Its exit code is only in its output.
fn ends_with_error_code(output: Field) -> bool {
    let end = last_bytes(output.json_or_empty(), EXIT_TRAILER_BYTES);
    is_nonzero_after(end, "\\nExit Code:") == Some(true)
}

/// The first line of an output that was cut short names the file that holds all of it.
fn output_file_name(output: &str) -> Option<&str> {
    let first_line = first_bytes(output, OUTPUT_HEADER_BYTES).lines().next()?;
    let (_, path) = first_line.split_once(OUTPUT_FILE_LABEL)?;
    Some(file_name(path))
}

/// Removes the tags and the label that Gemini CLI puts around an output for its model.
fn unwrap_output(output: Field, tool_name: &str) -> String {
    let whole = output.as_str().unwrap_or(output.json_or_empty().into());
    let inner = whole
        .strip_prefix("<untrusted_context>\n")
        .and_then(|rest| rest.strip_suffix("\n</untrusted_context>"))
        .unwrap_or(&whole);
    match inner.strip_prefix("Output: ") {
        Some(unlabelled) if tool_name == SHELL_TOOL => unlabelled.into(),
        _ => inner.into(),
    }
}
