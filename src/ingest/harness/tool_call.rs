//! A tool call as an entry, for any harness.

use serde_json::{Value, value::RawValue};

use super::{Detail, Part};
use crate::{
    model::{EntryType, Tool, ToolKind, one_line},
    support::json::to_embeddable,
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
    let mut tool = Tool {
        id,
        kind: Some(kind.into()),
        ..Tool::default()
    };
    if detail == Detail::Full {
        tool.input = input.and_then(to_embeddable);
        let value = tool.input_tree().unwrap_or_default();
        let argument = main_argument(&value)
            .or(tool.input.as_deref().map(RawValue::get))
            .unwrap_or_default();
        part.content = format!(
            "{}: {}",
            one_line(name, LINE_CHARACTERS),
            one_line(argument, LINE_CHARACTERS)
        );
        tool.name = Some(name.into());
    }
    part.tool = Some(tool);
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
    let named = MAIN_ARGUMENTS
        .iter()
        .filter_map(|pointer| input.pointer(pointer));
    let any = input
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    named.chain(any).chain([input]).find_map(Value::as_str)
}
