//! Builds calls for the harnesses whose tools go by common names, such as `read_file` or `bash`.

use super::{detail::Detail, json::Field, patch, record::Part, tool_call};
use crate::model::ToolKind;

/// Case and underscores are ignored, since harnesses differ most in those.
pub(super) fn tool_kind(name: &str) -> ToolKind {
    match &*name.to_ascii_lowercase().replace('_', "") {
        "read" | "readfile" | "readfiles" | "readmanyfiles" | "readmediafile" | "readimage" => {
            ToolKind::Read
        }
        "edit" | "editor" | "multiedit" | "write" | "writefile" | "create" | "patch"
        | "applypatch" | "searchreplace" | "notebookedit" => ToolKind::Edit,
        "grep" | "grepsearch" | "glob" | "search" | "searchfiles" | "searchcodebase"
        | "codesearch" | "ls" | "list" | "listdirectory" | "listfilestoplevel"
        | "listfilesrecursive" | "tree" => ToolKind::Search,
        "bash" | "shell" | "exec" | "execute" | "terminal" | "runshellcommand" | "runcommands"
        | "executecommand" => ToolKind::Execute,
        "fetch" | "fetchurl" | "webfetch" | "websearch" | "webextract" | "fetchwebcontent" => {
            ToolKind::Fetch
        }
        "task" | "agent" | "subagent" | "delegate" | "delegatetask" | "spawn" | "spawnagent" => {
            ToolKind::Agent
        }
        "question"
        | "askquestion"
        | "askuser"
        | "askuserquestion"
        | "askfollowupquestion"
        | "clarify"
        | "exitplanmode"
        | "exitspecmode"
        | "planexit" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

/// `input` is an object, or a string that holds its JSON, as in OpenAI's format.
pub(super) fn call<'a>(id: Field, name: &str, input: Field, detail: Detail) -> Part<'a> {
    call_of_kind(id, name, tool_kind(name), input, detail)
}

pub(super) fn call_of_kind<'a>(
    id: Field,
    name: &str,
    kind: ToolKind,
    input: Field,
    detail: Detail,
) -> Part<'a> {
    let id = id.str_or_empty().into_owned();
    if detail == Detail::Outline && kind != ToolKind::Edit {
        return tool_call::from_json(id, name, kind, None, detail);
    }
    let encoded = input.as_str();
    let input = encoded
        .as_deref()
        .map(Field::of)
        .unwrap_or_default()
        .or(input);
    match patch_in(input).filter(|_| kind == ToolKind::Edit) {
        Some(text) => Part {
            edited_paths: patch::touched_paths(&text),
            ..tool_call::from_value(id, name, kind, || patch::to_tool_input(&text), detail)
        },
        None => tool_call::from_json(id, name, kind, input.json(), detail),
    }
}

fn patch_in(input: Field) -> Option<String> {
    const START: &str = "*** Begin Patch";
    memchr::memmem::find(input.json()?.as_bytes(), START.as_bytes())?;
    let candidates = ["patchText", "patch", "input"].map(|key| input.get(key));
    let mut texts = candidates
        .into_iter()
        .chain([input])
        .filter_map(Field::non_empty_string);
    texts.find(|text| text.trim_start().starts_with(START))
}
