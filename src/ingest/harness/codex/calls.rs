//! Makes entries for Codex CLI's tool calls.
//!
//! Most models call tools from JavaScript, which they pass to a tool named `exec`. Codex records
//! that request, and later reports each command and file change under another id. The request and
//! the report get the same alias in their [`CallLink`]s, so that the call is shown only once.

use serde_json::{Value, json};

use super::{
    edits::{changed_paths, recorded_edits},
    schema::{Item, Payload},
    script::{self, ScriptCall},
};
use crate::{
    ingest::harness::{
        CallLink, Detail, Key, Part, Record, TurnEvent, json::Field, patch, text::file_name,
        tool_call,
    },
    model::ToolKind,
    support::json::parse_bounded,
};

pub(super) const COMMAND_TOOL: &str = "exec_command";
pub(super) const PATCH_TOOL: &str = "apply_patch";

/// Adds a call as the model requested it. A script is replaced by the calls in it, if possible.
pub(super) fn add_requested_call(record: &mut Record, call: &Payload, detail: Detail) {
    let id = call.call_id.str_or_empty();
    let name = call.name.str_or_empty();
    // A `local_shell_call` has no name.
    let name = if name.is_empty() { "shell" } else { &name };
    record.add_turn_event(TurnEvent::Continued);
    if name == "exec"
        && let Some(calls) = calls_to_show(&call.input.str_or_empty())
    {
        add_script_calls(record, &id, &calls, detail);
        return;
    }
    let input = || match call.arguments.as_str() {
        Some(text) => parse_bounded(&text).unwrap_or(text.into()),
        None => call
            .input
            .to_value()
            .or(call.action.to_value())
            .unwrap_or_default(),
    };
    let mut part = call_part(&id, name, input, detail);
    if name == PATCH_TOOL {
        let input = input();
        let text = input.as_str().or(input["input"].as_str());
        part.edited_paths = patch::touched_paths(text.unwrap_or_default());
    }
    record.parts.push(part);
}

/// Returns the calls in a script, if they can be shown in its place.
///
/// A script has only one output. It can stand for several calls only if they are all commands or
/// patches, because Codex reports the results of those separately.
fn calls_to_show(source: &str) -> Option<Vec<ScriptCall<'_>>> {
    let is_reported = |call: &ScriptCall| call.tool == COMMAND_TOOL || call.tool == PATCH_TOOL;
    script::find_calls(source).filter(|calls| calls.len() == 1 || calls.iter().all(is_reported))
}

/// The first call takes the script's id, and later ones add `#1`, `#2` and so on.
fn add_script_calls(record: &mut Record, script_id: &str, calls: &[ScriptCall], detail: Detail) {
    for (index, call) in calls.iter().enumerate() {
        let id = match index {
            0 => script_id,
            _ => &format!("{script_id}#{index}"),
        };
        let alias = match &call.subject {
            _ if call.tool.starts_with("mcp__") => mcp_alias(call.tool),
            Some(text) if call.tool == PATCH_TOOL => alias_for_files(patch::paths(text)),
            Some(command) => Key::of(command),
            None => Key::of(id),
        };
        let input = || parse_bounded(&call.input).unwrap_or_default();
        let mut part = call_part(id, call.tool, input, detail);
        if let (PATCH_TOOL, Some(text)) = (call.tool, &call.subject) {
            part.edited_paths = patch::touched_paths(text);
        }
        part.link = Some(CallLink::Announces {
            alias,
            group: Key::of(script_id),
        });
        record.parts.push(part);
    }
}

pub(super) fn call_part<'a>(
    id: &str,
    name: &str,
    input: impl FnOnce() -> Value,
    detail: Detail,
) -> Part<'a> {
    let input = || normalize_input(name, input());
    tool_call::from_value(id.into(), name, tool_kind(name), input, detail).deduplicated("call", id)
}

fn tool_kind(name: &str) -> ToolKind {
    match name {
        "view_image" => ToolKind::Read,
        PATCH_TOOL => ToolKind::Edit,
        "web_search" | "tool_search" => ToolKind::Search,
        COMMAND_TOOL | "exec" | "shell" | "shell_command" | "write_stdin" => ToolKind::Execute,
        "spawn_agent" => ToolKind::Agent,
        "request_user_input" => ToolKind::Ask,
        _ => ToolKind::Other,
    }
}

