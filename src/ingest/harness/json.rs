//! Lenient JSON types for describing a harness's records.
//!
//! Any field may be absent or may change its type in a new version of a harness, so these types
//! accept every value. They borrow from the record's text, so most records need few allocations.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Value, value::RawValue};

use super::{Detail, Key, one_field::read_one_field, schema::InPlace};
use crate::support::{json::parse_bounded, time::Time};

/// Declares structs that list the fields to read from a JSON object. Other fields are skipped.
///
/// The first argument is the case of the keys, `"camelCase"` or
/// `"snake_case"`, and `#[keys(…)]` gives a field other keys. A field with no type is a `Field`.
/// Every struct has the lifetime `'a` of the record's text.
macro_rules! schema {
    ($case:literal; $($name:ident { $($(#[keys($($key:literal),+)])? $field:ident $(: $type:ty)?),* $(,)? })*) => {$(
        #[derive(Default)]
        pub(super) struct $name<'a> {
            $(pub $field: schema!(@type 'a $(, $type)?),)*
        }

        impl<'de: 'a, 'a> $crate::ingest::harness::schema::Schema<'de> for $name<'a> {
            #[inline]
            fn read_field<A: serde::de::MapAccess<'de>>(
                &mut self,
                key: &str,
                map: &mut A,
            ) -> Result<Option<u32>, A::Error> {
                #[allow(non_camel_case_types, reason = "the variants only number the fields")]
                enum Position { $($field),* }
                $(if schema!(@is key, $case, $field $($(, $key)+)?) {
                    map.next_value_seed($crate::ingest::harness::schema::InPlace(&mut self.$field))?;
                    return Ok(Some(Position::$field as u32));
                })*
                Ok(None)
            }
        }

        impl<'de: 'a, 'a> serde::Deserialize<'de> for $name<'a> {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut object = Self::default();
                Self::deserialize_in_place(deserializer, &mut object).map(|()| object)
            }

            fn deserialize_in_place<D: serde::Deserializer<'de>>(
                deserializer: D,
                place: &mut Self,
            ) -> Result<(), D::Error> {
                deserializer.deserialize_map($crate::ingest::harness::schema::SchemaVisitor(place))
            }
        }
    )*};
    (@type $lifetime:lifetime) => { $crate::ingest::harness::json::Field<$lifetime> };
    (@type $lifetime:lifetime, $type:ty) => { $type };
    (@is $found:ident, $case:literal, $field:ident) => {
        const { &$crate::ingest::harness::schema::KeyName::new(stringify!($field), $case) }.is($found)
    };
    (@is $found:ident, $case:literal, $field:ident $(, $key:literal)+) => { matches!($found, $($key)|+) };
}
pub(super) use schema;

/// A JSON value that is kept as raw text, and decoded only when one of its methods is called.
/// A field that is `null` counts as absent.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    /// Wraps JSON text. The value is absent if the text is not valid.
    pub(super) fn of(json: &'a str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    /// Returns a field of an object. Each call scans the whole object, so a large one is better
    /// read with a [`schema!`].
    pub(super) fn get(self, key: &str) -> Self {
        let found = |json| read_one_field(json, key, |_, IgnoredAny| {}).ok();
        // The parser would decode a whole string in order to quote it in its error.
        let object = self.json().filter(|json| json.starts_with('{'));
        object.and_then(found).unwrap_or_default()
    }

    /// Returns the fields of an object, or none if the value is anything else.
    pub(super) fn entries(self) -> BTreeMap<String, Self> {
        self.json().and_then(parse_object).unwrap_or_default()
    }

    /// Returns the items of an array, or none if the value is anything else.
    pub(super) fn items(self) -> Vec<Self> {
        self.parse().unwrap_or_default()
    }

    /// Reads an object with a [`schema!`]. Any other value gives one with every field absent.
    pub(super) fn object<T: Deserialize<'a> + Default>(self) -> T {
        self.json().and_then(parse_object).unwrap_or_default()
    }

    pub(super) fn is_present(self) -> bool {
        self.0.is_some()
    }

    /// Returns this value, or `other` if it is absent.
    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// Returns whether the value is this string.
    pub(super) fn is(self, text: &str) -> bool {
        self.as_str().is_some_and(|own| own == text)
    }

    /// Returns whether the value is a whole number other than 0, as a failed command's code is.
    pub(super) fn is_nonzero(self) -> bool {
        self.parse::<i64>().is_some_and(|number| number != 0)
    }

    /// Reads a number of milliseconds since 1970.
    pub(super) fn epoch_time(self) -> Option<Time> {
        const YEAR_9999: f64 = 2.5e14;
        let milliseconds: f64 = self.json()?.parse().ok()?;
        (0.0..YEAR_9999)
            .contains(&milliseconds)
            .then_some(Time(milliseconds as i64))
    }

    /// Returns the value's JSON text, or `None` if the field is absent.
    pub fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    /// Decodes the value if it is a string. It allocates only if the string has escapes.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inner = self.json()?.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inner.as_bytes()).is_some() {
            self.parse::<String>().map(Cow::Owned)
        } else {
            Some(inner.into())
        }
    }

    /// Decodes the string, or returns an empty one if the value is anything else.
    pub(super) fn str_or_empty(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_default()
    }

    /// Returns whether the value is a string that is not empty, without decoding it.
    pub(super) fn has_text(self) -> bool {
        self.json()
            .is_some_and(|json| json.len() > 2 && json.starts_with('"'))
    }

    /// Returns whether the value is a string of nothing but white space. Most strings are ruled out
    /// by their first bytes, without being decoded.
    pub(super) fn is_blank(self) -> bool {
        let may_be_blank = |text: &str| text.starts_with(|c: char| c == '\\' || c.is_whitespace());
        self.json_or_empty()
            .strip_prefix('"')
            .is_some_and(may_be_blank)
            && self.str_or_empty().trim().is_empty()
    }

    /// Returns whether the value is a string that starts with `prefix`, which must need no escapes.
    pub(super) fn starts_with(self, prefix: &str) -> bool {
        self.json_or_empty()
            .strip_prefix('"')
            .is_some_and(|text| text.starts_with(prefix))
    }

    pub(super) fn non_empty_string(self) -> Option<String> {
        self.has_text().then(|| self.str_or_empty().into_owned())
    }

    /// Returns the string as an entry's content. An outline needs none, so it gets an empty string.
    pub(super) fn content_for(self, detail: Detail) -> String {
        if detail == Detail::Full {
            self.str_or_empty().into_owned()
        } else {
            String::new()
        }
    }

    /// Hashes the string as an id, unless it is empty.
    pub(super) fn key(self) -> Option<Key> {
        self.has_text().then(|| Key::of(self.str_or_empty()))
    }

    pub(super) fn is_true(self) -> bool {
        self.json() == Some("true")
    }

    pub(super) fn u64_or_zero(self) -> u64 {
        // A program whose numbers are all floating point may write a count as `9300.0`.
        let json = self.json_or_empty();
        json.strip_suffix(".0").unwrap_or(json).parse().unwrap_or(0)
    }

    /// Reads an amount in dollars. Harnesses write 0 when they do not know the cost.
    pub(super) fn cost(self) -> Option<f64> {
        self.parse().filter(|cost| *cost > 0.0)
    }

    /// Returns the value's JSON text, with a string's quotes and escapes still in it. This lets a
    /// caller look at the ends of a long string without decoding it.
    pub(super) fn json_or_empty(self) -> &'a str {
        self.json().unwrap_or_default()
    }

    pub(super) fn time(self) -> Option<Time> {
        self.str_or_empty().parse().ok()
    }

    /// Parses the value into a tree, within the size limits of [`parse_bounded`].
    pub(super) fn to_value(self) -> Option<Value> {
        parse_bounded(self.json()?)
    }

    pub(super) fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.json()?).ok()
    }
}

