//! Points in time and lengths of time.
//!
//! A [`Time`] is held and stored as milliseconds since the Unix epoch, and is sent as RFC 3339
//! text.

use std::{
    fmt,
    str::FromStr,
    sync::LazyLock,
    time::{Duration, Instant},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::support::error::{Code, Error};

/// The length of a day, in milliseconds.
pub(crate) const DAY_MS: i64 = 86_400_000;

/// A point in time, in RFC 3339 format and in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub(crate) struct Time(pub i64);

impl Time {
    /// This is earlier than every other time.
    pub const MIN: Self = Self(i64::MIN);

    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// Converts to a `jiff` timestamp. A time outside its range becomes the Unix epoch.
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

/// A binary format, such as that of a checkpoint, gets the number, which is smaller and faster.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self);
        }
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// Returns the time until the next multiple of `interval`, counted from one moment for the whole
/// process. Polls that wait this long share their wake-ups, which are most of an idle service's work.
pub(crate) fn until_next_poll(interval: Duration) -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let since_last = START.elapsed().as_nanos() % interval.as_nanos();
    interval - Duration::from_nanos_u128(since_last)
}

/// A length of time in milliseconds, written as `90s`, `10m`, `12h` or `30d`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period(pub i64);

impl Period {
    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.0.unsigned_abs())
    }

    /// Returns the time that is this long after the present.
    pub fn after_now(self) -> Time {
        Time(Time::now().0 + self.0)
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(i64, &str); 4] = [
            (86_400_000, "d"),
            (3_600_000, "h"),
            (60_000, "m"),
            (1000, "s"),
        ];
        // Use the largest unit that divides the period exactly.
        let (unit_ms, unit) = UNITS
            .into_iter()
            .find(|(unit_ms, _)| self.0 % unit_ms == 0)
            .unwrap_or((1, "ms"));
        write!(out, "{}{unit}", self.0 / unit_ms)
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const CENTURY_MS: f64 = 3.2e12;
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let milliseconds = text
            .parse::<jiff::Span>()
            .and_then(|span| span.total((jiff::Unit::Millisecond, days)));
        match milliseconds {
            Ok(milliseconds) if (1.0..CENTURY_MS).contains(&milliseconds) => {
                Ok(Self(milliseconds as i64))
            }
            _ => Err(Code::BadRequest.with("Give a period such as 90s, 10m, 12h or 30d.")),
        }
    }
}
