//! Routes, and the guard that every request passes.

mod access_policy;
mod admin;
mod authorise;
mod dashboard;
mod events;
mod extract;
mod guard;
mod identity;
mod internal;
mod metrics;
mod origin;
mod pages;
mod problem;
mod registry;
mod search;
mod server;
mod service;
mod sessions;
mod stored;
mod stream_permits;
mod streams;
mod tls;
mod transcripts;
mod workspaces;

use std::sync::Arc;

pub(crate) use access_policy::AccessPolicy;
use axum::{Router, extract::DefaultBodyLimit, middleware};
pub(crate) use origin::Origin;
pub(crate) use server::{bind, serve};
use stream_permits::StreamPermits;
pub(crate) use tls::Tls;
use tokio_util::sync::CancellationToken;
use utoipa::openapi::{
    Info, License, OpenApi, SecurityRequirement,
    security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::router::OpenApiRouter;

use crate::{
    fleet::{gateway::Gateway, uplink::Membership},
    node::Node,
    store::{access::Access, audit::Audit, db::Db},
    support::tasks::Tasks,
};

const BODY_LIMIT: usize = 1 << 20;

/// What a service is made of.
pub(crate) struct Parts {
    /// `None` for a gateway alone.
    pub node: Option<Arc<Node>>,
    /// Set where the node has joined a gateway.
    pub membership: Option<Arc<Membership>>,
    pub gateway: Arc<Gateway>,
    pub db: Db,
    pub access: Arc<Access>,
    pub audit: Audit,
    pub access_policy: AccessPolicy,
    pub max_streams: usize,
    pub demo: bool,
    pub stop: CancellationToken,
    pub tasks: Tasks,
}

/// What the routes share. Handlers reach transcripts only through `authorise`.
struct App {
    parts: Parts,
    stream_permits: StreamPermits,
    metrics: metrics::Metrics,
    openapi: OpenApi,
}

type Routes = OpenApiRouter<Arc<App>>;

pub(crate) fn router(parts: Parts) -> Router {
    let routes = Routes::new()
        .merge(service::routes())
        .merge(identity::routes())
        .merge(sessions::routes())
        .merge(events::routes())
        .nest("/api/v1", transcripts::routes())
        .merge(workspaces::routes())
        .merge(workspaces::feed_routes())
        .merge(registry::routes())
        .merge(stored::routes())
        .merge(admin::routes());
    let (router, mut openapi) = routes.split_for_parts();
    describe(&mut openapi);

    let app = Arc::new(App {
        stream_permits: StreamPermits::new(parts.max_streams),
        parts,
        metrics: metrics::Metrics::new(),
        openapi,
    });
    router
        .merge(internal::routes())
        .merge(stored::internal_routes())
        .merge(dashboard::routes())
        .route_service(
            "/mcp",
            crate::api::mcp::http_service(app.clone(), BODY_LIMIT),
        )
        .fallback(problem::no_such_route)
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}

fn describe(openapi: &mut OpenApi) {
    openapi.info = Info::new("loggia", env!("CARGO_PKG_VERSION"));
    openapi.info.description = Some(env!("CARGO_PKG_DESCRIPTION").into());
    openapi.info.license = Some(License::new(env!("CARGO_PKG_LICENSE")));
    openapi
        .components
        .get_or_insert_default()
        .add_security_scheme(
            "token",
            SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
        );
    openapi.security = Some(vec![
        SecurityRequirement::new("token", [""; 0]),
        SecurityRequirement::default(),
    ]);
    problem::describe(openapi);
}
