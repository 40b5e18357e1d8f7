//! Adds loggia's MCP server to a TOML file, or removes it.
//!
//! Whole lines are appended or cut out, because an editing library would change the file's line
//! endings, and drop the comments above a table together with the table.

use std::ops::Range;

use anyhow::{Context, anyhow};
use serde_json::json;
use toml::de::{DeTable, DeValue};

use super::{invocation::MARKER, json_file::SERVER_NAME};

const SERVERS: &str = "mcp_servers";

/// Returns the text with this program and arguments as loggia's server, or with no such server.
/// One that the user wrote is left alone.
pub(super) fn set_server(text: &str, wanted: Option<(&str, &[String])>) -> anyhow::Result<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    // A JSON string or list is valid TOML too.
    let settings = wanted
        .map(|(program, arguments)| [("command", json!(program)), ("args", json!(arguments))]);
    let document = parse(text)?;
    let servers = document
        .get(SERVERS)
        .and_then(|servers| servers.get_ref().as_table());
    let existing = servers.and_then(|servers| servers.get_key_value(SERVER_NAME));
    let mut changed = text.to_owned();
    match existing {
        None => {
            let Some(settings) = settings else {
                return Ok(changed);
            };
            if !text.is_empty() {
                changed += newline;
            }
            changed += &format!("[{SERVERS}.{SERVER_NAME}]{newline}");
            for (key, value) in settings {
                changed += &format!("{key} = {value}{newline}");
            }
        }
        Some((key, server)) => {
            let span_of = |name: &str| server.get_ref().get(name).map(|value| value.span());
            if !span_of("args").is_some_and(|span| text[span].contains(MARKER)) {
                return Ok(changed);
            }
            let mut replacements: Vec<_> = match settings {
                Some(settings) => {
                    let replace = |(name, value): (&str, serde_json::Value)| {
                        Some((span_of(name)?, value.to_string()))
                    };
                    settings.into_iter().filter_map(replace).collect()
                }
                None => {
                    let lines =
                        lines_of(text, key.span().start, server.get_ref(), server.span().end);
                    lines
                        .into_iter()
                        .map(|lines| (lines, String::new()))
                        .collect()
                }
            };
            replacements.sort_by_key(|(span, _)| span.start);
            let mut end = text.len();
            for (span, new) in replacements.into_iter().rev() {
                changed.replace_range(span.start..span.end.min(end), &new);
                end = span.start;
            }
            // Adding put a line break before the table.
            if wanted.is_none() && end == changed.len() && changed.ends_with(newline) {
                changed.truncate(end - newline.len());
            }
        }
    }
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
