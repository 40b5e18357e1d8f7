//! Shortens an entry so that its JSON fits in a number of bytes and is still valid.

use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{Edit, Entry};
use crate::support::json::{MaybeKnown, UnknownFields, parse_bounded};

/// A tool's id or name is cut at this size, which no real one reaches.
const MAX_TOOL_LABEL_BYTES: usize = 200;
const MAX_AGENT_NAME_BYTES: usize = 64;
/// The name of a type or a kind from a newer version is cut at this size.
const MAX_UNKNOWN_NAME_BYTES: usize = 64;
/// Each string in a tool's input is cut to the input's budget divided by one of these numbers. They
/// are tried in order until the input fits.
const STRING_BUDGET_DIVISORS: [usize; 3] = [3, 16, 128];

impl Entry {
    /// Returns the entry as JSON of at most `limit` bytes. The limit must be 1,500 or more, which
    /// leaves room for the fields that are never shortened.
    pub fn encode(mut self, limit: usize) -> Box<RawValue> {
        let full_size = if self.content.len() > limit {
            // The content may be huge, so it is measured instead of being encoded.
            let content = std::mem::take(&mut self.content);
            let size = json_size(&self) + escaped_size(&content);
            self.content = content;
            size
        } else {
            let whole = encode(&self);
            if whole.get().len() <= limit {
                return whole;
            }
            whole.get().len()
        };
        self.cut = self.cut.max(Some(full_size as u64));
        self.shorten(limit);
        encode(&self)
    }

    fn shorten(&mut self, limit: usize) {
        // Set the content and the input aside, to see how much room the other fields leave.
        let mut content = std::mem::take(&mut self.content);
        let input = self.tool.as_mut().and_then(|tool| tool.input.take());
        let edits = std::mem::take(&mut self.edits);
        self.truncate_names();
        self.drop_unknown_fields_to_fit(limit / 2);

        // Patches repeat the input, so they give way first, down to a quarter of the room.
        let room = limit - json_size(self) - ",\"input\":,\"edits\":[]".len();
        let input_size = input.as_ref().map_or(0, |input| input.get().len());
        let unused = room.saturating_sub(fitting_prefix(&content, room).escaped_size + input_size);
        self.edits = shorten_edits(edits, unused.max(room / 4));
        let room = limit - json_size(self) - ",\"input\":".len();

        // Up to half of the room is reserved for the content, which also gets any that the input
        // does not use.
        let input_budget = room - fitting_prefix(&content, room / 2).escaped_size;
        if let Some(tool) = &mut self.tool {
            tool.input = input.and_then(|input| shorten_input(input, input_budget));
        }
        truncate(&mut content, limit - json_size(self));
        self.content = content;
    }

    fn truncate_names(&mut self) {
        truncate_unknown_name(&mut self.r#type);
        if let Some(agent) = &mut self.agent {
            truncate(agent, MAX_AGENT_NAME_BYTES);
        }
        if let Some(kind) = &mut self.kind {
            truncate_unknown_name(kind);
        }
        let Some(tool) = &mut self.tool else {
            return;
        };
        truncate(&mut tool.id, MAX_TOOL_LABEL_BYTES);
        if let Some(name) = &mut tool.name {
            truncate(name, MAX_TOOL_LABEL_BYTES);
        }
        if let Some(kind) = &mut tool.kind {
            truncate_unknown_name(kind);
        }
    }

    /// Drops the largest unknown fields until the entry fits. A field whose meaning is unknown
    /// cannot be shortened.
    fn drop_unknown_fields_to_fit(&mut self, limit: usize) {
        let mut entry_fields = std::mem::take(&mut self.unknown_fields);
        let mut tool_fields = self
            .tool
            .as_mut()
            .map(|tool| std::mem::take(&mut tool.unknown_fields))
            .unwrap_or_default();
        let mut room = limit.saturating_sub(json_size(self));
        keep_smallest(&mut entry_fields, &mut room);
        keep_smallest(&mut tool_fields, &mut room);
        self.unknown_fields = entry_fields;
        if let Some(tool) = &mut self.tool {
            tool.unknown_fields = tool_fields;
        }
    }
}

/// Keeps the smallest fields that fit in `room`, and subtracts their size from it.
fn keep_smallest(fields: &mut UnknownFields, room: &mut usize) {
    let size = |(name, json): &(String, Box<RawValue>)| {
        escaped_size(name) + json.get().len() + ",\"\":".len()
    };
    let mut by_size: Vec<_> = std::mem::take(fields).into_iter().collect();
    by_size.sort_by_cached_key(size);
    for field in by_size {
        let Some(left) = room.checked_sub(size(&field)) else {
            return;
        };
        *room = left;
        let (name, json) = field;
        fields.insert(name, json);
    }
}

fn truncate_unknown_name<T>(value: &mut MaybeKnown<T>) {
    if let MaybeKnown::Unknown(name) = value {
        truncate(name, MAX_UNKNOWN_NAME_BYTES);
    }
}

fn encode(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("an entry is written to memory")
}

fn json_size(entry: &Entry) -> usize {
    encode(entry).get().len()
}

/// Keeps as many edits as fit without their patches, and shares the rest of `budget` among those.
fn shorten_edits(mut edits: Vec<Edit>, mut budget: usize) -> Vec<Edit> {
    const CUT_FIELD_BYTES: usize = r#","cut":18446744073709551615,"#.len();
    let mut patches = Vec::new();
    for edit in &mut edits {
        let patch = std::mem::take(&mut edit.patch);
        let Some(left) = budget.checked_sub(encode(edit).get().len() + CUT_FIELD_BYTES) else {
            break;
        };
        budget = left;
        patches.push(patch);
    }
    edits.truncate(patches.len());
    let edits_left = (1..=edits.len()).rev();
    for ((edit, patch), edits_left) in edits.iter_mut().zip(patches).zip(edits_left) {
        let fitting_len = fitting_prefix(&patch, budget / edits_left).len;
        edit.patch = patch;
        edit.cut_patch(fitting_len);
        budget -= escaped_size(&edit.patch);
    }
    edits
}

/// Cuts the long strings in a tool's input and keeps its structure, so that a short argument such
/// as a path survives next to a file's text. Returns `None` if the input still does not fit.
fn shorten_input(input: Box<RawValue>, budget: usize) -> Option<Box<RawValue>> {
    if input.get().len() <= budget {
        return Some(input);
    }
    let mut value = parse_bounded(input.get())?;
    for divisor in STRING_BUDGET_DIVISORS {
        truncate_strings(&mut value, budget / divisor);
        let shortened = encode(&value);
        if shortened.get().len() <= budget {
            return Some(shortened);
        }
    }
    None
}

fn truncate_strings(value: &mut Value, max_bytes: usize) {
    match value {
        Value::String(text) => truncate(text, max_bytes),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| truncate_strings(item, max_bytes)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| truncate_strings(field, max_bytes)),
        _ => {}
    }
}

