//! The layer that admits or refuses each request, and commits its audit event before the response
//! is sent.
//!
//! An admitted request gains three extensions for its handler: the `Caller`, the `Actor` that
//! stands for it in audit events, and the `AuditDetails` of the request's own event.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use axum::{
    extract::{Request, State},
    http::HeaderValue,
    middleware::Next,
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;

use super::{
    authenticate::authenticate,
    cors, paths,
    request_event::{Authentication, RequestEvent},
};
use crate::{
    api::http::{app::App, error_response::in_standard_form},
    store::{
        access::{Caller, Name},
        audit::Actor,
    },
    support::error::Result,
};

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let origin_check = app.parts.access_policy.admit_origin(request.headers());
    let listed_origin = origin_check.clone().ok().flatten();
    let mut response = if paths::is_open(request.uri().path()) && !cors::is_preflight(&request) {
        in_standard_form(next.run(request).await).await
    } else {
        admit_and_audit(&app, origin_check, request, next).await
    };
    app.metrics.observe(response.status(), started.elapsed());
    if let Some(origin) = listed_origin {
        cors::allow_origin(&mut response, origin);
    }
    response
}

/// `origin_check` is the result of `AccessPolicy::admit_origin` for this request.
async fn admit_and_audit(
    app: &App,
    origin_check: Result<Option<HeaderValue>>,
    mut request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    let caller_check = if paths::is_sign_in(path) {
        Ok(None)
    } else {
        authenticate(app, path, request.headers()).await.map(Some)
    };
    let known_caller = caller_check.as_ref().ok().and_then(Option::as_ref);
    let authentication = if known_caller.is_some() && origin_check.is_ok() {
        Authentication::Authenticated
    } else {
        Authentication::Unauthenticated
    };
    let actor = actor_for(known_caller, &request);
    let mut event = RequestEvent::begin(&app.parts.audit, &request, actor.clone());

    // The 400 for an ill-formed workspace id is documented to come before the 401 for a bad token.
    let caller_check = check_workspace_id(path).and(caller_check);
    let response = match (origin_check, caller_check) {
        // A browser sends no credentials with a preflight, so a listed origin is enough.
        (Ok(Some(_listed)), _) if cors::is_preflight(&request) => {
            cors::preflight_response(request.headers())
        }
        (Err(refusal), _) | (_, Err(refusal)) => refusal.into_response(),
        (Ok(_), Ok(caller)) => {
            let extensions = request.extensions_mut();
            if let Some(caller) = caller {
                extensions.insert(caller);
            }
            extensions.insert(actor);
            extensions.insert(event.details.clone());
            in_standard_form(next.run(request).await).await
        }
    };
    match event.commit(response.status(), authentication).await {
        Ok(()) => response,
        Err(audit_failure) => audit_failure.into_response(),
    }
}

fn actor_for(caller: Option<&Caller>, request: &Request) -> Actor {
    let mut actor = caller.map_or_else(|| Actor::named(Actor::ANONYMOUS), Caller::actor);
    let peer = request.extensions().get::<SocketAddr>();
    actor.address = peer.map(|peer| peer.ip().to_canonical().to_string());
    actor
}

/// Refuses a path under `/workspaces/` whose workspace id is ill-formed.
fn check_workspace_id(path: &str) -> Result<()> {
    let Some(rest) = path.strip_prefix("/workspaces/") else {
        return Ok(());
    };
    let segment = rest.split('/').next().unwrap_or_default();
    let id = percent_decode_str(segment).decode_utf8_lossy();
    match id.parse::<Name>() {
        Ok(_) => Ok(()),
        Err(error) => Err(error.for_field("workspace")),
    }
}
