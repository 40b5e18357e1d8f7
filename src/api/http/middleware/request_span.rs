//! The tracing span of a request, which labels every line that is logged while it is answered.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use axum::{
    extract::{MatchedPath, Request},
    response::Response,
};
use tracing::Span;

static NEXT_REQUEST_NUMBER: AtomicU64 = AtomicU64::new(1);

/// Makes a request's span. It holds no text that the caller chose, because a path or a query may
/// contain a token. Its level is `ERROR` so that it is enabled whatever level the log is set to.
pub(super) fn for_request(request: &Request) -> Span {
    let method = match request.method().as_str() {
        standard @ ("GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE" | "OPTIONS") => standard,
        _ => "other",
    };
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("unknown", MatchedPath::as_str);
    let number = NEXT_REQUEST_NUMBER.fetch_add(1, Ordering::Relaxed);
    tracing::error_span!("request", %method, %route, number)
}

/// `elapsed` is the time until the headers were ready. A stream's body goes on after that.
pub(super) fn log_response(response: &Response, elapsed: Duration, _span: &Span) {
    tracing::debug!(status = response.status().as_u16(), ?elapsed, "answered");
}