/// Parses one JSON object. Serde alone would also fill a struct from an array.
pub(super) fn parse_object<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    if text.trim_ascii_start().starts_with('{') {
        serde_json::from_str(text).ok()
    } else {
        None
    }
}

/// Like [`parse_object`], for a large [`schema!`] that starts as its default and should not be moved.
pub(super) fn parse_object_into<'a, T: Deserialize<'a>>(
    text: &'a str,
    place: &mut T,
) -> Option<()> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    T::deserialize_in_place(&mut deserializer, place).ok()?;
    deserializer.end().ok()
}

/// Returns whether `text` is an object with a string under each of `keys`.
pub(super) fn has_strings(text: &str, keys: &[&str]) -> bool {
    keys.iter().all(|key| Field::of(text).get(key).has_text())
}

/// A value that may be a string, a `T` or an array of `T`s. Unlike a [`Field`], it is parsed in the
/// same pass as its record.
///
/// `READ_ARRAYS` is false for the items of an array, so that arrays inside arrays are skipped.
#[derive(Default)]
pub(super) enum Shape<'a, T, const READ_ARRAYS: bool = true> {
    Text(Cow<'a, str>),
    Object(T),
    /// The objects in an array. Items of other types are left out.
    Array(Vec<T>),
    #[default]
    Other,
}

impl<T: Default> Shape<'_, T> {
    /// Returns the object, or one with every field absent if the value is anything else.
    pub fn into_object(self) -> T {
        match self {
            Self::Object(object) => object,
            _ => T::default(),
        }
    }
}

impl<T> Shape<'_, T> {
    /// Returns the array's objects, or none if the value is anything else.
    pub fn into_items(self) -> Vec<T> {
        match self {
            Self::Array(items) => items,
            _ => Vec::new(),
        }
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de> + Default, const READ_ARRAYS: bool> Deserialize<'de>
    for Shape<'a, T, READ_ARRAYS>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut shape = Self::Other;
        Self::deserialize_in_place(deserializer, &mut shape).map(|()| shape)
    }

    fn deserialize_in_place<D: Deserializer<'de>>(
        deserializer: D,
        place: &mut Self,
    ) -> Result<(), D::Error> {
        deserializer.deserialize_any(ShapeVisitor(place))
    }
}

/// It fills a place that holds [`Shape::Other`].
struct ShapeVisitor<'p, 'a, T, const READ_ARRAYS: bool>(&'p mut Shape<'a, T, READ_ARRAYS>);

/// Implements visitor methods that leave the shape as it is.
macro_rules! other_shapes {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: Error>(self $(, _: $type)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de: 'a, 'a, T: Deserialize<'de> + Default, const READ_ARRAYS: bool> Visitor<'de>
    for ShapeVisitor<'_, 'a, T, READ_ARRAYS>
{
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    other_shapes!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<(), E> {
        *self.0 = Shape::Text(text.into());
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        *self.0 = Shape::Text(text.to_owned().into());
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        *self.0 = Shape::Object(T::default());
        let Shape::Object(object) = self.0 else {
            unreachable!("it was just made an object")
        };
        T::deserialize_in_place(MapAccessDeserializer::new(fields), object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if !READ_ARRAYS {
            return IgnoredAny.visit_seq(items).map(drop);
        }
        let mut objects = Vec::with_capacity(1);
        let mut item = Shape::<T, false>::Other;
        while items.next_element_seed(InPlace(&mut item))?.is_some() {
            if let Shape::Object(object) = std::mem::take(&mut item) {
                objects.push(object);
            }
        }
        *self.0 = Shape::Array(objects);
        Ok(())
    }
}
