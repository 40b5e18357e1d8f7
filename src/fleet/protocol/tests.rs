//! Checks the messages that each release really sent, which are in `tests/fixtures/protocol`.
//!
//! Our types keep the fields and values that they do not know, so a renamed field would survive a
//! plain round trip. Each test therefore also passes the message through the model's types, and
//! discards whatever those do not know.
#![expect(clippy::disallowed_methods, reason = "the tests read their fixtures")]

use std::{fs, path::Path};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::*;
use crate::{
    model::{Activity, Entry, Gone, Hits, Listing, Memories, ResponseUsage, Summary, UsageReport},
    store::{
        access::Secret,
        archive::{Receipt, TranscriptUpdate},
    },
    support::json::MaybeKnown,
};

struct Message {
    /// The release's folder and the file's name.
    name: String,
    json: String,
}

impl Message {
    fn parse<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.json).unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    #[track_caller]
    fn assert_same(&self, written: &impl Serialize) {
        let written = serde_json::to_string(written).unwrap();
        let written: Value = serde_json::from_str(&written).unwrap();
        assert_eq!(written, self.parse::<Value>(), "{}", self.name);
    }

    /// Checks that the message is written back the same, before and after `discard_unknown`.
    #[track_caller]
    fn assert_fully_known<T: Serialize + DeserializeOwned>(
        &self,
        discard_unknown: impl Fn(&mut T),
    ) {
        let mut value: T = self.parse();
        self.assert_same(&value);
        discard_unknown(&mut value);
        self.assert_same(&value);
    }
}

/// Returns every release's messages whose file names start with `kind`.
fn messages(kind: &str) -> Vec<Message> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/protocol");
    let mut messages = Vec::new();
    for release in fs::read_dir(&root).unwrap() {
        let release = release.unwrap().path();
        if !release.is_dir() {
            continue;
        }
        let count_before = messages.len();
        for file in fs::read_dir(&release).unwrap() {
            let file = file.unwrap();
            if file.file_name().to_str().unwrap().starts_with(kind) {
                let path = file.path();
                messages.push(Message {
                    name: path.strip_prefix(&root).unwrap().display().to_string(),
                    json: fs::read_to_string(&path).unwrap(),
                });
            }
        }
        assert!(messages.len() > count_before, "{release:?} has no {kind}");
    }
    assert!(!messages.is_empty());
    messages
}

fn discard_unknown_name<T>(value: &mut MaybeKnown<T>) {
    if let MaybeKnown::Unknown(name) = value {
        *name = format!("unknown: {name}");
    }
}

