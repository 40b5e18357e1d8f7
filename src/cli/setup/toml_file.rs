//! Adds loggia's MCP server or its hooks to a TOML file, or removes them.
//!
//! Whole lines are appended or cut out, because an editing library would change the file's line
//! endings, and drop the comments above a table together with the table.

use std::{ops::Range, path::Path};

use anyhow::{Context, anyhow, ensure};
use serde_json::json;
use toml::{
    Spanned,
    de::{DeString, DeTable, DeValue},
};

use super::{
    created::Created,
    invocation::MARKER,
    json_file::{SERVER_NAME, added_setting},
};
use crate::ingest::harness::HookSetting;

const HOOKS: &str = "hooks";
const SERVERS: &str = "mcp_servers";
/// The keys of the server that may be removed with it. The harness itself writes `tools`.
const OWN_KEYS: [&str; 3] = ["command", "args", "tools"];
/// Stands in the list of what was created for the line break that a file's last line lacked.
const LAST_LINE_BREAK: [&str; 1] = ["line break"];

/// Returns the text with this program and these arguments as loggia's server. One that the user
/// wrote is left alone.
pub(super) fn add_server(
    text: &str,
    program: &str,
    arguments: &[String],
    path: &Path,
    created: &mut Created,
) -> anyhow::Result<String> {
    // A JSON string or list is valid TOML too.
    let settings = [("command", json!(program)), ("args", json!(arguments))];
    let document = parse(text)?;
    if let Some((_, server)) = find_server(&document) {
        let own = Some(server.get_ref()).filter(|server| is_own(text, server));
        let replace = |(name, value): &(&str, serde_json::Value)| {
            Some((own?.get(*name)?.span(), value.to_string()))
        };
        return checked(replace_all(
            text,
            settings.iter().filter_map(replace).collect(),
        ));
    }
    let header = format!("[{SERVERS}.{SERVER_NAME}]");
    checked(append_table(text, &header, &settings, path, created))
}

/// Returns the text with this command as loggia's hook for exactly these events.
pub(super) fn set_hooks(
    text: &str,
    events: &[HookSetting],
    command: &str,
    path: &Path,
    created: &mut Created,
) -> anyhow::Result<String> {
    let document = parse(text)?;
    let hooks = document
        .get(HOOKS)
        .and_then(|hooks| hooks.get_ref().as_array());
    let text_of = |hook: &Spanned<DeValue>, key: &str| {
        let value = hook
            .get_ref()
            .get(key)
            .and_then(|value| value.get_ref().as_str());
        value.unwrap_or_default().to_owned()
    };
    let own: Vec<_> = hooks
        .into_iter()
        .flatten()
        .filter(|hook| text_of(hook, "command").contains(MARKER))
        .collect();
    let present = own
        .iter()
        .map(|hook| (text_of(hook, "event"), text_of(hook, "command")));
    if present.eq(events
        .iter()
        .map(|setting| (setting.event.to_owned(), command.to_owned())))
    {
        return Ok(text.into());
    }
    let mut changed = text.to_owned();
    // Later tables go first, so that the places of the earlier ones stay valid.
    for hook in own.iter().rev() {
        let lines = lines_of(text, hook.span().start, hook.get_ref(), hook.span().end);
        changed = remove_table(&changed, lines, path, created);
    }
    for setting in events {
        let settings = [
            ("event", json!(setting.event)),
            ("command", json!(command)),
            ("timeout", json!(setting.timeout)),
        ];
        changed = append_table(&changed, &format!("[[{HOOKS}]]"), &settings, path, created);
    }
    parse(&changed)
        .with_context(|| format!("its `{HOOKS}` has a form that loggia cannot change"))?;
    Ok(changed)
}

