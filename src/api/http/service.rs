//! Routes about the service itself.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, authorise::ReadsNode};
use crate::{node::Diagnosis, store::access::Caller, support::error::Result};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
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
#[utoipa::path(get, path = "/api/v1/health", tag = "service", responses((status = 200, description = "It is up", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health {
        status: "ok",
        version: env!("CARGO_PKG_VERSION"),
    })
}

/// This description.
#[utoipa::path(get, path = "/api/v1/openapi.json", tag = "service", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn openapi(State(app): State<Arc<App>>) -> Response {
    Json(&app.openapi).into_response()
}

/// What a node found under each root, with no transcript text. It waits for the first pass.
#[utoipa::path(get, path = "/api/v1/diagnosis", tag = "service", responses((status = 200, description = "The roots", body = Diagnosis)))]
async fn diagnosis(
    ReadsNode(node): ReadsNode,
    axum::Extension(caller): axum::Extension<Caller>,
) -> Result<Json<Diagnosis>> {
    caller.token()?;
    node.diagnose().await.map(Json)
}

/// Counters for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "service", responses((status = 200, description = "Prometheus text", body = String)))]
async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    (
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        app.metrics
            .text(app.stream_permits.taken(), &app.parts.tasks),
    )
}
