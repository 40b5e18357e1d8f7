//! The CORS headers for an origin that is listed with `--allow-origin`.
//!
//! tower-http's `CorsLayer` does not fit here. It answers every `OPTIONS` request itself with a
//! 200, whatever its origin. loggia answers a preflight with a 204, refuses a foreign origin, and
//! audits both.

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};

const ALLOWED_METHODS: &str = "GET, POST, DELETE";
/// How long a browser may reuse the answer to a preflight.
const PREFLIGHT_MAX_AGE_SECONDS: &str = "600";

pub(super) fn is_preflight(request: &Request) -> bool {
    request.method() == Method::OPTIONS
        && request
            .headers()
            .contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

/// Answers a preflight from a listed origin, allowing whichever headers it asks to send.
pub(super) fn preflight_response(request_headers: &HeaderMap) -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, ALLOWED_METHODS),
        (header::ACCESS_CONTROL_MAX_AGE, PREFLIGHT_MAX_AGE_SECONDS),
    ];
    let mut response = (StatusCode::NO_CONTENT, headers).into_response();
    if let Some(names) = request_headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response
            .headers_mut()
            .insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
    response
}

/// Lets a page at `origin` read the response.
pub(super) fn allow_origin(response: &mut Response, origin: HeaderValue) {
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::VARY, HeaderValue::from_static("Origin"));
}
