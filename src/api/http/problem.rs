//! Errors as responses: the same JSON on every route.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{Content, OpenApi, Ref, ResponseBuilder},
};

use crate::support::error::{Code, Error, ErrorBody};

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code.status()).unwrap_or_default();
        let mut response = (status, Json(ErrorBody::from(&self))).into_response();
        let mut set = |name, value| {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value))
        };
        match self.code {
            Code::Unauthorized => set(header::WWW_AUTHENTICATE, "Bearer"),
            Code::Unavailable => set(header::RETRY_AFTER, "1"),
            _ => None,
        };
        response
    }
}

pub(super) async fn no_such_route() -> Error {
    Code::NotFound.with("There is no such route; /api/v1/openapi.json lists them.")
}

/// Rewrites a library's plain-text refusal in loggia's form.
pub(super) async fn in_standard_form(response: Response) -> Response {
    let status = response.status();
    let is_json = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    if is_json || !(status.is_client_error() || status.is_server_error()) {
        return response;
    }
    let allow = response.headers().get(header::ALLOW).cloned();
    let text = axum::body::to_bytes(response.into_body(), 4096)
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
    response
        .headers_mut()
        .extend(allow.map(|methods| (header::ALLOW, methods)));
    response
}

/// Adds the error to every operation, since the guard can refuse any of them.
pub(super) fn describe(openapi: &mut OpenApi) {
    let schemas = &mut openapi.components.get_or_insert_default().schemas;
    schemas.extend([
        (ErrorBody::name().into(), ErrorBody::schema()),
        (Code::name().into(), Code::schema()),
    ]);
    let refusal = ResponseBuilder::new()
        .description("A refusal or a failure")
        .content(
            "application/json",
            Content::new(Some(Ref::from_schema_name(ErrorBody::name()))),
        )
        .build();
    for item in openapi.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.delete]
            .into_iter()
            .flatten()
        {
            operation
                .responses
                .responses
                .insert("default".into(), refusal.clone().into());
        }
    }
}
