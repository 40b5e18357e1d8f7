//! Fills the structs that the `schema!` macro declares.
//!
//! Serde's derived code keeps each field in a temporary and then moves it. These structs are large
//! and are made for every record, so they are filled in place, which also compiles faster.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor},
};

const MAX_KEY_BYTES: usize = 40;

pub(super) trait Schema<'de> {
    /// Reads the next value if `key` names a field, and returns that field's position.
    fn read_field<A: MapAccess<'de>>(
        &mut self,
        key: &str,
        map: &mut A,
    ) -> Result<Option<u32>, A::Error>;
}

/// The key of a field, worked out at compile time.
pub(super) struct KeyName {
    bytes: [u8; MAX_KEY_BYTES],
    len: usize,
}

impl KeyName {
    pub const fn new(field: &str, case: &str) -> Self {
        let is_camel_case = matches!(case.as_bytes(), b"camelCase");
        let mut key = Self {
            bytes: [0; MAX_KEY_BYTES],
            len: 0,
        };
        let mut rest = field.as_bytes();
        loop {
            let byte;
            (byte, rest) = match rest {
                [] => return key,
                [b'r', b'#', first, rest @ ..] => (*first, rest),
                [b'_', first, rest @ ..] if is_camel_case => (first.to_ascii_uppercase(), rest),
                [first, rest @ ..] => (*first, rest),
            };
            key.bytes[key.len] = byte;
            key.len += 1;
        }
    }

    #[inline(always)]
    pub fn is(&self, key: &str) -> bool {
        key.as_bytes() == &self.bytes[..self.len]
    }
}

/// It borrows from the record unless the key has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct ObjectKey<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Reads a value into a place that holds its default.
pub(super) struct InPlace<'p, T>(pub &'p mut T);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for InPlace<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        T::deserialize_in_place(deserializer, self.0)
    }
}

pub(super) struct SchemaVisitor<'p, T>(pub &'p mut T);

impl<'de, T: Schema<'de>> Visitor<'de> for SchemaVisitor<'_, T> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut seen = 0_u128;
        while let Some(ObjectKey(key)) = map.next_key()? {
            let Some(position) = self.0.read_field(&key, &mut map)? else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            // Two halves of different records can join into one object, which repeats a field.
            if seen & (1 << position) != 0 {
                return Err(Error::custom("a field is repeated"));
            }
            seen |= 1 << position;
        }
        Ok(())
    }
}
