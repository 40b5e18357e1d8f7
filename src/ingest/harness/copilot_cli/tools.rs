//! Makes entries for Copilot CLI's tool calls and their results.

use super::schema::{Binary, Data};
use crate::{
    ingest::harness::{
        Detail, Part, Record, RecordedEdits,
        json::{Field, Shape},
        patch,
        record::EncodedImage,
        text::{is_nonzero_after, last_bytes},
        tool_call,
    },
    model::{Edit, EditAction, ToolKind},
};

/// How many bytes at the end of a command's output are searched for its exit code.
const EXIT_TRAILER_BYTES: usize = 60;

/// Returns the images among some attachments. Newer versions keep the bytes in another record.
pub(super) fn images_in<'a>(binaries: Shape<'a, Binary<'a>>) -> Vec<EncodedImage<'a>> {
    binaries
        .into_items()
        .into_iter()
        .filter(|binary| binary.mime_type.starts_with("image/"))
        .filter(|binary| binary.data.has_text() || binary.asset_id.has_text())
        .map(|image| EncodedImage {
            asset: image.asset_id.key(),
            ..EncodedImage::new(image.mime_type, image.data)
        })
        .collect()
}

/// A call is written twice: in the model's message, and when it starts to run. The first is kept.
pub(super) fn call_part<'a>(id: Field, name: Field, arguments: Field, detail: Detail) -> Part<'a> {
    let id = id.str_or_empty();
    let name = name.str_or_empty();
    let kind = tool_kind(&name);
    let part = if name == "apply_patch" && arguments.has_text() {
        let text = arguments.str_or_empty();
        let input = || patch::to_tool_input(&text);
        Part {
            edited_paths: patch::touched_paths(&text),
            ..tool_call::from_value(id.to_string(), &name, kind, input, detail)
        }
    } else {
        tool_call::from_json(id.to_string(), &name, kind, arguments.json(), detail)
    };
    part.deduplicated("call", &id)
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "view" => ToolKind::Read,
        "create" | "edit" | "apply_patch" => ToolKind::Edit,
        "grep" | "glob" | "rg" | "web_search" => ToolKind::Search,
        "bash" | "powershell" | "read_bash" | "write_bash" | "stop_bash" => ToolKind::Execute,
        "web_fetch" => ToolKind::Fetch,
        "task" => ToolKind::Agent,
        "ask_user" | "exit_plan_mode" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

pub(super) fn add_tool_result<'a>(record: &mut Record<'a>, data: Data<'a>, detail: Detail) {
    let outcome = data.result.into_object();
    // A command that exits with an error still has `success: true`.
    let exited_with_error = match data.shell_execution.into_object().exit_code.parse::<i64>() {
        Some(code) => code != 0,
        None => ends_with_error_code(outcome.content),
    };
    let failed = exited_with_error || data.success.json() == Some("false");
    let output = if outcome.content.has_text() {
        outcome.content
    } else {
        data.error.into_object().message
    };
    let text = output.content_for(detail);
    if data.is_user_requested.is_true() {
        record.add_shell_output(text, failed);
        return;
    }
    let id = data.tool_call_id.str_or_empty();
    let mut part = Part::tool_result(id.to_string(), text, failed).deduplicated("result", &id);
    part.images = images_in(outcome.binary_results_for_llm);
    let diff = outcome.detailed_content;
    if detail == Detail::Full && diff.starts_with(r"\ndiff --git ") {
        part.edits = Some(RecordedEdits::new(move || {
            edits_in_diff(&diff.str_or_empty())
        }));
    }
    record.parts.push(part);
}

/// Reads a diff in git's form. Reading a file gives one too, so the paths are made relative, and
/// then count only if the call was an edit.
fn edits_in_diff(diff: &str) -> Vec<Edit> {
    let to_edit = |section: &str| {
        let header = section.split("\n@@").next()?;
        let (_, path) = header.lines().next()?.rsplit_once(" b/")?;
        let action = if header.contains("\ncreate file") || header.contains("\nnew file") {
            EditAction::Create
        } else if header.contains("\ndeleted file") {
            EditAction::Delete
        } else {
            EditAction::Update
        };
        let mut edit = Edit::new(format!("./{path}"), action);
        edit.push_hunks(section.trim_end_matches('\n'));
        Some(edit)
    };
    diff.split("\ndiff --git ").filter_map(to_edit).collect()
}

/// Older versions give the exit code only in a last line, such as `<exited with exit code 1>`.
fn ends_with_error_code(output: Field) -> bool {
    let end = last_bytes(output.json_or_empty(), EXIT_TRAILER_BYTES);
    end.rsplit_once('<').is_some_and(|(_, trailer)| {
        trailer.ends_with(">\"") && is_nonzero_after(trailer, "with exit code") == Some(true)
    })
}
