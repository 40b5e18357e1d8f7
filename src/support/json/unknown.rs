//! Keeps the JSON fields and enum values that a newer version wrote and this one does not know.
//!
//! Serde's own `flatten` and `untagged` would build a tree of each unknown value, which can take a
//! hundred times the value's size. The sender may be hostile, so these types keep the text instead.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor},
    forward_to_deserialize_any,
};
use serde_json::value::RawValue;

use super::strict::to_embeddable;

/// A value of the enum `T`, or one that this version does not know, kept as a `U`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum MaybeKnown<T, U = String> {
    Known(T),
    Unknown(U),
}

impl<T: Copy, U> MaybeKnown<T, U> {
    pub fn known(&self) -> Option<T> {
        match self {
            Self::Known(value) => Some(*value),
            Self::Unknown(_) => None,
        }
    }
}

impl<T, U> From<T> for MaybeKnown<T, U> {
    fn from(value: T) -> Self {
        Self::Known(value)
    }
}

impl<T: Default, U> Default for MaybeKnown<T, U> {
    fn default() -> Self {
        Self::Known(T::default())
    }
}

impl<T: PartialEq, U> PartialEq<T> for MaybeKnown<T, U> {
    fn eq(&self, other: &T) -> bool {
        matches!(self, Self::Known(value) if value == other)
    }
}

impl<T: fmt::Display> fmt::Display for MaybeKnown<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(value) => value.fmt(out),
            Self::Unknown(name) => name.fmt(out),
        }
    }
}

impl<'de, T: DeserializeOwned, U: DeserializeOwned> Deserialize<'de> for MaybeKnown<T, U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        match serde_json::from_str(json.get()) {
            Ok(value) => Ok(Self::Known(value)),
            Err(_) => serde_json::from_str(json.get())
                .map(Self::Unknown)
                .map_err(D::Error::custom),
        }
    }
}

/// The fields of an object that its struct does not declare, as JSON text.
pub(crate) type UnknownFields = BTreeMap<String, Box<RawValue>>;

/// Implements `Serialize` and `Deserialize` for structs so that unknown fields survive a round
/// trip.
///
/// Each struct derives both traits with `#[serde(remote = "Self")]`, and has this field:
/// `#[serde(flatten, skip_deserializing)] unknown_fields: UnknownFields`.
macro_rules! keep_unknown_fields {
    ($($name:ident),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $name::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(inner: D) -> Result<Self, D::Error> {
                let mut unknown_fields = Default::default();
                let collector = $crate::support::json::UnknownFieldCollector::new(inner, &mut unknown_fields);
                let known = $name::deserialize(collector)?;
                Ok(Self { unknown_fields, ..known })
            }
        }
    )*};
}
pub(crate) use keep_unknown_fields;

/// Sets aside the fields that a derived `Deserialize` would ignore.
///
/// It wraps, in turn, each of the three objects that serde uses to read a struct: the deserializer,
/// the struct's visitor, and the map of fields that the visitor reads.
pub(crate) struct UnknownFieldCollector<'a, Inner> {
    inner: Inner,
    declared: &'static [&'static str],
    unknown: &'a mut UnknownFields,
}

impl<'a, D> UnknownFieldCollector<'a, D> {
    pub fn new(deserializer: D, unknown: &'a mut UnknownFields) -> Self {
        Self {
            inner: deserializer,
            declared: &[],
            unknown,
        }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for UnknownFieldCollector<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        declared: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(UnknownFieldCollector {
            inner: visitor,
            declared,
            unknown: self.unknown,
        })
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
        Err(D::Error::custom("only a struct can keep unknown fields"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for UnknownFieldCollector<'_, V> {
    type Value = V::Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(out)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(UnknownFieldCollector {
            inner: map,
            declared: self.declared,
            unknown: self.unknown,
        })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for UnknownFieldCollector<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(name) = self.inner.next_key::<String>()? {
            if self.declared.contains(&name.as_str()) {
                return seed.deserialize(name.into_deserializer()).map(Some);
            }
            let json: Box<RawValue> = self.inner.next_value()?;
            let json = to_embeddable(json.get())
                .ok_or_else(|| A::Error::custom("a field is not valid JSON"))?;
            self.unknown.insert(name, json);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
    enum Color {
        Red,
    }

    #[derive(Serialize, Deserialize)]
    #[serde(remote = "Self")]
    struct Shape {
        color: MaybeKnown<Color>,
        #[serde(flatten, skip_deserializing)]
        unknown_fields: UnknownFields,
    }
    keep_unknown_fields!(Shape);

    #[test]
    fn unknown_fields_and_values_are_written_back_on_one_line() {
        let shape: Shape =
            serde_json::from_str("{\"size\":[1.50,\n{}],\"color\":\"Teal\"}").unwrap();
        assert_eq!(shape.color.known(), None);
        assert_eq!(
            serde_json::to_string(&shape).unwrap(),
            r#"{"color":"Teal","size":[1.50, {}]}"#
        );
    }

    #[test]
    fn a_declared_field_is_still_checked() {
        let read = serde_json::from_str::<Shape>;
        assert_eq!(read(r#"{"color":"Red"}"#).unwrap().color, Color::Red);
        assert!(read(r#"{"color":5}"#).is_err());
        assert!(read("{}").is_err());
    }
}
