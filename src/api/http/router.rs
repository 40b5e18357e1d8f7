//! Assembles the routes, the dashboard, MCP and the middleware into one router.

use std::sync::Arc;

use axum::Router;

use super::{
    app::{App, ServiceParts},
    dashboard, error_response,
    extract::MAX_BODY_BYTES,
    middleware, openapi, routes,
};
use crate::api::mcp;

pub(crate) fn router(parts: ServiceParts) -> Router {
    let (public_routes, mut description) = routes::public_routes().split_for_parts();
    openapi::complete(&mut description);
    let app = Arc::new(App::new(parts, &description));
    let router = public_routes
        .merge(routes::internal_routes())
        .merge(dashboard::routes())
        .route("/mcp", mcp::http_route(app.clone(), MAX_BODY_BYTES))
        .fallback(error_response::no_such_route);
    middleware::wrap(router, app.clone()).with_state(app)
}
