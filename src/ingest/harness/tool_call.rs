//! Builds the entry for a tool call, in the same way for every harness.

use serde_json::{Value, value::RawValue};

use super::{Detail, Part, edits::paths_in_input};
use crate::{
    model::{EntryType, Tool, ToolKind, one_line},
    support::json::to_embeddable,
};

/// The most characters of a tool's name, and of its main argument, that an entry's content shows.
const MAX_SHOWN_CHARACTERS: usize = 1000;

/// JSON pointers into a call's input. The first that leads to a string gives the main argument.
const MAIN_ARGUMENTS: [&str; 18] = [
    "/command",
    "/cmd",
    "/file_path",
    "/notebook_path",
    "/pattern",
    "/url",
    "/query",
    "/questions/0/question",
    "/question",
    "/plan",
    "/subject",
    "/description",
    "/prompt",
    "/path",
    "/edits/0/path",
    "/message",
    "/filePath",
    "/filepath",
];

/// Builds a call from the JSON text of its input. Its content is `<name>: <main argument>`.
pub(super) fn from_json<'a>(
    id: String,
    name: &str,
    kind: ToolKind,
    input: Option<&str>,
    detail: Detail,
) -> Part<'a> {
    let mut part = Part::new(EntryType::ToolCall, "");
    let mut tool = Tool {
        id,
        kind: Some(kind.into()),
        ..Tool::default()
    };
    if detail == Detail::Full {
        tool.input = input.and_then(to_embeddable);
        let value = tool.parse_input().unwrap_or_default();
        let argument = main_argument(&value)
            .or(tool.input.as_deref().map(RawValue::get))
            .unwrap_or_default();
        part.content = describe(name, argument);
        tool.name = Some(name.into());
    }
    if kind == ToolKind::Edit {
        part.edited_paths = input.map(paths_in_input).unwrap_or_default();
    }
    part.tool = Some(tool);
    part
}

/// Returns a call's content.
pub(super) fn describe(name: &str, main_argument: &str) -> String {
    let [name, argument] = [name, main_argument].map(|text| one_line(text, MAX_SHOWN_CHARACTERS));
    format!("{name}: {argument}")
}

/// Builds a call whose input must be converted first. `input` is not called for an outline.
pub(super) fn from_value<'a>(
    id: String,
    name: &str,
    kind: ToolKind,
    input: impl FnOnce() -> Value,
    detail: Detail,
) -> Part<'a> {
    let input = (detail == Detail::Full).then(|| input().to_string());
    from_json(id, name, kind, input.as_deref(), detail)
}

/// Picks the argument that best describes a call: a well-known one, or else any string.
pub(super) fn main_argument(input: &Value) -> Option<&str> {
    let any = input
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    named_argument(input).or_else(|| any.chain([input]).find_map(Value::as_str))
}

pub(super) fn named_argument(input: &Value) -> Option<&str> {
    MAIN_ARGUMENTS
        .iter()
        .find_map(|pointer| input.pointer(pointer)?.as_str())
}
