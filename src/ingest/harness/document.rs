//! Reads a JSON file that its harness rewrites whole, and saves what it can of a damaged one.

use std::io;

use serde_json::{Deserializer, value::RawValue};

use super::{
    json::Field,
    store::{RecordSink, push_verbatim},
};
use crate::{
    ingest::{jsonl::Limits, roots::Location},
    support::json::repair_surrogates,
};

#[derive(Default)]
pub(super) struct Document {
    /// This is `None` if the file is missing or damaged, or holds `null`.
    value: Option<Box<RawValue>>,
    damaged_text: Option<String>,
}

impl Document {
    /// Reads a file that must exist. It fails with `Interrupted` if the file is being written.
    pub fn read(file: &Location) -> io::Result<Self> {
        let Some(opened) = file.open_unless_missing()? else {
            let message = format!("{} is missing", file.name());
            return Err(io::Error::new(io::ErrorKind::Interrupted, message));
        };
        let limit = Limits::default().record as u64;
        if opened.stat.len > limit {
            let message = format!("{} is larger than {limit} bytes", file.name());
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let document = Self::new(opened.read_text(limit)?);
        if document.damaged_text.is_some() && opened.stat.may_be_half_written() {
            return Err(io::Error::new(
                io::ErrorKind::Interrupted,
                "it is being rewritten",
            ));
        }
        Ok(document)
    }

    /// Like [`read`](Self::read), but a file that is missing gives an empty document.
    pub fn read_optional(file: Option<Location>) -> io::Result<Self> {
        file.filter(Location::exists)
            .map_or(Ok(Self::default()), |file| Self::read(&file))
    }

    fn new(text: String) -> Self {
        let text = repair_surrogates(text.into());
        match serde_json::from_str(&text) {
            Ok(value) => Self {
                value,
                damaged_text: None,
            },
            Err(_) => Self {
                value: None,
                damaged_text: Some(text.into_owned()),
            },
        }
    }

    /// Returns the whole value, which is absent if the file is damaged.
    pub fn root(&self) -> Field<'_> {
        Field::of_raw(self.value.as_deref())
    }

    /// Returns the items of the array under `key`, or of the document itself if `key` is `None`.
    /// A damaged file gives those before the damage, and then the rest of its text.
    pub fn items(&self, key: Option<&str>) -> (Vec<Field<'_>>, Damage<'_>) {
        let Some(text) = &self.damaged_text else {
            let list = key.map_or(self.root(), |key| self.root().get(key));
            return (list.items(), Damage(None));
        };
        let after_key = key.and_then(|key| text.split_once(&format!("\"{key}\"")));
        let list = after_key.map_or(text.as_str(), |(_, rest)| rest);
        let mut rest = list.split_once('[').map_or(list, |(_, items)| items);
        let mut items = Vec::new();
        loop {
            let mut values = Deserializer::from_str(rest).into_iter();
            let Some(Ok(item)) = values.next() else {
                return (items, Damage(Some(rest)));
            };
            items.push(item);
            rest = rest[values.byte_offset()..]
                .trim_start()
                .trim_start_matches(',');
        }
    }
}

/// Returns the file with the process id that it has under `key`, if it exists and has one.
pub(super) fn pid_in_file(file: Option<Location>, key: &str) -> io::Result<Vec<(Location, i32)>> {
    let text = file
        .as_ref()
        .map(Location::read_small_file)
        .transpose()?
        .flatten();
    let pid = text.and_then(|text| Field::of(&text).get(key).parse());
    Ok(Vec::from_iter(file.zip(pid)))
}

/// The part of a document that could not be read, if there is one.
#[must_use]
pub(super) struct Damage<'a>(Option<&'a str>);

impl Damage<'_> {
    /// Adds a record that becomes a `damaged` entry.
    pub fn write(self, sink: &mut dyn RecordSink) {
        if let Some(text) = self.0 {
            push_verbatim(sink, &format!("The file is damaged from here on: {text}"));
        }
    }
}