fn append_table(
    text: &str,
    header: &str,
    settings: &[(&str, serde_json::Value)],
    path: &Path,
    created: &mut Created,
) -> String {
    let newline = line_break(text);
    let mut changed = text.to_owned();
    if !text.is_empty() {
        if !text.ends_with('\n') {
            created.add(path, &LAST_LINE_BREAK);
            changed += newline;
        }
        changed += newline;
    }
    changed += &format!("{header}{newline}");
    for (key, value) in settings {
        changed += &format!("{key} = {value}{newline}");
    }
    changed
}

pub(super) fn remove_server(
    text: &str,
    path: &Path,
    created: &mut Created,
) -> anyhow::Result<String> {
    let document = parse(text)?;
    let Some((key, server)) =
        find_server(&document).filter(|(_, server)| is_own(text, server.get_ref()))
    else {
        return Ok(text.into());
    };
    // A line that is appended to the file belongs to its last table, whatever the user meant.
    for name in server
        .get_ref()
        .as_table()
        .into_iter()
        .flat_map(DeTable::keys)
    {
        let name = name.get_ref().as_ref();
        ensure!(OWN_KEYS.contains(&name), "{}", added_setting(name));
    }
    let lines = lines_of(text, key.span().start, server.get_ref(), server.span().end);
    checked(remove_table(text, lines, path, created))
}

/// Cuts out a table's lines. If it was the last, the line breaks that were added before it go too.
fn remove_table(
    text: &str,
    lines: Vec<Range<usize>>,
    path: &Path,
    created: &mut Created,
) -> String {
    let start = lines.iter().map(|lines| lines.start).min();
    let mut changed = replace_all(
        text,
        lines
            .into_iter()
            .map(|lines| (lines, String::new()))
            .collect(),
    );
    let newline = line_break(text);
    if start == Some(changed.len()) && changed.ends_with(&newline.repeat(2)) {
        changed.truncate(changed.len() - newline.len());
        let was_last_of_own = !changed.contains(MARKER);
        if was_last_of_own && created.take(path, &LAST_LINE_BREAK) {
            changed.truncate(changed.len() - newline.len());
        }
    }
    changed
}

fn find_server<'a, 'i>(
    document: &'a DeTable<'i>,
) -> Option<(&'a Spanned<DeString<'i>>, &'a Spanned<DeValue<'i>>)> {
    document
        .get(SERVERS)?
        .get_ref()
        .as_table()?
        .get_key_value(SERVER_NAME)
}

fn is_own(text: &str, server: &DeValue) -> bool {
    server
        .get("args")
        .is_some_and(|arguments| text[arguments.span()].contains(MARKER))
}

fn line_break(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Replaces ranges of the text, which may overlap.
fn replace_all(text: &str, mut replacements: Vec<(Range<usize>, String)>) -> String {
    replacements.sort_by_key(|(span, _)| span.start);
    let (mut changed, mut end) = (text.to_owned(), text.len());
    for (span, new) in replacements.into_iter().rev() {
        changed.replace_range(span.start..span.end.min(end), &new);
        end = span.start;
    }
    changed
}

fn checked(changed: String) -> anyhow::Result<String> {
    parse(&changed)
        .with_context(|| format!("its `{SERVERS}` has a form that loggia cannot change"))?;
    Ok(changed)
}

fn parse(text: &str) -> anyhow::Result<DeTable<'_>> {
    // The library's own report would quote the line, which may hold a key.
    let document = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        anyhow!("line {line}: {}", error.message())
    })?;
    Ok(document.into_inner())
}

/// Returns the lines that define a value, whose key starts at `start`. A table's own line is its
/// header. The harness may have added tables below the server's.
fn lines_of(text: &str, start: usize, value: &DeValue, end: usize) -> Vec<Range<usize>> {
    let whole_lines = |end: usize| {
        let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
        first..text[end..].find('\n').map_or(text.len(), |at| end + at + 1)
    };
    let DeValue::Table(table) = value else {
        return vec![whole_lines(end)];
    };
    let inner = table.iter().flat_map(|(key, value)| {
        lines_of(text, key.span().start, value.get_ref(), value.span().end)
    });
    inner.chain([whole_lines(start)]).collect()
}
