//! Reads a JSON file that its harness rewrites whole, and saves what it can of a damaged one.

use std::{collections::BTreeMap, io};

use serde_json::Deserializer;

use super::{
    json::Field,
    one_field::read_one_field,
    store::{RecordSink, push_verbatim},
};
use crate::{
    ingest::{jsonl::Limits, roots::Location},
    support::json::repair_surrogates,
};

/// A file's text. It may be large, so it is checked only as a part of reading its value.
pub(super) struct Document {
    text: String,
    may_be_half_written: bool,
}

/// The array that makes up most of a document.
#[derive(Default)]
#[must_use = "a damaged file must give a `damaged` entry, through `write_damage`"]
pub(super) struct List<'a> {
    /// For a damaged file, these are the items before the damage.
    pub items: Vec<Field<'a>>,
    /// The fields beside the array, of which a damaged file has none.
    other_fields: BTreeMap<String, Field<'a>>,
    /// The text that could not be read.
    damage: Option<&'a str>,
}

impl Document {
    /// Reads a file that must exist. It fails with `Interrupted` if the file is missing.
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
        Ok(Self {
            text: repair_surrogates(opened.read_text(limit)?.into()).into_owned(),
            may_be_half_written: opened.stat.may_be_half_written(),
        })
    }

    /// Like [`read`](Self::read), but a file that is missing gives a document with no value.
    pub fn read_optional(file: Option<Location>) -> io::Result<Self> {
        match file.filter(Location::exists) {
            Some(file) => Self::read(&file),
            None => Ok(Self {
                text: "null".into(),
                may_be_half_written: false,
            }),
        }
    }

    /// Returns the whole value, which is absent if the file is damaged. It fails with `Interrupted`
    /// if the file is being written. Each call scans the whole text.
    pub fn root(&self) -> io::Result<Field<'_>> {
        self.root_unless_damaged().map(Option::unwrap_or_default)
    }

    /// Like [`root`](Self::root), but returns `None` for a file that is damaged.
    fn root_unless_damaged(&self) -> io::Result<Option<Field<'_>>> {
        match serde_json::from_str(&self.text) {
            Err(_) if self.may_be_half_written => Err(io::Error::new(
                io::ErrorKind::Interrupted,
                "it is being rewritten",
            )),
            parsed => Ok(parsed.ok()),
        }
    }

    /// Returns the array under `key`, or the document itself if `key` is `None`. It has no items if
    /// the value is anything else, and fails as [`root`](Self::root) does.
    pub fn list(&self, key: Option<&str>) -> io::Result<List<'_>> {
        let mut list = List::default();
        let keep_field = |name: &str, field| _ = list.other_fields.insert(name.into(), field);
        let parsed = match key {
            Some(key) => read_one_field(&self.text, key, keep_field),
            None => serde_json::from_str(&self.text),
        };
        match parsed {
            Ok(items) => list.items = items,
            Err(_) => match self.root_unless_damaged()? {
                // The file is valid, and its value has another shape.
                Some(root) => list.other_fields = root.entries(),
                None => return Ok(self.salvage_list(key)),
            },
        }
        Ok(list)
    }

    fn salvage_list(&self, key: Option<&str>) -> List<'_> {
        let text = self.text.as_str();
        let after_key = key.and_then(|key| text.split_once(&format!("\"{key}\"")));
        let array = after_key.map_or(text, |(_, rest)| rest);
        let mut rest = array.split_once('[').map_or(array, |(_, items)| items);
        let mut list = List::default();
        loop {
            let mut values = Deserializer::from_str(rest).into_iter();
            let Some(Ok(item)) = values.next() else {
                list.damage = Some(rest);
                return list;
            };
            list.items.push(item);
            rest = rest[values.byte_offset()..]
                .trim_start()
                .trim_start_matches(',');
        }
    }
}

impl<'a> List<'a> {
    /// Returns a field beside the array.
    pub fn field(&self, key: &str) -> Field<'a> {
        self.other_fields.get(key).copied().unwrap_or_default()
    }

    /// Adds a record that becomes a `damaged` entry, if a part of the file could not be read.
    pub fn write_damage(&self, sink: &mut dyn RecordSink) {
        if let Some(text) = self.damage {
            push_verbatim(sink, &format!("The file is damaged from here on: {text}"));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(text: &str) -> Document {
        Document {
            text: text.into(),
            may_be_half_written: false,
        }
    }

    #[test]
    fn a_list_has_the_items_and_fields_that_can_be_read() {
        for (text, items, title, damage) in [
            (r#"{"log":[1,{}],"title":"a"}"#, "1{}", "a", None),
            (r#"{"log":[1],"title":"a","log":[2]}"#, "2", "a", None),
            (r#"{"log":7,"title":"a"}"#, "", "a", None),
            (r#"{"title":"a"}"#, "", "a", None),
            ("null", "", "", None),
            (r#"{"title":"a","log":[{},{"b"#, "{}", "", Some(r#"{"b"#)),
            (r#"{"log":[{}]} x"#, "{}", "", Some("]} x")),
        ] {
            let document = settled(text);
            let list = document.list(Some("log")).unwrap();
            let joined = String::from_iter(list.items.iter().filter_map(|item| item.json()));
            let found = (&*joined, &*list.field("title").str_or_empty(), list.damage);
            assert_eq!(found, (items, title, damage), "{text}");
        }
    }

    #[test]
    fn damage_in_a_file_that_may_be_half_written_is_an_interruption() {
        let document = Document {
            may_be_half_written: true,
            ..settled("[1,")
        };
        for error in [document.root().err(), document.list(None).err()] {
            assert_eq!(error.unwrap().kind(), io::ErrorKind::Interrupted);
        }
    }
}
