//! Lists every group of routes.

use std::sync::Arc;

use axum::Router;

use super::{
    admin, attention, events, hooks, identity, internal, push, registrations, registry, service,
    sign_in, stored, transcripts, workspaces,
};
use crate::api::http::app::{App, Routes};

/// Returns the routes for clients, which are in the OpenAPI description.
pub(in crate::api::http) fn public_routes() -> Routes {
    Routes::new()
        .merge(service::routes())
        .merge(identity::routes())
        .merge(sign_in::routes())
        .merge(registrations::routes())
        .merge(events::routes())
        .nest("/api/v1", transcripts::routes())
        .merge(workspaces::routes())
        .merge(workspaces::feed_routes())
        .merge(registry::routes())
        .merge(attention::routes())
        .merge(stored::routes())
        .merge(admin::routes())
}

/// Returns the routes that only loggia itself calls, which are not in the description.
pub(in crate::api::http) fn internal_routes() -> Router<Arc<App>> {
    internal::routes()
        .merge(hooks::routes())
        .merge(push::routes())
        .merge(registry::internal_routes())
}
