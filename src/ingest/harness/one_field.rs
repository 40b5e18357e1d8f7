//! Picks one field out of a JSON object, in a single scan.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};

use super::schema::ObjectKey;

/// Reads the value under `key` as a `T`, and passes every other field to `on_other`. If the key is
/// repeated, its last value counts. It fails if `json` is not an object, or the value is not a `T`.
pub(super) fn read_one_field<'a, T: Deserialize<'a> + Default, Other: Deserialize<'a>>(
    json: &'a str,
    key: &str,
    on_other: impl FnMut(&str, Other),
) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let value = deserializer.deserialize_map(OneField {
        key,
        on_other,
        types: PhantomData,
    })?;
    deserializer.end().map(|()| value)
}

struct OneField<'k, T, Other, F> {
    key: &'k str,
    on_other: F,
    types: PhantomData<(T, Other)>,
}

impl<'de, T, Other, F> Visitor<'de> for OneField<'_, T, Other, F>
where
    T: Deserialize<'de> + Default,
    Other: Deserialize<'de>,
    F: FnMut(&str, Other),
{
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<T, A::Error> {
        let mut value = T::default();
        while let Some(ObjectKey(key)) = map.next_key()? {
            if key == self.key {
                value = map.next_value()?;
            } else {
                (self.on_other)(&key, map.next_value()?);
            }
        }
        Ok(value)
    }
}
