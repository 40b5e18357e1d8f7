//! Parses query strings into structs.
//!
//! A route's parameters are a struct that derives `Deserialize` to parse them and `IntoParams` to
//! document them. A field that is not a plain string names one of the functions here in
//! `deserialize_with`, so that a bad value gets a message which says what to send instead.

use std::{collections::BTreeMap, convert::Infallible, str::FromStr, time::Duration};

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error as _},
};

use crate::support::{
    error::{Code, Error, Result},
    time::Time,
};

/// A request's query as a `T`, or the 400 error that names the bad parameter.
///
/// The error is handed to the handler, which returns it after its own checks of the caller and the
/// path. An empty value is the same as none, the last value of a repeated parameter wins, and
/// unknown parameters are ignored.
pub(in crate::api::http) struct Query<T>(pub Result<T>);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(parse(request.uri.query().unwrap_or_default())))
    }
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T> {
    let query = without_empty_or_repeated(query);
    let pairs = form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(|error| {
        Code::BadRequest
            .with(error.inner().to_string())
            .for_field(&error.path().to_string())
    })
}

/// Keeps only the last non-empty value of each parameter, because serde refuses a repeated field.
fn without_empty_or_repeated(query: &str) -> String {
    let last_values: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes())
        .filter(|(_, value)| !value.is_empty())
        .collect();
    form_urlencoded::Serializer::new(String::with_capacity(query.len()))
        .extend_pairs(last_values)
        .finish()
}

/// Unwraps a required parameter. Its field is an `Option`, because serde's own error for a missing
/// field does not have the form of loggia's other errors.
pub(in crate::api::http) fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| {
        Code::BadRequest
            .with("This parameter is required.")
            .for_field(name)
    })
}

/// Deserializes any type whose `FromStr` error is already written for the caller.
pub(in crate::api::http) fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(value)?;
    text.parse().map(Some).map_err(D::Error::custom)
}

/// Deserializes a whole number from `MIN` to `MAX`, both included.
pub(in crate::api::http) fn between<'de, const MIN: u64, const MAX: u64, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<u64>, D::Error> {
    let message = match String::deserialize(value)?.parse() {
        Ok(number) if (MIN..=MAX).contains(&number) => return Ok(Some(number)),
        _ if MAX == u64::MAX => format!("Give a whole number of {MIN} or more."),
        _ => format!("Give a whole number from {MIN} to {MAX}."),
    };
    Err(D::Error::custom(message))
}

/// Deserializes a whole number of `MIN` or more.
pub(in crate::api::http) fn at_least<'de, const MIN: u64, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<u64>, D::Error> {
    between::<MIN, { u64::MAX }, D>(value)
}

/// Deserializes a number of seconds, which may have a fraction.
pub(in crate::api::http) fn seconds<'de, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<Duration>, D::Error> {
    let number = String::deserialize(value)?.parse();
    match number.map(Duration::try_from_secs_f64) {
        Ok(Ok(duration)) => Ok(Some(duration)),
        _ => Err(D::Error::custom("Give a number of seconds, 0 or more.")),
    }
}

/// Deserializes an RFC 3339 time.
pub(in crate::api::http) fn time<'de, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<Time>, D::Error> {
    Time::deserialize(value)
        .map(Some)
        .map_err(|_| D::Error::custom("Give an RFC 3339 time, such as 2026-08-12T10:00:00Z."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, Deserialize)]
    #[serde(default)]
    struct Example {
        text: Option<String>,
        #[serde(deserialize_with = "between::<1, 10, _>")]
        limit: Option<u64>,
    }

    #[test]
    fn the_last_non_empty_value_wins_and_unknown_parameters_are_ignored() {
        let query = "limit=bad&limit=3&limit=&other=1&other=2&text=a%26b+%2B";
        let example: Example = parse(query).unwrap();
        assert_eq!(example.limit, Some(3));
        assert_eq!(example.text.as_deref(), Some("a&b +"));
    }

    #[test]
    fn a_bad_parameter_is_named() {
        assert_eq!(
            parse::<Example>("limit=11").unwrap_err().to_string(),
            "`limit`: Give a whole number from 1 to 10."
        );
    }
}