/// Cuts the text so that it takes at most `max_bytes` in a JSON string.
fn truncate(text: &mut String, max_bytes: usize) {
    text.truncate(fitting_prefix(text, max_bytes).len);
}

/// Returns how many bytes the text takes in a JSON string, without the quotation marks.
fn escaped_size(text: &str) -> usize {
    fitting_prefix(text, usize::MAX).escaped_size
}

struct Prefix {
    /// The length in bytes of the prefix itself.
    len: usize,
    /// The length in bytes of the prefix in a JSON string.
    escaped_size: usize,
}

/// Returns the longest prefix of `text` that takes at most `max_bytes` in a JSON string.
fn fitting_prefix(text: &str, max_bytes: usize) -> Prefix {
    let mut escaped_size = 0;
    for (len, character) in text.char_indices() {
        let character_size = match character {
            '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
            '\0'..'\u{20}' => "\\u0000".len(),
            _ => character.len_utf8(),
        };
        if escaped_size + character_size > max_bytes {
            return Prefix { len, escaped_size };
        }
        escaped_size += character_size;
    }
    Prefix {
        len: text.len(),
        escaped_size,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };
    use serde_json::json;

    use super::*;
    use crate::model::Tool;

    const TEXT: &str = "[a\"\\\\\n\u{1}é語🙂]{0,900}";

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_entry_fits_and_says_when_it_was_cut(content in TEXT, label in TEXT, input in prop::collection::vec(TEXT, 0..4), limit in 1500..9000_usize) {
            let unknown_fields = UnknownFields::from([(label.clone(), encode(&input)), ("small".into(), encode(&1))]);
            let tool = Tool { id: label.clone(), name: Some(label.clone()), kind: Some(MaybeKnown::Unknown(label.clone())), input: Some(encode(&input)), unknown_fields: unknown_fields.clone() };
            let ids = "s".repeat(128);
            let edits = input.iter().map(|text| Edit::creation(&label, text)).collect();
            let entry = Entry { edits, content: content.clone(), tool: Some(tool), session: ids.clone(), agent: Some(label.clone()), subagent: Some(ids), r#type: MaybeKnown::Unknown(label.clone()), kind: Some(MaybeKnown::Unknown(label)), unknown_fields, ..Entry::default() };
            let whole = encode(&entry).get().len();
            let json = entry.encode(limit);
            let shown: Entry = serde_json::from_str(json.get()).unwrap();
            prop_assert!(json.get().len() <= limit && content.starts_with(&shown.content));
            prop_assert_eq!(shown.cut, (whole > limit).then_some(whole as u64));
        }
    }

    #[test]
    fn a_cut_call_keeps_its_line_and_its_short_arguments() {
        let input = json!({"content": "x".repeat(9000), "file_path": "/a.rs"});
        let tool = Tool {
            input: Some(encode(&input)),
            ..Tool::default()
        };
        let entry = Entry {
            content: "Write: /a.rs".into(),
            tool: Some(tool),
            ..Entry::default()
        };
        let shown: Value = serde_json::from_str(entry.encode(2000).get()).unwrap();
        assert_eq!(
            (&shown["content"], &shown["tool"]["input"]["file_path"]),
            (&json!("Write: /a.rs"), &json!("/a.rs"))
        );
    }
}
