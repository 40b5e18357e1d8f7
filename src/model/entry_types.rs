//! A set of entry types, as given in the `types` parameter.

use std::{fmt, str::FromStr};

use strum::IntoEnumIterator;
use utoipa::ToSchema;

use super::EntryType;
use crate::support::error::{Code, Error};

/// A set of entry types, separated by commas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSchema)]
#[schema(value_type = String, pattern = "^((user|agent|thinking|tool_call|tool_result|system)(,(user|agent|thinking|tool_call|tool_result|system))*)?$")]
pub(crate) struct EntryTypes(u8);

impl EntryTypes {
    pub const ALL: Self = Self(u8::MAX);

    /// Returns the types in the set, in the order of their numbers.
    pub fn iter(self) -> impl Iterator<Item = EntryType> {
        EntryType::iter().filter(move |r#type| self.contains(*r#type))
    }

    pub fn contains(self, r#type: EntryType) -> bool {
        self.0 & Self::bit(r#type) != 0
    }

    /// The set is a bit mask, in which a type's number is the position of its bit.
    fn bit(r#type: EntryType) -> u8 {
        1 << r#type as u8
    }
}

impl fmt::Display for EntryTypes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|r#type| r#type.to_string()).collect();
        out.write_str(&names.join(","))
    }
}

impl FromStr for EntryTypes {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        let mut set = Self(0);
        for name in list.split(',') {
            let r#type: EntryType = name.trim().parse().map_err(|_| {
                let names = Self::ALL.to_string().replace(',', ", ");
                Code::BadRequest.with(format!("Give a comma-separated list from {names}."))
            })?;
            set.0 |= Self::bit(r#type);
        }
        Ok(set)
    }
}
