//! Reads JSON request bodies, within limits on size and time.

use std::time::Duration;

use axum::{
    body::Bytes,
    extract::{FromRequest, Request, rejection::BytesRejection},
    http::{HeaderMap, StatusCode, header},
};
use serde::de::DeserializeOwned;

use crate::{
    api::http::bearer::AcceptedToken,
    support::error::{Code, Error, Failure, Result, parse_object},
};

/// The limit for every route that does not set its own.
pub(in crate::api::http) const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("A POST's body is JSON; send `Content-Type: application/json`.")]
    WrongContentType,
    #[error("The body did not arrive in {} seconds; send it again.", BODY_TIMEOUT.as_secs())]
    TimedOut,
    #[error("A body is at most {max_bytes} bytes.")]
    TooLarge { max_bytes: usize },
    #[error("{0}.")]
    Unreadable(BytesRejection),
    #[error("The body is not a JSON object: {0}.")]
    NotAnObject(serde_json::Error),
}

impl Failure for BodyError {
    fn code(&self) -> Code {
        match self {
            Self::WrongContentType => Code::UnsupportedMediaType,
            Self::TimedOut => Code::Timeout,
            Self::TooLarge { .. } => Code::TooLarge,
            Self::Unreadable(_) | Self::NotAnObject(_) => Code::BadRequest,
        }
    }
}

/// A body that is one JSON object, parsed as a `T`.
pub(in crate::api::http) struct JsonBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = read_json_bytes(request, MAX_BODY_BYTES).await?;
        let json = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
        let object = serde_json::from_slice(json).map_err(BodyError::NotAnObject)?;
        parse_object(object).map(Self)
    }
}

/// Reads a body that is labelled as JSON, without parsing it. The route's `DefaultBodyLimit` layer
/// enforces the size limit. `max_bytes` must be that same limit, and is used for the error message.
pub(in crate::api::http) async fn read_json_bytes(
    request: Request,
    max_bytes: usize,
) -> Result<Bytes> {
    if !has_json_content_type(request.headers()) {
        return Err(BodyError::WrongContentType.into());
    }
    let token = request.extensions().get::<AcceptedToken>().cloned();
    let error = match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(bytes)) => {
            // The caller chooses when the body arrives, which may be after the token was revoked.
            if let Some(token) = token {
                token.check_again().await?;
            }
            return Ok(bytes);
        }
        Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            BodyError::TooLarge { max_bytes }
        }
        Ok(Err(rejection)) => BodyError::Unreadable(rejection),
        Err(_elapsed) => BodyError::TimedOut,
    };
    Err(error.into())
}

/// An HTML form cannot send this content type, so requiring it stops forms on other sites.
fn has_json_content_type(headers: &HeaderMap) -> bool {
    let media_type = headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok()?.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json"))
}
