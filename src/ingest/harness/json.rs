//! Fields that borrow from a record and accept any value, since any may be absent or change its type.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Value, value::RawValue};

use super::{Detail, Key};
use crate::support::{json::parse_bounded, time::Time};

/// Declares structs of a record's fields, any of which may be absent. The rest are skipped.
macro_rules! schema {
    ($case:literal; $($name:ident { $($(#[$attribute:meta])* $field:ident $(: $type:ty)?),* $(,)? })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = $case, bound(deserialize = "'de: 'a"))]
        pub(super) struct $name<'a> {
            $($(#[$attribute])* pub $field: schema!(@type 'a $(, $type)?),)*
        }
    )*};
    (@type $lifetime:lifetime) => { $crate::ingest::harness::json::Field<$lifetime> };
    (@type $lifetime:lifetime, $type:ty) => { $type };
}
pub(super) use schema;

pub(super) fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(super) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Whether the number after the last `label` is other than 0. `None` if there is no such number.
pub(super) fn is_nonzero_after(text: &str, label: &str) -> Option<bool> {
    let after = memchr::memmem::rfind(text.as_bytes(), label.as_bytes())? + label.len();
    let rest = text[after..].trim_start().trim_start_matches('-');
    rest.starts_with(|first: char| first.is_ascii_digit())
        .then(|| !rest.starts_with('0'))
}

/// A value that is skipped over now, and decoded only if it is asked for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.json()?.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inner.as_bytes()).is_some() {
            self.parse::<String>().map(Cow::Owned)
        } else {
            Some(inner.into())
        }
    }

    /// The text, or nothing.
    pub(super) fn str(self) -> Cow<'a, str> {
        self.text().unwrap_or_default()
    }

    pub(super) fn has_text(self) -> bool {
        self.json()
            .is_some_and(|json| json.len() > 2 && json.starts_with('"'))
    }

    /// The text, unless there is none.
    pub(super) fn string(self) -> Option<String> {
        self.has_text().then(|| self.str().into_owned())
    }

    /// The text, as an entry's content.
    pub(super) fn content(self, detail: Detail) -> String {
        if detail == Detail::Full {
            self.str().into_owned()
        } else {
            String::new()
        }
    }

    pub(super) fn key(self) -> Option<Key> {
        self.has_text().then(|| Key::of(self.str()))
    }

    pub(super) fn is_true(self) -> bool {
        self.json() == Some("true")
    }

    pub(super) fn count(self) -> u64 {
        self.json().and_then(|json| json.parse().ok()).unwrap_or(0)
    }

    /// Its JSON, for looking at the ends of a long text without decoding it.
    pub(super) fn raw(self) -> &'a str {
        self.json().unwrap_or_default()
    }

    pub(super) fn time(self) -> Option<Time> {
        self.str().parse().ok()
    }

    pub(super) fn tree(self) -> Option<Value> {
        parse_bounded(self.json()?)
    }

    pub(super) fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.json()?).ok()
    }
}

/// Parses a record, which must be an object.
pub(super) fn object<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    if text.trim_ascii_start().starts_with('{') {
        serde_json::from_str(text).ok()
    } else {
        None
    }
}

/// A value that is parsed in the same pass as its record. Only an array at the `TOP` is looked into.
#[derive(Default)]
pub(super) enum Shape<'a, T, const TOP: bool = true> {
    Text(Cow<'a, str>),
    Object(T),
    /// The objects in an array.
    Array(Vec<T>),
    #[default]
    Other,
}

impl<T: Default> Shape<'_, T> {
    /// The object, or one with every field absent.
    pub fn or_empty(self) -> T {
        match self {
            Self::Object(object) => object,
            _ => T::default(),
        }
    }
}

impl<T> Shape<'_, T> {
    pub fn items(self) -> Vec<T> {
        match self {
            Self::Array(items) => items,
            _ => Vec::new(),
        }
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>, const TOP: bool> Deserialize<'de> for Shape<'a, T, TOP> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape(PhantomData))
    }
}

struct AnyShape<'a, T, const TOP: bool>(PhantomData<Shape<'a, T, TOP>>);

macro_rules! other_shapes {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: Error>(self $(, _: $type)?) -> Result<Self::Value, E> {
            Ok(Shape::Other)
        }
    )*};
}

impl<'de: 'a, 'a, T: Deserialize<'de>, const TOP: bool> Visitor<'de> for AnyShape<'a, T, TOP> {
    type Value = Shape<'a, T, TOP>;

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

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Shape::Text(text.into()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Shape::Text(text.to_owned().into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields)).map(Shape::Object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        if !TOP {
            return IgnoredAny.visit_seq(items).map(|_| Shape::Other);
        }
        let mut objects = Vec::with_capacity(1);
        while let Some(item) = items.next_element::<Shape<T, false>>()? {
            if let Shape::Object(object) = item {
                objects.push(object);
            }
        }
        Ok(Shape::Array(objects))
    }
}
