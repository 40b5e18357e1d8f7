//! The older file, which is one JSON object that is rewritten whole, as the log that replaced it.

use serde_json::{Map, Value, json};

/// What a message gains later goes on lines of its own, in the order in which it is gained.
pub(super) fn lines(text: &str) -> Option<String> {
    let mut header: Map<String, Value> = serde_json::from_str(text).ok()?;
    let Some(Value::Array(messages)) = header.shift_remove("messages") else {
        return Some(format!("{}\n", Value::from(header)));
    };
    header.shift_remove("lastUpdated");
    let summary = header
        .shift_remove("summary")
        .map(|summary| json!({"$set": {"summary": summary}}));
    let mut lines = vec![header.into()];
    for message in messages {
        let Value::Object(mut message) = message else {
            lines.push(message);
            continue;
        };
        let (tokens, calls) = (
            message.shift_remove("tokens"),
            message.shift_remove("toolCalls"),
        );
        let again = |name: &str, value: Value| json!({"id": message.get("id"), "timestamp": message.get("timestamp"), "type": message.get("type"), name: value});
        let calls = calls.iter().filter_map(Value::as_array).flatten();
        let mut later: Vec<_> = calls
            .map(|call| again("toolCalls", json!([call])))
            .collect();
        if let Some(tokens) = tokens.filter(|tokens| !tokens.is_null()) {
            // A message with no text is made by its calls, and is given its tokens after them.
            let is_silent = message.get("content").is_some_and(|content| content == "");
            later.insert(
                if is_silent { later.len() } else { 0 },
                again("tokens", tokens),
            );
        }
        lines.push(message.into());
        lines.extend(later);
    }
    Some(
        lines
            .iter()
            .chain(&summary)
            .map(|line| format!("{line}\n"))
            .collect(),
    )
}
