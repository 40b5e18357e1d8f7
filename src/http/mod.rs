//! Routes, and the guard that every request passes.

mod events;
mod extract;
mod guard;
mod metrics;
mod origin;
mod posture;
mod problem;
mod server;
mod service;
mod sessions;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, middleware};
pub(crate) use origin::Origin;
pub(crate) use posture::Posture;
pub(crate) use server::{bind, serve};
use utoipa::openapi::{Info, License, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use crate::{audit::Audit, node::Node};

const BODY_LIMIT: usize = 1 << 20;

/// What the routes share.
pub(crate) struct App {
    node: Arc<Node>,
    audit: Audit,
    posture: Posture,
    metrics: metrics::Metrics,
    openapi: OpenApi,
}

type Routes = OpenApiRouter<Arc<App>>;

pub(crate) fn router(node: Arc<Node>, audit: Audit, posture: Posture) -> Router {
    let routes =
        Routes::new().merge(service::routes()).merge(sessions::routes()).merge(events::routes());
    let (router, mut openapi) = routes.split_for_parts();
    openapi.info = Info::new("loggia", env!("CARGO_PKG_VERSION"));
    openapi.info.description = Some(env!("CARGO_PKG_DESCRIPTION").into());
    openapi.info.license = Some(License::new(env!("CARGO_PKG_LICENSE")));
    problem::describe(&mut openapi);
    let mcp = crate::mcp::http_service(node.clone(), BODY_LIMIT);
    let app = Arc::new(App { node, audit, posture, metrics: metrics::Metrics::new(), openapi });
    router
        .route_service("/mcp", mcp)
        .fallback(problem::no_such_route)
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}
