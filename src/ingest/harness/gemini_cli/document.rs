//! Converts the file of an older Gemini CLI to the log of edits that newer versions write.
//!
//! The older file is one JSON object, which is rewritten whole at each change. The lines made from
//! it must only ever grow at their end, so whatever changes later is kept out of the earlier lines.

use serde_json::{Map, Value, json};

use crate::ingest::harness::{ConvertedDocument, Labels, TitleRank};

/// Makes a header line, and then the lines of each message.
pub(super) fn convert(text: &str) -> Option<ConvertedDocument> {
    let mut header: Map<String, Value> = serde_json::from_str(text).ok()?;
    let Some(Value::Array(messages)) = header.shift_remove("messages") else {
        let lines = format!("{}\n", Value::from(header));
        return Some(ConvertedDocument {
            lines,
            labels: Labels::default(),
        });
    };
    header.shift_remove("lastUpdated");
    let summary = header.shift_remove("summary");

    let mut lines = vec![header.into()];
    for message in messages {
        match message {
            Value::Object(message) => push_message(&mut lines, message),
            other => lines.push(other),
        }
    }
    let title = summary
        .as_ref()
        .and_then(Value::as_str)
        .filter(|title| !title.is_empty());
    Some(ConvertedDocument {
        lines: lines.iter().map(|line| format!("{line}\n")).collect(),
        labels: Labels {
            title: title.map(|title| (TitleRank::Generated, title.into())),
            ..Labels::default()
        },
    })
}

/// A message gains its token counts and tool calls after it is first written. Each of those goes on
/// a line of its own, in the order in which Gemini CLI adds them.
fn push_message(lines: &mut Vec<Value>, mut message: Map<String, Value>) {
    let tokens = message.shift_remove("tokens");
    let calls = message.shift_remove("toolCalls");
    let update = |name: &str, value: Value| {
        json!({
            "id": message.get("id"),
            "timestamp": message.get("timestamp"),
            "type": message.get("type"),
            name: value,
        })
    };
    let calls = calls.iter().filter_map(Value::as_array).flatten();
    let mut updates: Vec<_> = calls
        .map(|call| update("toolCalls", json!([call])))
        .collect();
    if let Some(tokens) = tokens.filter(|tokens| !tokens.is_null()) {
        // A message with no text is first written for its calls, and gets its tokens after them.
        let has_no_text = message.get("content").is_some_and(|content| content == "");
        let position = if has_no_text { updates.len() } else { 0 };
        updates.insert(position, update("tokens", tokens));
    }
    lines.push(message.into());
    lines.extend(updates);
}
