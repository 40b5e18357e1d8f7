//! Fits an entry into a number of bytes, as valid JSON.

use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::Entry;
use crate::support::json::{MaybeKnown, UnknownFields, parse_bounded};

/// A tool's id or name is cut only if it is absurd.
const LABEL_BYTES: usize = 200;
/// The same for the name of a type or a kind from a newer version.
const UNKNOWN_NAME_BYTES: usize = 64;

impl Entry {
    /// The entry as JSON of at most `limit` bytes, which must be 1,500 or more.
    pub fn encode(mut self, limit: usize) -> Box<RawValue> {
        let size = if self.content.len() > limit {
            // It is measured and not written, since it may be huge.
            let content = std::mem::take(&mut self.content);
            let size = encode(&self).get().len() + fitting(&content, usize::MAX).1;
            self.content = content;
            size
        } else {
            match encode(&self) {
                whole if whole.get().len() <= limit => return whole,
                whole => whole.get().len(),
            }
        };
        self.cut = self.cut.max(Some(size as u64));
        let mut content = std::mem::take(&mut self.content);
        if let Some(tool) = &mut self.tool {
            clip(&mut tool.id, LABEL_BYTES);
            tool.name
                .iter_mut()
                .for_each(|name| clip(name, LABEL_BYTES));
            tool.kind.iter_mut().for_each(clip_unknown_name);
        }
        clip_unknown_name(&mut self.r#type);
        self.kind.iter_mut().for_each(clip_unknown_name);
        let input = self.tool.as_mut().and_then(|tool| tool.input.take());
        self.drop_unknown_fields_to_fit(limit / 2);
        let room = limit - encode(&self).get().len() - ",\"input\":".len();
        let for_input = room - fitting(&content, room / 2).1;
        if let Some(tool) = &mut self.tool {
            tool.input = input.and_then(|input| shrink(input, for_input));
        }
        clip(&mut content, limit - encode(&self).get().len());
        self.content = content;
        encode(&self)
    }

    /// A field of unknown meaning cannot be shortened, so the largest are dropped until the entry fits.
    fn drop_unknown_fields_to_fit(&mut self, limit: usize) {
        let mut own = std::mem::take(&mut self.unknown_fields);
        let mut of_tool = self
            .tool
            .as_mut()
            .map(|tool| std::mem::take(&mut tool.unknown_fields))
            .unwrap_or_default();
        let mut room = limit.saturating_sub(encode(self).get().len());
        keep_smallest(&mut own, &mut room);
        keep_smallest(&mut of_tool, &mut room);
        self.unknown_fields = own;
        if let Some(tool) = &mut self.tool {
            tool.unknown_fields = of_tool;
        }
    }
}

/// Keeps the smallest fields that fit in `room`, and subtracts their size from it.
fn keep_smallest(fields: &mut UnknownFields, room: &mut usize) {
    let size = |(name, json): &(String, Box<RawValue>)| {
        fitting(name, usize::MAX).1 + json.get().len() + ",\"\":".len()
    };
    let mut by_size: Vec<_> = std::mem::take(fields).into_iter().collect();
    by_size.sort_by_cached_key(size);
    for field in by_size {
        let Some(left) = room.checked_sub(size(&field)) else {
            return;
        };
        *room = left;
        fields.extend([field]);
    }
}

fn clip_unknown_name<T>(value: &mut MaybeKnown<T>) {
    if let MaybeKnown::Unknown(name) = value {
        clip(name, UNKNOWN_NAME_BYTES);
    }
}

fn encode(value: &impl serde::Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("an entry is written to memory")
}

/// Keeps the input's shape and cuts its long strings, so that a path beside a file's text survives.
fn shrink(input: Box<RawValue>, room: usize) -> Option<Box<RawValue>> {
    if input.get().len() <= room {
        return Some(input);
    }
    let mut value = parse_bounded(input.get())?;
    [3, 16, 128].into_iter().find_map(|share| {
        clip_strings(&mut value, room / share);
        Some(encode(&value)).filter(|shrunk| shrunk.get().len() <= room)
    })
}

fn clip_strings(value: &mut Value, bytes: usize) {
    match value {
        Value::String(text) => clip(text, bytes),
        Value::Array(items) => items.iter_mut().for_each(|item| clip_strings(item, bytes)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| clip_strings(field, bytes)),
        _ => {}
    }
}

fn clip(text: &mut String, bytes: usize) {
    text.truncate(fitting(text, bytes).0);
}

/// The longest start of `text` that takes at most `bytes` once escaped: its length, and that size.
fn fitting(text: &str, bytes: usize) -> (usize, usize) {
    let mut size = 0;
    for (at, character) in text.char_indices() {
        let escaped = match character {
            '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
            '\0'..'\u{20}' => 6,
            _ => character.len_utf8(),
        };
        if size + escaped > bytes {
            return (at, size);
        }
        size += escaped;
    }
    (text.len(), size)
}

/// The text on one line, ending in `…` if it is longer than `characters`.
pub(crate) fn one_line(text: &str, characters: usize) -> String {
    let lines = text
        .split(['\n', '\r', '\u{2028}', '\u{2029}'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut joined = lines
        .flat_map(|line| " ".chars().chain(line.chars()))
        .skip(1);
    let mut line: String = joined.by_ref().take(characters).collect();
    line.extend(joined.next().map(|_| '…'));
    line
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
            let entry = Entry { content: content.clone(), tool: Some(tool), session: ids.clone(), subagent: Some(ids), r#type: MaybeKnown::Unknown(label.clone()), kind: Some(MaybeKnown::Unknown(label)), unknown_fields, ..Entry::default() };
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

    #[test]
    fn lines_are_joined_and_cut_between_characters() {
        assert_eq!(one_line("  cd  a &&\r\n\n   ls\n", 20), "cd  a && ls");
        assert_eq!(
            (one_line("語🙂語", 3), one_line("語🙂語", 2)),
            ("語🙂語".into(), "語🙂…".into())
        );
    }
}