fn discard_unknown_in_entry(entry: &mut Entry) {
    entry.unknown_fields.clear();
    discard_unknown_name(&mut entry.r#type);
    if let Some(kind) = &mut entry.kind {
        discard_unknown_name(kind);
    }
    if let Some(tool) = &mut entry.tool {
        tool.unknown_fields.clear();
        if let Some(kind) = &mut tool.kind {
            discard_unknown_name(kind);
        }
    }
}

fn discard_unknown_in_summary(summary: &mut Summary) {
    summary.unknown_fields.clear();
    discard_unknown_name(&mut summary.state);
}

fn entry_through_model(json: &RawValue) -> Box<RawValue> {
    let mut entry: Entry = serde_json::from_str(json.get()).unwrap();
    discard_unknown_in_entry(&mut entry);
    to_raw_value(&entry).unwrap()
}

fn update_through_model(mut update: TranscriptUpdate) -> TranscriptUpdate {
    let mut summary = Summary::from(update.metadata.summary);
    discard_unknown_in_summary(&mut summary);
    update.metadata.summary = summary.into();
    update.metadata.activity = Activity::from(update.metadata.activity).into();
    update.metadata.unknown_fields.clear();
    for entry in &mut update.entries {
        *entry = entry_through_model(entry);
    }
    let responses = update.responses.into_iter().map(ResponseUsage::from);
    update.responses = responses.map(Into::into).collect();
    update
}

#[test]
fn released_pushes_lose_nothing() {
    let decompress = |body: Vec<u8>| -> Value {
        serde_json::from_slice(&zstd::decode_all(&body[..]).unwrap()).unwrap()
    };
    for message in messages("push") {
        let body = zstd::bulk::compress(message.json.as_bytes(), 1).unwrap();
        let batch = decode_push(&body).unwrap();
        message.assert_same(&decompress(encode_push(batch).unwrap()));

        let mut batch = decode_push(&body).unwrap();
        batch.updates = batch
            .updates
            .into_iter()
            .map(update_through_model)
            .collect();
        message.assert_same(&decompress(encode_push(batch).unwrap()));
    }
}

#[test]
fn released_receipts_lose_nothing() {
    for message in messages("receipt") {
        let receipt: PushReceipt = message.parse();
        message.assert_same(&receipt);
        message.assert_same(&PushReceipt::from(Receipt::from(receipt)));
    }
}

#[test]
fn a_registration_is_written_as_it_was_released() {
    for message in messages("registration") {
        let released: Value = message.parse();
        let field = |name: &str| released[name].as_str().unwrap();
        let workspace = field("id").parse().unwrap();
        let read_key = Secret::new(field("readKey"));
        let mut written = serde_json::json!(Registration::new(&workspace, field("url"), &read_key));
        // A released gateway takes any version.
        assert!(written["protocol"].as_i64() >= released["protocol"].as_i64());
        written["protocol"] = released["protocol"].clone();
        message.assert_same(&written);
    }
}

#[test]
fn released_pages_lose_nothing() {
    for message in messages("page") {
        let sent: NodePage<Box<RawValue>> = message.parse();
        message.assert_same(&sent);
        let page = sent.into_page(|line| Some(entry_through_model(&line)));
        message.assert_same(&NodePage::from(page.unwrap()));
    }
}

#[test]
fn released_entries_summaries_and_lists_lose_nothing() {
    for message in messages("entry") {
        message.assert_fully_known(discard_unknown_in_entry);
    }
    for message in messages("summary") {
        message.assert_fully_known(discard_unknown_in_summary);
    }
    for message in messages("list") {
        message.assert_fully_known(|listing: &mut Listing| {
            for summary in &mut listing.transcripts {
                discard_unknown_in_summary(summary);
            }
        });
    }
}

#[test]
fn released_hits_usage_and_memories_lose_nothing() {
    for message in messages("search") {
        message.assert_fully_known(|found: &mut Hits| {
            for hit in &mut found.hits {
                hit.unknown_fields.clear();
                discard_unknown_name(&mut hit.r#type);
            }
        });
    }
    for mut message in messages("usage") {
        // Release 0.1.0 lacks this field, which is always written.
        let mut report: Value = message.parse();
        report
            .as_object_mut()
            .unwrap()
            .entry("unpriced")
            .or_insert(Value::Array(Vec::new()));
        message.json = report.to_string();
        message.assert_fully_known(|report: &mut UsageReport| {
            for row in &mut report.rows {
                row.unknown_fields.clear();
            }
        });
    }
    for message in messages("memories") {
        message.assert_fully_known(|memories: &mut Memories| {
            for memory in &mut memories.entries {
                memory.unknown_fields.clear();
            }
        });
    }
}

#[test]
fn released_change_events_lose_nothing() {
    for message in messages("changes") {
        for text in message.parse::<Vec<String>>() {
            let event = text.as_bytes().strip_suffix(EVENT_SEPARATOR).unwrap();
            let Some((name, data)) = ChangeEvent::split(event) else {
                assert!(text.starts_with(':'), "only comments are skipped: {text}");
                continue;
            };
            let data = Message {
                name: message.name.clone(),
                json: String::from_utf8(data.into()).unwrap(),
            };
            assert_eq!(format!("event: {name}\ndata: {}\n\n", data.json), text);
            match name {
                ChangeEvent::Summary => data.assert_fully_known(discard_unknown_in_summary),
                ChangeEvent::Gone => data.assert_same(&data.parse::<Gone>()),
                other => panic!("a node does not send {other}"),
            }
        }
    }
}
