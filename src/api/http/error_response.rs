//! Turns every kind of failure into the same JSON response: `{"error": …, "detail": …}`.

use std::any::Any;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

use crate::{
    api::failure_log::log_server_error,
    support::error::{Code, Error, ErrorBody},
};

/// The longest plain-text error from a library that is kept as the detail.
const MAX_LIBRARY_ERROR_BYTES: usize = 4096;

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        log_server_error(&self);
        let status = StatusCode::from_u16(self.code.status()).unwrap_or_default();
        let extra_header = match self.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::Unavailable => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let mut response = (status, Json(ErrorBody::from(&self))).into_response();
        if let Some((name, value)) = extra_header {
            let value = HeaderValue::from_static(value);
            response.headers_mut().insert(name, value);
        }
        response
    }
}

pub(super) async fn no_such_route() -> Error {
    Code::NotFound.with("There is no such route; /api/v1/openapi.json lists them.")
}

/// Answers a request whose handler panicked. The panic's message may quote a transcript, so the
/// caller does not get it. The panic hook has already written it to standard error.
pub(super) fn for_panic(_message: Box<dyn Any + Send>) -> Response {
    Code::Internal
        .with("loggia failed while answering; its log has the cause.")
        .into_response()
}

/// Rewrites a plain-text error from axum or rmcp as JSON. Any other response is left as it is.
pub(super) async fn in_standard_form(response: Response) -> Response {
    let status = response.status();
    let is_error = status.is_client_error() || status.is_server_error();
    let is_json = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|media_type| media_type.as_bytes().starts_with(b"application/json"));
    if is_json || !is_error {
        return response;
    }
    let allowed_methods = response.headers().get(header::ALLOW).cloned();
    // If the text cannot be read, the status alone still tells the caller what went wrong.
    let text = axum::body::to_bytes(response.into_body(), MAX_LIBRARY_ERROR_BYTES)
        .await
        .unwrap_or_default();
    let code = Code::from_status(status.as_u16());
    let detail = match code {
        Code::MethodNotAllowed => {
            "This route does not take that method; the Allow header lists those it does.".into()
        }
        _ => String::from_utf8_lossy(&text),
    };
    let mut response = code.with(detail).into_response();
    if let Some(methods) = allowed_methods {
        response.headers_mut().insert(header::ALLOW, methods);
    }
    response
}

#[cfg(test)]
mod tests {
    use axum::{Router, body::Body, extract::Request, routing::get};
    use tower::ServiceExt;
    use tower_http::catch_panic::CatchPanicLayer;

    use super::*;

    #[tokio::test]
    async fn a_panic_is_a_standard_error_without_its_message() {
        async fn handler() -> String {
            panic!("transcript text")
        }
        let router = Router::new()
            .route("/", get(handler))
            .layer(CatchPanicLayer::custom(for_panic));
        let response = router.oneshot(Request::new(Body::empty())).await.unwrap();
        assert_eq!(response.status(), StatusCode::INTERNAL_SERVER_ERROR);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await;
        let error: ErrorBody = serde_json::from_slice(&body.unwrap()).unwrap();
        assert_eq!(error.error, Code::Internal);
        assert!(!error.detail.contains("transcript text"));
    }
}
