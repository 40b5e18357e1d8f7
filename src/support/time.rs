//! Times: milliseconds in storage, RFC 3339 in UTC on the wire.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::support::error::{Code, Error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub(crate) struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.parse::<jiff::Timestamp>()?.as_millisecond()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// A length of time in milliseconds, written as `90s`, `10m`, `12h` or `30d`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period(pub i64);

impl Period {
    pub fn after_now(self) -> Time {
        Time(Time::now().0 + self.0)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [
            (86_400_000, "d"),
            (3_600_000, "h"),
            (60_000, "m"),
            (1000, "s"),
        ];
        let (size, unit) = units
            .into_iter()
            .find(|(size, _)| self.0 % size == 0)
            .unwrap_or((1, "ms"));
        write!(out, "{}{unit}", self.0 / size)
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const CENTURY_MS: f64 = 3.2e12;
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let length = text
            .parse::<jiff::Span>()
            .and_then(|span| span.total((jiff::Unit::Millisecond, days)));
        let length = length
            .ok()
            .filter(|length| (1.0..CENTURY_MS).contains(length));
        length
            .map(|length| Self(length as i64))
            .ok_or_else(|| Code::BadRequest.with("Give a period such as 90s, 10m, 12h or 30d."))
    }
}
