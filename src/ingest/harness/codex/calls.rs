//! Codex CLI's calls. One may be written twice: as the model asked for it, and as it really ran.

use serde_json::{Value, json};

use super::{
    schema::{Item, Payload},
    script::{
        Call, {self},
    },
};
use crate::{
    ingest::harness::{
        CallLink, Detail, Key, Part, Record, TurnEvent, json::Field, patch, tool_call::call_with,
    },
    model::ToolKind,
    support::json::parse_bounded,
};

const COMMAND: &str = "exec_command";
const PATCH: &str = "apply_patch";

pub(super) fn call(record: &mut Record, call: &Payload, detail: Detail) {
    let (id, name) = (call.call_id.str(), call.name.str());
    let name = if name.is_empty() { "shell" } else { &name };
    record.turn(TurnEvent::WentOn);
    if name == "exec"
        && let Some(inner) = unwrapped(&call.input.str())
    {
        for (
            index,
            Call {
                tool,
                input,
                subject,
            },
        ) in inner.into_iter().enumerate()
        {
            let own_id = if index == 0 {
                id.clone()
            } else {
                format!("{id}#{index}").into()
            };
            let alias = match subject {
                Some(text) if tool == PATCH => files_key(patch::paths(&text)),
                command => Key::of(command.as_deref().unwrap_or(&own_id)),
            };
            let input = || parse_bounded(&input).unwrap_or_default();
            let link = Some(CallLink::Announces {
                alias,
                group: Key::of(&id),
            });
            record.parts.push(Part {
                link,
                ..part(&own_id, tool, input, detail)
            });
        }
        return;
    }
    let input = || match call.arguments.text() {
        Some(text) => parse_bounded(&text).unwrap_or(text.into()),
        None => call.input.tree().or(call.action.tree()).unwrap_or_default(),
    };
    record.parts.push(part(&id, name, input, detail));
}

/// The calls in a script, if they can be shown in its place. Only these two report their own results.
fn unwrapped(source: &str) -> Option<Vec<Call<'_>>> {
    let reports = |call: &Call| call.tool == COMMAND || call.tool == PATCH;
    script::calls(source).filter(|calls| calls.len() == 1 || calls.iter().all(reports))
}

fn part<'a>(id: &str, name: &str, input: impl FnOnce() -> Value, detail: Detail) -> Part<'a> {
    let kind = match name {
        "view_image" => ToolKind::Read,
        PATCH => ToolKind::Edit,
        "web_search" => ToolKind::Search,
        COMMAND | "exec" | "shell" | "shell_command" | "write_stdin" => ToolKind::Execute,
        "spawn_agent" => ToolKind::Agent,
        "request_user_input" => ToolKind::Ask,
        _ => ToolKind::Other,
    };
    let usable = || match input() {
        Value::String(text) if name == PATCH => patch::as_input(&text),
        Value::Object(mut fields) => match (fields.get("input"), fields.get("command")) {
            (Some(Value::String(text)), _) if name == PATCH => patch::as_input(text),
            (_, Some(words @ Value::Array(_))) => {
                fields.insert("command".into(), command_line(words).into());
                fields.into()
            }
            _ => fields.into(),
        },
        other => other,
    };
    call_with(id.into(), name, kind, usable, detail).once("call", id)
}

/// `["bash", "-lc", "ls"]` is `ls`.
fn command_line(words: &Value) -> String {
    let words: Vec<_> = words
        .as_array()
        .into_iter()
        .flatten()
        .chain([words])
        .filter_map(Value::as_str)
        .collect();
    match words[..] {
        [.., "-c" | "-lc" | "-Command", script] => script.into(),
        _ => words.join(" "),
    }
}

/// By their names alone, since a patch's paths may be relative.
fn files_key<'a>(paths: impl Iterator<Item = &'a str>) -> Key {
    let mut names: Vec<_> = paths
        .filter_map(|path| path.rsplit(['/', '\\']).next())
        .collect();
    names.sort_unstable();
    names.dedup();
    Key::of(names.join("\0"))
}

pub(super) fn command_ran(record: &mut Record, item: &Item, detail: Detail) {
    let command = command_line(&item.command.tree().unwrap_or_default());
    let call = part(&item.id.str(), COMMAND, || json!({"cmd": command}), detail);
    report(
        record,
        item,
        call,
        Key::of(&command),
        item.aggregated_output.content(detail),
    );
}

pub(super) fn files_changed(record: &mut Record, item: &Item, detail: Detail) {
    let changes = item.changes.tree().unwrap_or_default();
    let files = || changes.as_object().into_iter().flatten();
    let edit = |(path, change): (&String, &Value)| match change["type"].as_str() {
        Some("add") => json!({"path": path, "content": change["content"]}),
        Some("delete") => json!({"path": path, "old_string": change["content"]}),
        _ => json!({"path": path, "patch": change["unified_diff"]}),
    };
    let input = || match &changes {
        Value::String(_) => changes.clone(),
        _ => json!({"edits": files().map(edit).collect::<Vec<_>>()}),
    };
    let call = part(&item.id.str(), PATCH, input, detail);
    let output = item.stdout.content(detail) + &item.stderr.content(detail);
    report(
        record,
        item,
        call,
        files_key(files().map(|(path, _)| path.as_str())),
        output,
    );
}

fn report<'a>(record: &mut Record<'a>, item: &Item, call: Part<'a>, alias: Key, output: String) {
    let (id, status) = (item.id.str(), item.status.str());
    let failed = matches!(&*status, "failed" | "declined")
        || item.exit_code.parse::<i64>().is_some_and(|code| code != 0);
    let output = if output.is_empty() && status == "declined" {
        "Declined".into()
    } else {
        output
    };
    record.parts.push(Part {
        link: Some(CallLink::Reports(alias)),
        ..call
    });
    record
        .parts
        .push(Part::result(id.to_string(), output, failed).once("result", &id));
}

/// The provider runs it, and no output is recorded.
pub(super) fn web_search(record: &mut Record, search: &Payload, timestamp: Field, detail: Detail) {
    let id = search.id.string().unwrap_or_else(|| {
        format!(
            "search {:?}",
            Key::of(timestamp.str() + search.action.raw())
        )
    });
    record.parts.push(part(
        &id,
        "web_search",
        || search.action.tree().unwrap_or_default(),
        detail,
    ));
    record
        .parts
        .push(Part::result(id.clone(), String::new(), false).once("result", &id));
}
