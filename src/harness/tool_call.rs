//! A tool call as an entry, for any harness.

use serde_json::{Value, value::RawValue};

use super::{Detail, Part};
use crate::{
    jsonl::{MAX_DEPTH, flatten},
    transcript::{EntryType, Tool, ToolKind, one_line},
};

const LINE_CHARACTERS: usize = 1000;

/// Where a call's main argument is: the first of these that holds text.
const MAIN_ARGUMENTS: [&str; 16] = [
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
];

pub(super) fn call<'a>(
    id: String,
    name: &str,
    kind: ToolKind,
    input: Option<&str>,
    detail: Detail,
) -> Part<'a> {
    let mut part = Part::new(EntryType::ToolCall, "");
    let mut tool = Tool { id, kind: Some(kind), ..Tool::default() };
    if detail == Detail::Full {
        // A carriage return between tokens is valid JSON, but would end a line of an event stream.
        let input = input.map(|input| flatten(input, MAX_DEPTH).replace(['\r', '\n'], " "));
        let value =
            input.as_deref().and_then(|input| serde_json::from_str(input).ok()).unwrap_or_default();
        let argument = main_argument(&value).or(input.as_deref()).unwrap_or_default();
        part.entry.content =
            format!("{}: {}", one_line(name, LINE_CHARACTERS), one_line(argument, LINE_CHARACTERS));
        tool.name = Some(name.into());
        tool.input = input.and_then(|input| RawValue::from_string(input).ok());
    }
    part.entry.tool = Some(tool);
    part
}

/// The same, for an input that the harness did not write in a usable form.
pub(super) fn call_with<'a>(
    id: String,
    name: &str,
    kind: ToolKind,
    input: impl FnOnce() -> Value,
    detail: Detail,
) -> Part<'a> {
    let input = (detail == Detail::Full).then(|| input().to_string());
    call(id, name, kind, input.as_deref(), detail)
}

fn main_argument(input: &Value) -> Option<&str> {
    let named = MAIN_ARGUMENTS.iter().filter_map(|pointer| input.pointer(pointer));
    let any = input.as_object().into_iter().flat_map(|fields| fields.values());
    named.chain(any).chain([input]).find_map(Value::as_str)
}
