//! The routes about the service itself: health, readiness, metrics, diagnosis and OpenAPI.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    api::http::{
        app::{App, Routes},
        extract::NodeToRead,
    },
    node::Diagnosis,
    store::access::Caller,
    support::error::{ErrorBody, Result},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(ready))
        .routes(routes!(openapi))
        .routes(routes!(metrics))
        .routes(routes!(diagnosis))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

/// Whether the service is up. Open to anyone.
#[utoipa::path(
    get, path = "/api/v1/health", tag = "service",
    responses((status = 200, description = "It is up", body = Health)),
)]
async fn health() -> Json<Health> {
    Json(Health {
        status: "ok",
        version: env!("CARGO_PKG_VERSION"),
    })
}

#[derive(Serialize, ToSchema)]
struct Ready {
    /// This is always `ready`.
    status: &'static str,
}

/// Whether the database can be written and every background task is running. Open to anyone.
#[utoipa::path(
    get, path = "/api/v1/ready", tag = "service",
    responses(
        (status = 200, description = "It is ready", body = Ready),
        (status = 503, description = "It is not ready, and `detail` says why", body = ErrorBody),
    ),
)]
async fn ready(State(app): State<Arc<App>>) -> Result<Json<Ready>> {
    app.readiness.check().await?;
    Ok(Json(Ready { status: "ready" }))
}

/// This OpenAPI description.
#[utoipa::path(
    get, path = "/api/v1/openapi.json", tag = "service",
    responses((status = 200, description = "OpenAPI 3.1", body = Object)),
)]
async fn openapi(State(app): State<Arc<App>>) -> Response {
    let headers = [(header::CONTENT_TYPE, "application/json")];
    (headers, app.openapi.clone()).into_response()
}

/// What a node found under each root, with no transcript text. It waits for the first pass over
/// the files.
#[utoipa::path(
    get, path = "/api/v1/diagnosis", tag = "service",
    responses((status = 200, description = "The roots", body = Diagnosis)),
)]
async fn diagnosis(
    NodeToRead(node): NodeToRead,
    Extension(caller): Extension<Caller>,
) -> Result<Json<Diagnosis>> {
    // The report covers every transcript, so a local caller with no token may not have it.
    caller.token()?;
    node.diagnose().await.map(Json)
}

/// Metrics for Prometheus.
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "OpenMetrics text", content_type = "application/openmetrics-text", body = String)),
)]
async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let open_streams = app.stream_permits.in_use();
    let text = app.metrics.render(open_streams, &app.parts.tasks);
    ([(header::CONTENT_TYPE, OPEN_METRICS)], text)
}