/// Splits a patch into an edit for each file, and joins a command that is an array into one line.
fn normalize_input(name: &str, input: Value) -> Value {
    match input {
        Value::String(text) if name == PATCH_TOOL => patch::to_tool_input(&text),
        Value::Object(mut fields) => match (fields.get("input"), fields.get("command")) {
            (Some(Value::String(text)), _) if name == PATCH_TOOL => patch::to_tool_input(text),
            (_, Some(words @ Value::Array(_))) => {
                fields.insert("command".into(), command_line(words).into());
                fields.into()
            }
            _ => fields.into(),
        },
        other => other,
    }
}

/// Turns a command into the line that a person would type, so `["bash", "-lc", "ls"]` gives `ls`.
fn command_line(command: &Value) -> String {
    let words: Vec<&str> = match command {
        Value::Array(words) => words.iter().filter_map(Value::as_str).collect(),
        other => return other.as_str().unwrap_or_default().into(),
    };
    match words[..] {
        [.., "-c" | "-lc" | "-Command", script] => script.into(),
        _ => words.join(" "),
    }
}

/// Identifies a patch by the files that it changes. It uses only their names, since the paths in a
/// request may be relative.
fn alias_for_files<'a>(paths: impl Iterator<Item = &'a str>) -> Key {
    let mut names: Vec<_> = paths.map(file_name).collect();
    names.sort_unstable();
    names.dedup();
    Key::of(names.join("\0"))
}

/// Identifies an MCP tool by its name's letters and digits, since a script cannot spell the rest.
pub(super) fn mcp_alias(name: &str) -> Key {
    Key::of(name.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
}

/// Adds a command as it really ran, and its result.
pub(super) fn add_command_report(record: &mut Record, item: &Item, detail: Detail) {
    let command = command_line(&item.command.to_value().unwrap_or_default());
    let input = || json!({"cmd": command});
    let call = call_part(&item.id.str_or_empty(), COMMAND_TOOL, input, detail);
    let output = item.aggregated_output.content_for(detail);
    add_report(record, item, call, Key::of(&command), output);
}

/// Adds a patch as it was really applied, and its result.
pub(super) fn add_file_change_report<'a>(record: &mut Record<'a>, item: &Item<'a>, detail: Detail) {
    let changes = item.changes.to_value().unwrap_or_default();
    let files = || changes.as_object().into_iter().flatten();
    let to_edit = |(path, change): (&String, &Value)| match change["type"].as_str() {
        Some("add") => json!({"path": path, "content": change["content"]}),
        Some("delete") => json!({"path": path, "old_string": change["content"]}),
        _ => json!({"path": path, "patch": change["unified_diff"]}),
    };
    let input = || match &changes {
        Value::String(_) => changes.clone(),
        _ => json!({"edits": files().map(to_edit).collect::<Vec<_>>()}),
    };
    let call = call_part(&item.id.str_or_empty(), PATCH_TOOL, input, detail);
    let alias = alias_for_files(files().map(|(path, _)| path.as_str()));
    let output = item.stdout.content_for(detail) + &item.stderr.content_for(detail);
    add_report(record, item, call, alias, output);
    // The result names the files, since the call that is shown may be a shell command.
    if let Some(result) = record.parts.last_mut() {
        result.edited_paths = changed_paths(&changes);
        result.edits = (detail == Detail::Full).then(|| recorded_edits(item.changes));
    }
}

fn add_report<'a>(
    record: &mut Record<'a>,
    item: &Item,
    mut call: Part<'a>,
    alias: Key,
    mut output: String,
) {
    call.link = Some(CallLink::Reports(alias));
    record.parts.push(call);

    let id = item.id.str_or_empty();
    let status = item.status.str_or_empty();
    let failed = matches!(&*status, "failed" | "declined")
        || item.exit_code.parse::<i64>().is_some_and(|code| code != 0);
    if output.is_empty() && status == "declined" {
        output = "Declined".into();
    }
    let result = Part::tool_result(id.to_string(), output, failed);
    record.parts.push(result.deduplicated("result", &id));
}

/// Adds a web search with an empty result. The provider runs it, and no output is recorded.
pub(super) fn add_web_search(
    record: &mut Record,
    search: &Payload,
    timestamp: Field,
    detail: Detail,
) {
    let id = search.id.non_empty_string().unwrap_or_else(|| {
        // Callers see this made-up id, so its form must not change.
        let Key(hash) = Key::of(timestamp.str_or_empty() + search.action.json_or_empty());
        format!("search Key({hash})")
    });
    let input = || search.action.to_value().unwrap_or_default();
    record
        .parts
        .push(call_part(&id, "web_search", input, detail));
    let result = Part::tool_result(id.clone(), String::new(), false);
    record.parts.push(result.deduplicated("result", &id));
}
