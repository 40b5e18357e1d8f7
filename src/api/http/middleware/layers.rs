//! The order of the layers around every route.

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state},
};
use tower::ServiceBuilder;
use tower_http::{
    catch_panic::CatchPanicLayer, set_header::SetResponseHeaderLayer, trace::TraceLayer,
};

use super::{guard::guard, memory::charge_for_answer, request_span};
use crate::api::http::{app::App, error_response, extract::MAX_BODY_BYTES};

/// Puts the layers around every route that `router` has. The first one listed is the outermost.
pub(in crate::api::http) fn wrap(router: Router<Arc<App>>, app: Arc<App>) -> Router<Arc<App>> {
    // The library's own log lines are turned off, since the log shows only loggia's.
    let tracing = TraceLayer::new_for_http()
        .make_span_with(request_span::for_request)
        .on_response(request_span::log_response)
        .on_request(())
        .on_body_chunk(())
        .on_eos(())
        .on_failure(());
    let layers = ServiceBuilder::new()
        .layer(tracing)
        .layer(SetResponseHeaderLayer::overriding(
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ))
        .layer(SetResponseHeaderLayer::overriding(
            header::CACHE_CONTROL,
            HeaderValue::from_static("no-store"),
        ))
        .layer(from_fn_with_state(app, guard))
        // This is inside the guard, so that a panic is audited and counted like any other 500.
        .layer(CatchPanicLayer::custom(error_response::for_panic))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn(charge_for_answer));
    router.layer(layers)
}
