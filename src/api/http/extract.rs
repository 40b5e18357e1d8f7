//! Query parameters and bodies, with errors that name the field at fault.

use std::{convert::Infallible, ops::RangeInclusive, str::FromStr, time::Duration};

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use serde::de::DeserializeOwned;

use super::BODY_LIMIT;
use crate::support::{
    error::{Code, Error, Result},
    time::Time,
};

const BODY_PATIENCE: Duration = Duration::from_secs(30);

/// A request's query. Parameters that no one asks for are ignored.
pub(super) struct Query(Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let query = parts.uri.query().unwrap_or_default();
        Ok(Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
        ))
    }
}

impl Query {
    /// An empty value is the same as none.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .rfind(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    pub fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)
            .map(str::parse)
            .transpose()
            .map_err(|error: Error| error.for_field(name))
    }

    pub fn required<T: FromStr<Err = Error>>(&self, name: &str) -> Result<T> {
        self.parsed(name)?.ok_or_else(|| {
            Code::BadRequest
                .with("This parameter is required.")
                .for_field(name)
        })
    }

    pub fn time(&self, name: &str) -> Result<Option<Time>> {
        let refusal = |_| {
            Code::BadRequest
                .with("Give an RFC 3339 time, such as 2026-08-12T10:00:00Z.")
                .for_field(name)
        };
        self.text(name).map(str::parse).transpose().map_err(refusal)
    }

    pub fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        text.parse()
            .ok()
            .filter(|number| range.contains(number))
            .map(Some)
            .ok_or_else(|| {
                let bounds = match range.into_inner() {
                    (least, u64::MAX) => format!("of {least} or more"),
                    (least, most) => format!("from {least} to {most}"),
                };
                Code::BadRequest
                    .with(format!("Give a whole number {bounds}."))
                    .for_field(name)
            })
    }
}

pub(super) struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = body_within(request, BODY_LIMIT).await?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let object = serde_json::from_slice(json).map_err(|error| {
            Code::BadRequest.with(format!("The body is not a JSON object: {error}."))
        })?;
        crate::support::error::parse_object(object).map(Self)
    }
}

/// `limit` is the one that the route's layer sets.
pub(super) async fn body_within(request: Request, limit: usize) -> Result<Bytes> {
    if !is_json(request.headers()) {
        return Err(Code::UnsupportedMediaType
            .with("A POST's body is JSON; send `Content-Type: application/json`."));
    }
    let body = tokio::time::timeout(BODY_PATIENCE, Bytes::from_request(request, &())).await;
    body.map_err(|_| Code::Timeout.with("The body did not arrive in 30 seconds; send it again."))?
        .map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Code::TooLarge.with(format!("A body is at most {limit} bytes."))
            }
            _ => Code::BadRequest.with(format!("{rejection}.")),
        })
}

/// A form on another site cannot say so.
fn is_json(headers: &HeaderMap) -> bool {
    let kind = headers
        .get(header::CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok()?.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
}
